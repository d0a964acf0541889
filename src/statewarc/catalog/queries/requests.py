"""The request repository of one crawl."""

from collections.abc import Iterator

from sqlalchemy import select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import capture_of, entry_of
from statewarc.catalog.schema import requests
from statewarc.model.captures import Capture, Miss


def entries_of(catalog: Catalog, crawl: int, **equal: object) -> Iterator[Capture | Miss]:
    """In the order noted, and only those whose named columns hold the given values."""
    query = select(requests).filter_by(crawl=crawl, **equal).order_by(requests.c.id)
    return map(entry_of, rows(catalog, query))


def redirects_of(catalog: Catalog, crawl: int) -> Iterator[Capture]:
    query = select(requests).filter_by(crawl=crawl, method="GET").where(requests.c.status.between(300, 399))
    return map(capture_of, rows(catalog, query))
