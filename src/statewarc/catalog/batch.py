"""A writer's open transaction, which gathers rows so that they reach the database many at a time."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sqlalchemy import Executable, Insert, Result, Table, Update
from sqlalchemy.exc import SQLAlchemyError

from statewarc.catalog.database import Catalog
from statewarc.catalog.folder import write_failure
from statewarc.catalog.rows import Values
from statewarc.model.errors import StatewarcError

_MOST_ROWS = 2000


class Batch:
    """Nothing is lasting until `commit`. After one failure everything fails, so half a group is never committed."""

    def __init__(self, catalog: Catalog) -> None:
        self._folder = catalog.folder
        self._connection = catalog.engine.connect()
        self._rows: defaultdict[Insert | Update, list[Values]] = defaultdict(list)
        self._failure: StatewarcError | None = None

    def add(self, statement: Insert | Update, values: Values) -> None:
        """Run the statement later. Its values must have the same keys each time."""
        rows = self._rows[statement]
        rows.append(values)
        if len(rows) >= _MOST_ROWS:
            self._flush()

    def read(self, query: Executable, values: Values | None = None, *, after: Table | None = None) -> Sequence[Any]:
        """The query sees what was added for the table `after`, and perhaps not what was added for others."""
        if after is not None:
            self._flush(after)
        return self._run(query, values).all()

    def stream(self, query: Executable) -> Iterator[Any]:
        self._flush()
        yield from self._run(query.execution_options(yield_per=_MOST_ROWS))

    def execute(self, statement: Executable, values: Values | None = None) -> None:
        """Run the statement now, after all that was added."""
        self._flush()
        self._run(statement, values)

    def commit(self) -> None:
        self._flush()
        if self._failure:
            raise self._failure
        try:
            self._connection.commit()
        except SQLAlchemyError as error:
            raise self._failed(error) from error

    def close(self) -> None:
        """Drop what is not committed."""
        self._connection.close()

    def _flush(self, table: Table | None = None) -> None:
        for statement in sorted(self._rows, key=lambda statement: statement.is_update):
            if table is None or statement.table is table:
                self._run(statement, self._rows.pop(statement))

    def _run(self, statement: Executable, values: Values | list[Values] | None = None) -> Result[Any]:
        if self._failure:
            raise self._failure
        try:
            return self._connection.execute(statement, values)
        except Exception as error:
            raise self._failed(error) from error

    def _failed(self, error: Exception) -> StatewarcError:
        self._failure = write_failure(self._folder, getattr(error, "orig", error))
        return self._failure
