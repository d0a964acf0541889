"""Single things that a reader asks for by name, each found through an index."""

from collections.abc import Collection
from typing import Any

from sqlalchemy import Executable, func, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import SENT, capture_of, edge_of
from statewarc.catalog.schema import crawls, edges, pages, requests, states
from statewarc.model.captures import Capture
from statewarc.model.graphs import Edge


def state_count(catalog: Catalog, crawl: int) -> int:
    (row,) = rows(catalog, select(func.count()).where(states.c.crawl == crawl))
    return int(row[0])


def page_edges(catalog: Catalog, crawl: int, page: str) -> list[Edge]:
    return list(map(edge_of, rows(catalog, select(edges).filter_by(crawl=crawl, page=page).order_by(edges.c.id))))


def captures_of_key(catalog: Catalog, crawl: int, key: str) -> list[Capture]:
    query = select(requests).filter_by(key=key, crawl=crawl, fate=SENT).order_by(requests.c.id)
    return list(map(capture_of, rows(catalog, query)))


def page_row(catalog: Catalog, crawl: int, url: str) -> Any | None:
    return _first(catalog, select(pages).filter_by(crawl=crawl, url=url))


def state_sightings(catalog: Catalog, state: str) -> list[Any]:
    """The state's row in each crawl that has it."""
    query = select(states).where(states.c.crawl.in_(select(crawls.c.id)), states.c.id == state)
    return list(rows(catalog, query))


def states_named(catalog: Catalog, crawl: int, ids: Collection[str]) -> list[Any]:
    return list(rows(catalog, select(states).where(states.c.crawl == crawl, states.c.id.in_(ids))))


def request_rows(catalog: Catalog, keys: Collection[str], crawl: int | None = None) -> list[Any]:
    """In one crawl or in all, oldest first. An imported crawl may be older than those before it."""
    found = list(rows(catalog, select(requests).where(requests.c.key.in_(keys))))
    return sorted((row for row in found if crawl in (None, row.crawl)), key=lambda row: (row.time, row.id))


def request_row(catalog: Catalog, row_id: int) -> Any | None:
    return _first(catalog, select(requests).filter_by(id=row_id))


def last_request(catalog: Catalog, crawl: int) -> Any | None:
    """Its id and time."""
    query = select(requests.c.id, requests.c.time).filter_by(crawl=crawl).order_by(requests.c.id.desc()).limit(1)
    return _first(catalog, query)


def _first(catalog: Catalog, query: Executable) -> Any | None:
    found = list(rows(catalog, query))
    return found[0] if found else None
