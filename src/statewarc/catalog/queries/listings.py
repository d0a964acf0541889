"""Long lists, a screenful at a time or without their heavy columns."""

from collections.abc import Mapping, Sequence
from typing import Any

from sqlalchemy import and_, case, func, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.schema import pages, requests, states

_r, _s = requests.c, states.c
_MOST_SEEDS = 500


def requests_slice(catalog: Catalog, crawl: int, equal: Mapping[str, object], part: str, span: range) -> list[Any]:
    """The requests whose named columns hold the given values, and whose URL has that part."""
    query = select(requests).filter_by(crawl=crawl, **equal)
    if part:
        query = query.where(_r.url.icontains(part, autoescape=True))
    return list(rows(catalog, query.order_by(_r.id).offset(span.start).limit(len(span))))


def pages_slice(catalog: Catalog, crawl: int, part: str, span: range, seeds: Sequence[str]) -> list[Any]:
    """The pages whose URL has that part: those with the most states first, and among equals the seeds."""
    size = select(func.count()).where(_s.crawl == crawl, _s.page == pages.c.url).scalar_subquery().label("states")
    seed = pages.c.url.in_(seeds[:_MOST_SEEDS]).label("seed")
    query = select(pages.c.url, pages.c.root, size, seed).where(pages.c.crawl == crawl, pages.c.root != "")
    if part:
        query = query.where(pages.c.url.icontains(part, autoescape=True))
    listed = query.order_by(size.desc(), seed.desc(), pages.c.url).offset(span.start).limit(len(span)).subquery()
    titled = select(listed, _s.title).outerjoin(states, and_(_s.crawl == crawl, _s.id == listed.c.root))
    return list(rows(catalog, titled.order_by(listed.c.states.desc(), listed.c.seed.desc(), listed.c.url)))


def page_states(catalog: Catalog, crawl: int, page: str) -> list[Any]:
    query = select(_s.id, _s.actions, _s.title, _s.explored).filter_by(crawl=crawl, page=page)
    return list(rows(catalog, query.order_by(_s.position)))


def state_digests(catalog: Catalog, crawl: int) -> dict[str, str]:
    return dict(rows(catalog, select(_s.id, _s.digest).filter_by(crawl=crawl)))


def state_counts(catalog: Catalog) -> dict[int, int]:
    return dict(rows(catalog, select(_s.crawl, func.count()).group_by(_s.crawl)))


def volume_of(catalog: Catalog, crawl: int) -> dict[str, int]:
    """Captures and their bytes, as `archive.tallies` counts them, but in the database and so in a moment."""
    repeated = _r.revisit.is_not(None)
    figures = {
        "captures": func.count(_r.status),
        "downloaded": func.sum(_r.downloaded),
        "stored": func.sum(_r.stored),
        "download_saved": func.sum(case((and_(repeated, _r.size > _r.downloaded), _r.size - _r.downloaded))),
        "storage_saved": func.sum(case((repeated, _r.size))),
    }
    (row,) = rows(catalog, select(*figures.values()).where(_r.crawl == crawl))
    return {name: int(value or 0) for name, value in zip(figures, row, strict=True)}
