"""The pages, states and edges of one crawl."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import edge_of, state_of
from statewarc.catalog.schema import edges, pages, states
from statewarc.model.codec import links_from
from statewarc.model.graphs import Edge, State
from statewarc.model.links import Link


def states_of(catalog: Catalog, crawl: int) -> Iterator[State]:
    query = select(states).where(states.c.crawl == crawl).order_by(states.c.page, states.c.position)
    return map(state_of, rows(catalog, query))


def edges_of(catalog: Catalog, crawl: int) -> Iterator[Edge]:
    return map(edge_of, rows(catalog, select(edges).where(edges.c.crawl == crawl).order_by(edges.c.page, edges.c.id)))


def links_of(catalog: Catalog, crawl: int) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Each state's id with its links."""
    query = select(states.c.id, states.c.links).where(states.c.crawl == crawl)
    for row in rows(catalog, query.order_by(states.c.page, states.c.position)):
        yield row.id, links_from(row.links)


def first_views(catalog: Catalog, crawl: int) -> dict[str, str]:
    """The id of the state that each page opens in."""
    query = select(pages.c.url, pages.c.root).where(pages.c.crawl == crawl, pages.c.root != "")
    return {row.url: row.root for row in rows(catalog, query)}


def routes(catalog: Catalog, crawl: int) -> dict[str, str]:
    """For each address that an action led to, the id of the first state found there."""
    query = select(states.c.url, states.c.id).where(states.c.crawl == crawl, states.c.url != states.c.page)
    return {row.url: row.id for row in rows(catalog, query.order_by(states.c.position.desc()))}


def state_rows(catalog: Catalog, crawl: int, prefix: str, limit: int) -> list[Any]:
    """The states whose id begins with those hexadecimal digits."""
    query = select(states).where(states.c.crawl == crawl, states.c.id >= prefix, states.c.id < f"{prefix}g")
    return list(rows(catalog, query.order_by(states.c.id).limit(limit)))


def page_state_rows(catalog: Catalog, crawl: int, page: str) -> Iterator[Any]:
    return rows(catalog, select(states).filter_by(crawl=crawl, page=page).order_by(states.c.position))


def state_outlines(catalog: Catalog, crawl: int) -> list[Any]:
    """Every state's row, less its text and links."""
    s = states.c
    query = select(s.crawl, s.id, s.page, s.url, s.actions, s.digest, s.snapshot).filter_by(crawl=crawl)
    return list(rows(catalog, query.order_by(s.page, s.position)))
