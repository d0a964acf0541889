"""The Python interface. It returns what the commands print as JSON."""

import os
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy.exc import DBAPIError

from statewarc.archive.graphs import Graph, edge_entries, state_entries
from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import chosen_crawl
from statewarc.model.errors import StatewarcError
from statewarc.model.progress import Progress
from statewarc.model.settings import Settings
from statewarc.rules.urls import seed_url

_Entry = TypeVar("_Entry")


class Collection:
    """A folder that holds every crawl of one set of seeds. Nothing stays open between calls.

    Where a method takes `crawl`, that is a crawl's id, and None means the latest.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self.folder = Path(folder)

    def __repr__(self) -> str:
        return f"Collection({str(self.folder)!r})"

    def crawl(
        self,
        urls: str | Iterable[str] = (),
        settings: Settings | None = None,
        *,
        watch: Callable[[Progress], None] | None = None,
        retry_failed: bool = False,
    ) -> int:
        """Resume the unfinished crawl, else run the next one, and return its id.

        With no URLs, the saved seeds are crawled. Settings that are not given keep their saved values.
        """
        import uvloop

        return uvloop.run(self.crawl_async(urls, settings, watch=watch, retry_failed=retry_failed))

    async def crawl_async(
        self,
        urls: str | Iterable[str] = (),
        settings: Settings | None = None,
        *,
        watch: Callable[[Progress], None] | None = None,
        retry_failed: bool = False,
    ) -> int:
        """`crawl` for a running event loop. Cancelling it leaves a crawl that can be resumed."""
        from statewarc.crawl.local import run_crawl  # reading a collection needs no HTTP client

        seeds = dict.fromkeys(map(seed_url, [urls] if isinstance(urls, str) else urls))
        return await run_crawl(self.folder, list(seeds), settings or Settings(), watch, retry_failed)

    def graph(self, crawl: int | None = None) -> Graph:
        """The states of all pages, with the actions and links between them."""
        crawl = self._chosen(crawl)
        return Graph(crawl, self._stream(state_entries, crawl), self._stream(edge_entries, crawl))

    @contextmanager
    def _catalog(self) -> Iterator[Catalog]:
        try:
            with Catalog.open(self.folder) as catalog:
                yield catalog
        except DBAPIError as error:
            remedy = f"`statewarc reindex {self.folder}` rebuilds it"
            raise StatewarcError(f"cannot read the catalog of {self.folder}: {error.orig}; {remedy}") from error

    def _chosen(self, crawl: int | None) -> int:
        with self._catalog() as catalog:
            return chosen_crawl(catalog, crawl)

    def _stream(self, read: Callable[[Catalog, int], Iterator[_Entry]], crawl: int) -> Iterator[_Entry]:
        with self._catalog() as catalog:
            yield from read(catalog, crawl)
