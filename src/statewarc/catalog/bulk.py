"""Many rows for one SQLite statement, converted a column at a time.

SQLAlchemy would convert them a row at a time, which takes longer than SQLite needs to store them.
"""

from collections.abc import Collection, Iterable, Sequence
from itertools import repeat
from operator import itemgetter
from typing import Any

from sqlalchemy import Dialect, Insert, Update

from statewarc.catalog.rows import Values


class Bulk:
    def __init__(self, statement: Insert | Update, keys: Collection[str], dialect: Dialect) -> None:
        """`keys` are those that every row has."""
        compiled = statement.compile(dialect=dialect, column_keys=list(keys))
        self.sql = str(compiled)
        self._parameters = [compiled.binds[name] for name in compiled.positiontup or ()]
        self._converters = [each.type.dialect_impl(dialect).bind_processor(dialect) for each in self._parameters]

    def arguments(self, rows: Sequence[Values]) -> list[tuple[Any, ...]]:
        columns: list[Iterable[Any]] = []
        for parameter, convert in zip(self._parameters, self._converters, strict=True):
            column = map(itemgetter(parameter.key), rows) if parameter.required else repeat(parameter.value, len(rows))
            columns.append(map(convert, column) if convert else column)
        return list(zip(*columns, strict=True))
