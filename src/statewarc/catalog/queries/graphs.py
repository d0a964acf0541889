"""Reads the pages, states and edges of a crawl."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlalchemy import and_, exists, func, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import first_row, rows
from statewarc.catalog.rows import edge_of, state_of
from statewarc.catalog.schema import crawls, edges, pages, pictures, states
from statewarc.model.codec import links_from, omissions_from
from statewarc.model.graphs import Edge, Omission, State
from statewarc.model.links import Link

_s = states.c
_MAX_SEEDS = 500
"""How many seeds a query names, since a database limits the parameters of one statement."""


def page_row(catalog: Catalog, crawl: int, url: str) -> Any | None:
    return first_row(catalog, select(pages).filter_by(crawl=crawl, url=url))


def page_rows(catalog: Catalog, crawl: int) -> Iterator[Any]:
    """The pages that have at least one state, by URL."""
    return rows(catalog, select(pages).where(pages.c.crawl == crawl, pages.c.root != "").order_by(pages.c.url))


def pages_slice(catalog: Catalog, crawl: int, part: str, span: range, seeds: Sequence[str]) -> list[Any]:
    """One screenful of the pages whose URL contains `part`: those with the most states first, and then the seeds."""
    size = select(func.count()).where(_s.crawl == crawl, _s.page == pages.c.url).scalar_subquery().label("states")
    seed = pages.c.url.in_(seeds[:_MAX_SEEDS]).label("seed")
    query = select(pages.c.url, pages.c.root, size, seed).where(pages.c.crawl == crawl, pages.c.root != "")
    if part:
        query = query.where(pages.c.url.icontains(part, autoescape=True))
    listed = query.order_by(size.desc(), seed.desc(), pages.c.url).offset(span.start).limit(len(span)).subquery()
    titled = select(listed, _s.title).outerjoin(states, and_(_s.crawl == crawl, _s.id == listed.c.root))
    return list(rows(catalog, titled.order_by(listed.c.states.desc(), listed.c.seed.desc(), listed.c.url)))


def pictured_states(catalog: Catalog, crawl: int) -> list[Any]:
    """The rows of the states that the crawl took a picture of, each with its `jpeg` and `top`."""
    is_its_state = and_(_s.crawl == pictures.c.crawl, _s.id == pictures.c.state)
    query = select(states, *pictures.c["jpeg", "top"]).join_from(pictures, states, is_its_state)
    return list(rows(catalog, query.where(pictures.c.crawl == crawl).order_by(_s.page, _s.position)))


def latest_pictured_crawl(catalog: Catalog) -> int | None:
    return next((row.crawl for row in rows(catalog, select(func.max(pictures.c.crawl).label("crawl")))), None)


def first_views(catalog: Catalog, crawl: int) -> dict[str, str]:
    """The id of the state that each page opens in, by the page's URL."""
    query = select(pages.c.url, pages.c.root).where(pages.c.crawl == crawl, pages.c.root != "")
    return {row.url: row.root for row in rows(catalog, query)}


def page_urls(catalog: Catalog, crawl: int) -> Iterator[str]:
    """The URL of each page that has a first view, without holding them all in memory."""
    return (row.url for row in rows(catalog, select(pages.c.url).where(pages.c.crawl == crawl, pages.c.root != "")))


def short_first_views(catalog: Catalog, crawl: int, length: int) -> Iterator[tuple[str, str, str]]:
    """The URL, title and text of each page that opens with less text than that."""
    query = select(_s.page, _s.title, _s.text).filter_by(crawl=crawl, position=0)
    return rows(catalog, query.where(func.length(_s.text) < length))


def omissions_of(catalog: Catalog, crawl: int) -> Iterator[tuple[str, Omission]]:
    """Every omission of the crawl, with the URL of its page."""
    for row in rows(catalog, select(pages.c.url, pages.c.omissions).filter_by(crawl=crawl).order_by(pages.c.url)):
        for omission in omissions_from(row.omissions):
            yield row.url, omission


def state_row(catalog: Catalog, crawl: int, state: str) -> Any:
    return first_row(catalog, select(states).filter_by(crawl=crawl, id=state))


def state_rows(catalog: Catalog, crawl: int, prefix: str, limit: int) -> list[Any]:
    """The states whose id begins with those hexadecimal digits."""
    query = select(states).where(_s.crawl == crawl, _s.id >= prefix, _s.id < f"{prefix}g")
    return list(rows(catalog, query.order_by(_s.id).limit(limit)))


def states_named(catalog: Catalog, crawl: int, ids: Collection[str]) -> list[Any]:
    return list(rows(catalog, select(states).where(_s.crawl == crawl, _s.id.in_(ids))))


def states_with_digest(catalog: Catalog, crawl: int, digest: str) -> list[Any]:
    """The id, page and URL of each state that shows that content."""
    return list(rows(catalog, select(_s.id, _s.page, _s.url).filter_by(crawl=crawl, digest=digest)))


def state_sightings(catalog: Catalog, state: str) -> list[Any]:
    """The state's row in each crawl that has it."""
    query = select(states).where(_s.crawl.in_(select(crawls.c.id)), _s.id == state)
    return list(rows(catalog, query))


def page_state_rows(catalog: Catalog, crawl: int, page: str) -> Iterator[Any]:
    return rows(catalog, select(states).filter_by(crawl=crawl, page=page).order_by(_s.position))


def all_state_rows(catalog: Catalog, crawl: int) -> Iterator[Any]:
    return rows(catalog, select(states).filter_by(crawl=crawl).order_by(_s.page, _s.position))


def states_of(catalog: Catalog, crawl: int) -> Iterator[State]:
    return map(state_of, all_state_rows(catalog, crawl))


def page_states(catalog: Catalog, crawl: int, page: str) -> list[Any]:
    """The id, actions, title and `explored` flag of each of a page's states."""
    query = select(_s.id, _s.actions, _s.title, _s.explored).filter_by(crawl=crawl, page=page)
    return list(rows(catalog, query.order_by(_s.position)))


def state_outlines(catalog: Catalog, crawl: int) -> list[Any]:
    """Every state's row, less its text and links."""
    query = select(_s.crawl, _s.id, _s.page, _s.url, _s.actions, _s.digest, _s.snapshot).filter_by(crawl=crawl)
    return list(rows(catalog, query.order_by(_s.page, _s.position)))


def state_digests(catalog: Catalog, crawl: int) -> dict[str, str]:
    return dict(rows(catalog, select(_s.id, _s.digest).filter_by(crawl=crawl)))


def state_count(catalog: Catalog, crawl: int) -> int:
    (row,) = rows(catalog, select(func.count()).where(_s.crawl == crawl))
    return int(row[0])


def state_counts(catalog: Catalog) -> dict[int, int]:
    """The number of states in each crawl, by the crawl's id."""
    return dict(rows(catalog, select(_s.crawl, func.count()).group_by(_s.crawl)))


def rendered_states(catalog: Catalog, crawl: int) -> Iterator[tuple[str, bool, str, int]]:
    """Each explored state's page, whether its record is an earlier crawl's, and that record's digest and size."""
    old = states.alias()
    carried = exists().where(old.c.snapshot == _s.snapshot, old.c.file == _s.file, old.c.crawl < crawl)
    return rows(
        catalog, select(_s.page, carried, _s.snapshot, _s.length).where(_s.crawl == crawl, _s.snapshot.is_not(None))
    )


def had_snapshot_before(catalog: Catalog, crawl: int, snapshot: str) -> bool:
    """Whether an earlier crawl stored a state with the same DOM, title and text."""
    return first_row(catalog, select(_s.id).where(_s.snapshot == snapshot, _s.crawl < crawl)) is not None


def routes(catalog: Catalog, crawl: int) -> dict[str, str]:
    """For each address that an action led to, the id of the first state found there."""
    query = select(_s.url, _s.id).where(_s.crawl == crawl, _s.url != _s.page)
    return {row.url: row.id for row in rows(catalog, query.order_by(_s.position.desc()))}


def links_of(catalog: Catalog, crawl: int) -> Iterator[tuple[str, tuple[Link, ...]]]:
    """Each state's id with its links."""
    query = select(_s.id, _s.links).where(_s.crawl == crawl)
    for row in rows(catalog, query.order_by(_s.page, _s.position)):
        yield row.id, links_from(row.links)


def edges_of(catalog: Catalog, crawl: int) -> Iterator[Edge]:
    return map(edge_of, rows(catalog, select(edges).where(edges.c.crawl == crawl).order_by(edges.c.page, edges.c.id)))


def first_edges(catalog: Catalog, crawl: int, limit: int) -> Iterator[Edge]:
    return map(edge_of, rows(catalog, select(edges).filter_by(crawl=crawl).order_by(edges.c.id).limit(limit)))


def page_edges(catalog: Catalog, crawl: int, page: str) -> list[Edge]:
    return list(map(edge_of, rows(catalog, select(edges).filter_by(crawl=crawl, page=page).order_by(edges.c.id))))
