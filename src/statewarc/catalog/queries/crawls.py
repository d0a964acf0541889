"""Which crawls a collection has, and reading many rows of one."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import Executable, select

from statewarc.catalog.crawls import IMPORTED
from statewarc.catalog.database import Catalog
from statewarc.catalog.schema import crawls
from statewarc.model.errors import InputError


def rows(catalog: Catalog, query: Executable) -> Iterator[Any]:
    """The query's rows, in flat memory."""
    with catalog.engine.connect() as connection:
        yield from connection.execution_options(yield_per=500).execute(query)


def all_crawls(catalog: Catalog) -> list[Any]:
    return list(rows(catalog, select(crawls).order_by(crawls.c.id)))


def chosen_crawl(catalog: Catalog, wanted: int | None) -> int:
    """The crawl asked for, else the latest."""
    known = _ids(catalog)
    if not known:
        raise InputError(f"{catalog.folder} holds no crawl yet; `statewarc crawl` makes one")
    if wanted is None:
        return known[-1]
    if wanted not in known:
        raise InputError(f"{catalog.folder} has no crawl {wanted}; its latest is {known[-1]}")
    return wanted


def crawl_before(catalog: Catalog, crawl: int) -> int | None:
    return next((earlier for earlier in reversed(_ids(catalog)) if earlier < crawl), None)


def _ids(catalog: Catalog) -> list[int]:
    """Oldest first. An import counts as earlier than any crawl of our own, whenever it was made."""
    return [row.id for row in sorted(all_crawls(catalog), key=lambda row: row.ending != IMPORTED)]


def chosen_pair(catalog: Catalog, old: int | None, new: int | None) -> tuple[int, int]:
    new = chosen_crawl(catalog, new)
    old = crawl_before(catalog, new) if old is None else chosen_crawl(catalog, old)
    if old is None:
        raise InputError(f"{catalog.folder} has no crawl before crawl {new} to compare it with; crawl it again first")
    return old, new
