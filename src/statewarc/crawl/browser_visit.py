"""One visit from a browser queue: explore a page that has been fetched, store its graph, and queue its links."""

import asyncio
from dataclasses import replace
from typing import Protocol
from weakref import WeakValueDictionary

from statewarc.catalog.frontier import QueuedVisit
from statewarc.crawl.links import LinkFilter
from statewarc.crawl.media import MediaCollector
from statewarc.crawl.store import CrawlStore, cause_for, request_for
from statewarc.model.captures import Miss, Reply
from statewarc.model.frozen import frozen
from statewarc.model.graphs import Omission, OmissionKind, PageGraph
from statewarc.model.links import Provenance, Visit, VisitOutcome, as_nofollow
from statewarc.model.protocols import Fetcher
from statewarc.model.urls import without_fragment
from statewarc.rules.scope import Scope
from statewarc.rules.served import page_links
from statewarc.rules.url_classes import LAST_RANK
from statewarc.warc.reader import StoredBody


@frozen
class Explored:
    """What came of a page's turn in the browser."""

    graph: PageGraph
    """One with no root leaves the page as it was served."""
    is_new: bool = False
    """Whether the browser found anything that was new to the crawl."""
    left_out_by: str | None = None
    """The retired class for which the page was not opened."""


class PageExplorer(Protocol):
    """Explores pages. The real one, `browse.Browsers`, is slow to import, and a static crawl does without it."""

    @property
    def states_found(self) -> int: ...

    async def should_wait(self, visit: Visit) -> bool:
        """Whether the page is better explored after the others in its queue."""

    async def explore(self, visit: Visit, served: Reply) -> Explored: ...

    def stop(self, reason: str) -> None:
        """Make the explorations under way return what they have."""

    def stop_page(self, url: str, reason: str) -> None:
        """Make one page's exploration return what it has."""


class NoBrowsers:
    """The `PageExplorer` of static mode. Only a crawl that was begun in another mode has pages that wait for one."""

    states_found = 0

    async def should_wait(self, visit: Visit) -> bool:
        return False

    async def explore(self, visit: Visit, served: Reply) -> Explored:
        return Explored(PageGraph(visit.url, "", ()))

    def stop(self, reason: str) -> None:
        """Nothing runs."""

    def stop_page(self, url: str, reason: str) -> None:
        """Nothing runs."""


class BrowserVisitor:
    """Makes the visits of the browser queues."""

    def __init__(
        self,
        browsers: PageExplorer,
        fetcher: Fetcher,
        store: CrawlStore,
        scope: Scope,
        link_filter: LinkFilter,
        media: MediaCollector,
    ) -> None:
        self._browsers = browsers
        self._fetcher = fetcher
        self._store = store
        self._scope = scope
        self._link_filter = link_filter
        self._media = media
        self._states_stored = 0
        self._turns = WeakValueDictionary[str, asyncio.Lock]()

    @property
    def states_under_way(self) -> int:
        return max(self._browsers.states_found - self._states_stored, 0)

    async def visit(self, queued: QueuedVisit) -> VisitOutcome:
        visit, exploring = queued.visit, self._store.pages.exploring
        if self._scope.excludes(visit.url):  # It was fetched before the exclusion was added.
            self._store.add_omissions(visit.url, [Omission(OmissionKind.SKIPPED, "excluded")])
            return VisitOutcome()
        last = self._link_filter.ranked(queued.priority, LAST_RANK)
        if last > queued.priority and await self._browsers.should_wait(visit):
            return VisitOutcome(postponed_to=last)
        if isinstance(served := await self._served(visit), Miss):
            return VisitOutcome()
        # The routes of one document take turns, so that each finds the states of those before it known.
        async with self._turns.setdefault(without_fragment(visit.url), asyncio.Lock()):
            exploring.add(visit.url)
            try:
                explored = await self._browsers.explore(visit, served)
            finally:
                exploring.discard(visit.url)
            if explored.graph.root:
                self._store_and_follow(visit, explored)
                await self._media.follow_requests(visit, explored.graph)
            else:
                self._store.add_omissions(visit.url, explored.graph.omissions)
        return VisitOutcome(left_out_by=explored.left_out_by)

    async def _served(self, visit: Visit) -> Reply | Miss:
        request = request_for(visit)
        for capture in reversed(self._store.held(self._fetcher.key(request))):
            if capture.status == 200:
                return Reply(capture, StoredBody(self._store.warcs.warc_store, capture.original.location))
        return await self._fetcher.fetch(request, cause_for(visit))

    def _store_and_follow(self, visit: Visit, explored: Explored) -> None:
        graph = explored.graph
        if explored.is_new and not visit.via_new_content:  # As served, it was a shell like many others.
            self._store.yields.credit_url(visit.url)
        for state in graph.states:
            links = as_nofollow(state.links) if visit.provenance is Provenance.NOFOLLOW else state.links
            self._link_filter.follow(visit, links, f"{state.title} {state.text}", is_new=explored.is_new)
        states = tuple(replace(state, links=page_links(state.links, self._scope)) for state in graph.states)
        loads, events = self._store.pages.cost_of(visit.url)  # A revived class can send a page here twice.
        graph = replace(graph, url=visit.url, states=states, loads=loads + graph.loads, events=events + graph.events)
        self._store.add_explored_page(graph)
        self._states_stored += len(states)
