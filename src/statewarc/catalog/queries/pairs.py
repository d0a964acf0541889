"""Sets each request of one crawl beside the same request of another."""

from collections.abc import Iterator
from itertools import groupby
from typing import Any

from sqlalchemy import case, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import SENT, capture_of
from statewarc.catalog.schema import requests
from statewarc.model.captures import Capture
from statewarc.model.frozen import frozen
from statewarc.model.http import Headers

_r = requests.c
_LIGHT = "id crawl key method url via purpose fate reason status media_type digest size downloaded stored revisit"


@frozen
class Pair:
    """The rows of one request in each crawl. It can have several: retries, repeats, other cookies."""

    old: list[Any]
    new: list[Any]

    @property
    def latest(self) -> Any:
        """The row that best stands for the request."""
        return (successes(self.new) or successes(self.old) or self.new or self.old)[0]

    @property
    def added(self) -> bool:
        return bool(successes(self.new)) and not successes(self.old)

    @property
    def lost(self) -> bool:
        return bool(successes(self.old)) and not successes(self.new)

    @property
    def gone(self) -> bool:
        """Lost, and not merely out of the later crawl's reach."""
        return self.lost and all(row.status in (404, 410) for row in self.new)

    def difference(self) -> tuple[int, int] | None:
        """The ids of an old answer and of a new one that the old crawl never got."""
        old, new = ({_answer(row): row.id for row in reversed(successes(side))} for side in (self.old, self.new))
        fresh = [new[answer] for answer in new.keys() - old.keys()]
        stale = [old[answer] for answer in old.keys() - new.keys()] or list(old.values())
        return (min(stale), min(fresh)) if stale and fresh else None


def successes(side: list[Any]) -> list[Any]:
    return [row for row in side if row.fate == SENT and row.status < 400]


def _answer(row: Any) -> tuple[int, str, str]:
    return row.status, row.digest, Headers(row.redirect or ()).get("Location")


def pairs(catalog: Catalog, old: int | None, new: int) -> Iterator[Pair]:
    columns = select(
        *(_r[name] for name in _LIGHT.split()),
        _r.original["url"].as_string().label("original_url"),
        case((_r.status.between(300, 399), _r.headers)).label("redirect"),
    )
    query = columns.where(_r.crawl.in_([old, new])).order_by(_r.key, _r.id)
    for _, group in groupby(rows(catalog, query), key=lambda row: row.key):
        both = list(group)
        yield Pair([row for row in both if row.crawl == old], [row for row in both if row.crawl == new])


def capture_by_id(catalog: Catalog, row_id: int) -> Capture:
    (row,) = rows(catalog, select(requests).filter_by(id=row_id))
    return capture_of(row)
