"""Sums over one crawl that the database can make by itself."""

from collections.abc import Iterator
from typing import Any

from sqlalchemy import ColumnElement, Table, and_, case, exists, func, or_, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import SENT
from statewarc.catalog.schema import distrusted_hosts, edges, frontier, pages, requests, states
from statewarc.model.captures import Purpose
from statewarc.model.codec import omissions_from
from statewarc.model.graphs import Omission

_r = requests.c


def totals_of(catalog: Catalog, crawl: int) -> dict[str, int]:
    def sums(table: Table, **figures: ColumnElement[Any]) -> dict[str, int]:
        (row,) = rows(catalog, select(*figures.values()).where(table.c.crawl == crawl))
        return {name: int(value or 0) for name, value in zip(figures, row, strict=True)}

    def archived(*conditions: ColumnElement[bool]) -> ColumnElement[int]:
        return func.count(case((and_(_r.status < 400, *conditions), _r.key)).distinct())

    return (
        sums(
            requests,
            plain_urls=archived(_r.method == "GET", _r.purpose.in_([Purpose.PAGE.value, Purpose.RESOURCE.value])),
            ajax_gets=archived(_r.method == "GET", _r.purpose == Purpose.AJAX.value),
            posts=archived(_r.method == "POST"),
            downloaded=func.sum(_r.downloaded),
            stored=func.sum(_r.stored),
        )
        | sums(
            pages,
            pages=func.count(case((pages.c.root != "", 1))),
            pages_in_browser=func.count(pages.c.luck),
            loads=func.sum(pages.c.loads),
            events=func.sum(pages.c.events),
        )
        | sums(states, states=func.count(states.c.id))
        | sums(edges, edges=func.count(edges.c.id))
        | sums(frontier, queued=func.count(case((~frontier.c.done, 1))))
    )


def shortfalls(catalog: Catalog, crawl: int) -> Iterator[Any]:
    """Misses, and the captures of errors and cut bodies that no later try made good, by cause and with one example."""
    other = requests.alias()
    whole = exists().where(other.c.key == _r.key, other.c.crawl == crawl, other.c.status < 400, other.c.truncated == "")
    # Most sites have no robots.txt or sitemap, and nothing is lost by that.
    error = and_(_r.status >= 400, or_(_r.status >= 500, _r.purpose != Purpose.INDEX.value))
    cause = (_r.fate, _r.reason, _r.status, _r.truncated)
    query = select(*cause, func.count(_r.key.distinct()).label("requests"), func.min(_r.url).label("example"))
    short = or_(_r.fate != SENT, and_(or_(error, _r.truncated != ""), ~whole))
    return rows(catalog, query.where(_r.crawl == crawl, short).group_by(*cause))


def omissions_of(catalog: Catalog, crawl: int) -> Iterator[tuple[str, Omission]]:
    """Each with its page."""
    for row in rows(catalog, select(pages.c.url, pages.c.omissions).filter_by(crawl=crawl).order_by(pages.c.url)):
        for omission in omissions_from(row.omissions):
            yield row.url, omission


def rendered_states(catalog: Catalog, crawl: int) -> Iterator[tuple[str, bool]]:
    """The page of each state that a browser found, and whether the state's record is that of an earlier crawl."""
    old = states.alias()
    carried = exists().where(old.c.snapshot == states.c.snapshot, old.c.file == states.c.file, old.c.crawl < crawl)
    return rows(catalog, select(states.c.page, carried).where(states.c.crawl == crawl, states.c.snapshot.is_not(None)))


def depths_of(catalog: Catalog, crawl: int) -> dict[str, int]:
    """Links from a seed to each URL. What the frontier never held, such as an Ajax call, lies as deep as its page."""
    query = select(frontier.c.url, func.min(frontier.c.depth)).filter_by(crawl=crawl).group_by(frontier.c.url)
    depths: dict[str, int] = dict(rows(catalog, query))
    for url, via in rows(catalog, select(_r.url, _r.via).filter_by(crawl=crawl).order_by(_r.id)):
        if via in depths:
            depths.setdefault(url, depths[via])
    return depths


def distrusted(catalog: Catalog, crawl: int) -> list[Any]:
    """The hosts whose validators had been caught lying by the end of that crawl."""
    return list(rows(catalog, select(distrusted_hosts).where(distrusted_hosts.c.crawl <= crawl).order_by("host")))
