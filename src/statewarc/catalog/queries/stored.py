"""What the catalog says is in the WARCs, for replaying, verifying and exporting it."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from sqlalchemy import Text, cast, func, or_, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import SENT, capture_of, time_of
from statewarc.catalog.schema import crawls, files, pages, requests, states
from statewarc.model.captures import OUTSIDE, Capture

_r = requests.c


def _first(catalog: Catalog, query: Any) -> Any:
    return next(iter(list(rows(catalog, query.limit(1)))), None)


def crawl_row(catalog: Catalog, crawl: int) -> Any:
    return _first(catalog, select(crawls).filter_by(id=crawl))


def file_rows(catalog: Catalog) -> list[Any]:
    return list(rows(catalog, select(files)))


def capture_rows_by_place(catalog: Catalog) -> Iterator[Any]:
    """Of all crawls, less those that only an index has told of."""
    query = select(requests).where(_r.fate == SENT, ~_r.file.startswith(OUTSIDE))
    return rows(catalog, query.order_by(_r.file, _r.offset))


def listed_count(catalog: Catalog, crawl: int) -> int:
    """The captures that only an index has told of."""
    (row,) = rows(catalog, select(func.count()).where(_r.crawl == crawl, _r.file.startswith(OUTSIDE)))
    return int(row[0])


def capture_files(catalog: Catalog, crawl: int) -> set[str]:
    query = select(_r.file).filter_by(crawl=crawl, fate=SENT).where(~_r.file.startswith(OUTSIDE)).distinct()
    return {row.file for row in rows(catalog, query)}


def has_capture(catalog: Catalog, crawl: int, key: str) -> bool:
    return _first(catalog, select(_r.id).filter_by(key=key, crawl=crawl, fate=SENT)) is not None


def capture_time(catalog: Catalog, crawl: int, key: str) -> datetime | None:
    row = _first(catalog, select(_r.time).filter_by(key=key, crawl=crawl, fate=SENT).order_by(_r.id))
    return time_of(row.time) if row else None


def first_capture(catalog: Catalog, crawl: int) -> Capture | None:
    row = _first(catalog, select(requests).filter_by(crawl=crawl, fate=SENT).order_by(_r.id))
    return capture_of(row) if row else None


def captures_with_parameters(catalog: Catalog, crawl: int) -> Iterator[Capture]:
    """Those that a browser asked for."""
    query = select(requests).filter_by(crawl=crawl, status=200, in_browser=True).order_by(_r.id)
    return map(capture_of, rows(catalog, query.where(or_(_r.url.contains("?"), func.length(_r.body) > 0))))


def cookie_setters(catalog: Catalog, crawl: int) -> Iterator[Any]:
    """The time, URL and headers of the fast lane's responses that may set a cookie, oldest first."""
    query = select(_r.time, _r.url, _r.headers).filter_by(crawl=crawl, fate=SENT, in_browser=False)
    return rows(catalog, query.where(cast(_r.headers, Text).icontains("set-cookie")).order_by(_r.time))


def page_rows(catalog: Catalog, crawl: int) -> Iterator[Any]:
    """The pages that have a first view."""
    return rows(catalog, select(pages).where(pages.c.crawl == crawl, pages.c.root != "").order_by(pages.c.url))


def page_row(catalog: Catalog, crawl: int, url: str) -> Any:
    return _first(catalog, select(pages).filter_by(crawl=crawl, url=url))


def state_row(catalog: Catalog, crawl: int, state: str) -> Any:
    return _first(catalog, select(states).filter_by(crawl=crawl, id=state))


def all_state_rows(catalog: Catalog, crawl: int) -> Iterator[Any]:
    return rows(catalog, select(states).filter_by(crawl=crawl).order_by(states.c.page, states.c.position))


def state_count(catalog: Catalog, crawl: int) -> int:
    return int(_first(catalog, select(func.count()).where(states.c.crawl == crawl))[0])


def had_snapshot_before(catalog: Catalog, crawl: int, snapshot: str) -> bool:
    return _first(catalog, select(states.c.id).where(states.c.snapshot == snapshot, states.c.crawl < crawl)) is not None
