"""Single things that a reader asks for by name, each found through an index."""

from sqlalchemy import func, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import SENT, capture_of, edge_of
from statewarc.catalog.schema import edges, pages, requests
from statewarc.model.captures import Capture
from statewarc.model.graphs import Edge


def page_count(catalog: Catalog, crawl: int) -> int:
    (row,) = rows(catalog, select(func.count()).where(pages.c.crawl == crawl))
    return int(row[0])


def page_edges(catalog: Catalog, crawl: int, page: str) -> list[Edge]:
    return list(map(edge_of, rows(catalog, select(edges).filter_by(crawl=crawl, page=page).order_by(edges.c.id))))


def captures_of_key(catalog: Catalog, crawl: int, key: str) -> list[Capture]:
    query = select(requests).filter_by(key=key, crawl=crawl, fate=SENT).order_by(requests.c.id)
    return list(map(capture_of, rows(catalog, query)))
