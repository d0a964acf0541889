"""How each crawler is started, and how what it reached is counted."""

import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from sqlalchemy import func, select
from warcio.archiveiterator import ArchiveIterator
from warcio.exceptions import ArchiveLoadFailed

from bench.install import python_with
from bench.measure import ROOT, Contender
from statewarc import Collection
from statewarc.browser.chromium import find_browser
from statewarc.catalog.database import Catalog
from statewarc.catalog.schema import requests

COLLECTION = "collection"

_PEERS = ROOT / "bench" / "peers"
_REQUIREMENTS = ("scrapy==2.19.0", "playwright==1.66.1")
_SOME_URL_FAILED = 8


def answered_in_warcs(folder: Path) -> set[str]:
    """The URLs that were answered with 200."""
    urls = set()
    for path in folder.rglob("*.warc.gz"):
        with path.open("rb") as file, suppress(ArchiveLoadFailed, EOFError):  # A stop can tear the last record.
            for record in ArchiveIterator(file):
                status = record.http_headers and record.http_headers.get_statuscode()
                if record.rec_type in ("response", "revisit") and status == "200":
                    urls.add(record.rec_headers["WARC-Target-URI"])
    return urls


def urls_in_warcs(folder: Path) -> int:
    return len(answered_in_warcs(folder))


def urls_in_catalog(folder: Path) -> int:
    """The same number as `urls_in_warcs`, for a collection that is too large to read through."""
    with Catalog.open(folder / COLLECTION) as catalog, catalog.engine.connect() as connection:
        return connection.scalar(select(func.count(requests.c.url.distinct())).where(requests.c.status == 200))


def states_in_collection(folder: Path) -> int:
    return Collection(folder / COLLECTION).report()["totals"]["states"]


def _printed(folder: Path) -> int:
    return int((folder / "stdout").read_text().split()[-1])


def statewarc(*arguments: str, reached: Callable[[Path], int] = urls_in_warcs, name: str = "statewarc") -> Contender:
    return Contender(
        name, [sys.executable, "-m", "statewarc", "crawl", "--collection", COLLECTION, *arguments], reached
    )


def wget(*urls: str) -> Contender:
    flags = ["--no-verbose", "--recursive", "--level=inf", "--no-parent", "--page-requisites", "--delete-after"]
    command = ["wget", *flags, "--warc-file=crawl", "--no-warc-keep-log", *urls]
    return Contender("wget", command, urls_in_warcs, (0, _SOME_URL_FAILED))


def scrapy(url: str) -> Contender:
    return Contender("Scrapy", [_peers_python(), _PEERS / "scrapy_crawl.py", url], _printed)


def playwright(url: str) -> Contender:
    return Contender("Playwright", [_peers_python(), _PEERS / "playwright_crawl.py", url, find_browser()], _printed)


def classic(url: str) -> Contender:
    return Contender("classic recipe (a model of Crawljax)", [sys.executable, _PEERS / "classic.py", url], _printed)


def _peers_python() -> Path:
    return python_with("peers", *_REQUIREMENTS)
