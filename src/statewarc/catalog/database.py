"""Opening a collection's catalog, and bringing its schema up to date."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Self
from urllib.parse import quote

from sqlalchemy import URL, Column, Connection, Engine, MetaData, String, Table, create_engine, event, inspect, make_url
from sqlalchemy.exc import DBAPIError, OperationalError

from statewarc.catalog import schema
from statewarc.catalog.folder import CATALOG, WARCS, claim, read_marker, write_failure
from statewarc.model.codec import dumps, loads
from statewarc.model.errors import StatewarcError

_SIDECARS = ("-wal", "-shm", "-journal")

# Alembic's own table. Reading it here spares every ordinary start the import of Alembic.
_version = Table("alembic_version", MetaData(), Column("version_num", String(32), primary_key=True))


class Catalog:
    """A collection's database. Use it as a context manager, or call `close`."""

    def __init__(self, folder: Path, url: URL) -> None:
        self.folder = folder
        self.warcs = folder / WARCS
        self.engine: Engine = create_engine(url, json_serializer=dumps, json_deserializer=loads)
        if self.engine.dialect.name == "sqlite":
            event.listen(self.engine, "connect", _tune_sqlite)
        self._held = ExitStack()

    @classmethod
    def create(cls, folder: Path, url: str | None = None) -> Self:
        """Open a collection as its only writer, making it first if need be. `url` names a database to use."""
        with ExitStack() as undo:
            lock = undo.enter_context(claim(folder, _without_password(url) if url else None))
            catalog = cls(folder, _locate(folder, url or read_marker(folder)))
            undo.push(catalog)
            catalog.prepare(may_create=not any(catalog.warcs.glob("*.warc.gz")))
            undo.pop_all()
        catalog._held.enter_context(lock)
        return catalog

    @classmethod
    def open(cls, folder: Path, url: str | None = None) -> Self:
        """Open a collection to read it, which is safe while a crawl runs."""
        saved = read_marker(folder)
        if not (url or saved or (folder / CATALOG).exists()):
            raise _lost(folder, "is missing")
        with ExitStack() as undo:
            catalog = cls(folder, _locate(folder, url or saved))
            undo.push(catalog)
            catalog.prepare(may_create=False)
            undo.pop_all()
        return catalog

    def close(self) -> None:
        self.engine.dispose()
        self._held.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def prepare(self, *, may_create: bool) -> None:
        """Bring the schema up to date."""
        try:
            with self.engine.begin() as connection:
                revision = (
                    connection.scalar(_version.select()) if inspect(connection).has_table(_version.name) else None
                )
                if revision is None and not may_create:
                    raise _lost(self.folder, "is missing")
                if revision is None:
                    _create_tables(connection)
                elif revision != schema.REVISION:
                    from statewarc.catalog.migrations import upgrade

                    _begin_schema_change(connection)
                    upgrade(connection, revision, self.folder)
        except OperationalError as error:
            if may_create:
                raise write_failure(self.folder, error.orig) from error
            raise StatewarcError(f"cannot open the catalog of {self.folder}: {error.orig}") from error
        except DBAPIError as error:
            raise _lost(self.folder, f"is damaged ({error.orig})") from error


@contextmanager
def rebuilding(folder: Path) -> Iterator[Catalog]:
    """An empty catalog, which takes the place of the collection's own if the block ends well."""
    draft = folder.absolute() / f"{CATALOG}.new"
    with claim(folder):
        if url := read_marker(folder):
            raise StatewarcError(f"{folder} has its catalog at {url}; only a catalog in the folder can be rebuilt")
        try:
            _remove(draft, "", *_SIDECARS)
            with Catalog(folder, URL.create("sqlite", database=str(draft))) as catalog:
                catalog.prepare(may_create=True)
                yield catalog
            _remove(folder / CATALOG, *_SIDECARS)
            draft.replace(folder / CATALOG)
        finally:
            _remove(draft, "", *_SIDECARS)


def _remove(path: Path, *suffixes: str) -> None:
    for suffix in suffixes:
        path.with_name(path.name + suffix).unlink(missing_ok=True)


def _create_tables(connection: Connection) -> None:
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("PRAGMA journal_mode = WAL")
    _begin_schema_change(connection)
    schema.metadata.create_all(connection)
    _version.create(connection)
    connection.execute(_version.insert().values(version_num=schema.REVISION))


def _begin_schema_change(connection: Connection) -> None:
    # Python's sqlite3 opens no transaction for DDL, so a crash would leave half a schema.
    if connection.dialect.name == "sqlite":
        connection.exec_driver_sql("BEGIN IMMEDIATE")


def _locate(folder: Path, url: str | None) -> URL:
    if url:
        return make_url(url)
    path = (folder / CATALOG).absolute()
    if os.access(folder, os.W_OK) or path.with_name(f"{CATALOG}-wal").exists():
        return URL.create("sqlite", database=str(path))
    # Even to read, SQLite makes files beside a WAL database, unless it is told that nothing can change.
    return URL.create("sqlite", database=f"file:{quote(bytes(path))}", query={"uri": "true", "immutable": "1"})


def _without_password(url: str) -> str:
    parts = make_url(url).difference_update_query(["password"])
    public = URL.create(parts.drivername, parts.username, None, parts.host, parts.port, parts.database, parts.query)
    return public.render_as_string()


def _tune_sqlite(connection: sqlite3.Connection, _: object) -> None:
    # A power cut may cost the last transactions, never consistency; resuming takes them back from the WARCs.
    connection.execute("PRAGMA synchronous = NORMAL")
    connection.execute("PRAGMA busy_timeout = 30000")
    connection.execute("PRAGMA cache_size = -16000")


def _lost(folder: Path, condition: str) -> StatewarcError:
    return StatewarcError(f"the catalog of {folder} {condition}; `statewarc reindex {folder}` rebuilds it")
