"""How far a crawl has come that other processes work on."""

from sqlalchemy import func, select

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import rows
from statewarc.catalog.rows import SENT
from statewarc.catalog.schema import frontier, pages, requests, states
from statewarc.model.captures import Fate
from statewarc.model.progress import Progress

_r = requests.c


def progress_of(catalog: Catalog, crawl: int) -> Progress:
    count = select(func.count())
    figures = {
        "urls": func.count().filter(_r.fate == SENT),
        "failed": func.count().filter(_r.fate == Fate.FAILED.value),
        "withheld": func.count().filter(_r.fate == Fate.WITHHELD.value),
        "downloaded": func.sum(_r.downloaded),
        "stored": func.sum(_r.stored),
        "pages": count.where(pages.c.crawl == crawl, pages.c.root != "").scalar_subquery(),
        "states": count.where(states.c.crawl == crawl).scalar_subquery(),
        "queued": count.where(frontier.c.crawl == crawl, ~frontier.c.done).scalar_subquery(),
    }
    (row,) = rows(catalog, select(*figures.values()).where(_r.crawl == crawl))
    return Progress(crawl, **{name: int(value or 0) for name, value in zip(figures, row, strict=True)})
