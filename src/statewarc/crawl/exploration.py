"""One visit in the browser's lane: explore a page that the fast lane has fetched, and keep its graph."""

from dataclasses import replace
from typing import Protocol

from statewarc.catalog.frontier import Job
from statewarc.crawl.intake import Intake
from statewarc.crawl.records import Records, cause_for, request_for
from statewarc.model.captures import Miss, Reply
from statewarc.model.graphs import Omission, OmissionKind, PageGraph
from statewarc.model.links import Role, Visit
from statewarc.model.protocols import Fetcher
from statewarc.rules.content import Content
from statewarc.rules.scope import Scope
from statewarc.rules.served import content_of, page_links
from statewarc.warc.reader import StoredBody


class PageExplorer(Protocol):
    @property
    def states_found(self) -> int: ...

    async def explore(self, url: str, content: Content) -> PageGraph | None: ...

    def wind_up(self, reason: str) -> None: ...


class NoBrowsers:
    """For static mode, where only a crawl that was begun in another mode has pages that wait for a browser."""

    states_found = 0

    async def explore(self, url: str, content: Content) -> None:
        return None

    def wind_up(self, reason: str) -> None:
        """Nothing runs."""


class Exploration:
    def __init__(
        self, browsers: PageExplorer, gateway: Fetcher, records: Records, scope: Scope, intake: Intake
    ) -> None:
        self._browsers = browsers
        self._gateway = gateway
        self._records = records
        self._scope = scope
        self._intake = intake
        self._states_kept = 0

    @property
    def states_under_way(self) -> int:
        return max(self._browsers.states_found - self._states_kept, 0)

    async def visit(self, job: Job) -> bool:
        """Returns False: the page was counted when it was fetched."""
        visit, exploring = job.visit, self._records.ledger.pages.exploring
        content = await self._content(visit)
        exploring.add(visit.url)
        try:
            graph = await self._browsers.explore(visit.url, content)
        finally:
            exploring.discard(visit.url)
        if graph and graph.root:
            self._keep(visit, graph, content)
        elif graph:
            self._records.omitted(visit.url, graph.omissions)  # the page stays as it was served
        return False

    async def _content(self, visit: Visit) -> Content:
        request = request_for(visit)
        for capture in reversed(self._records.ledger.held(self._gateway.key(request))):
            if capture.status == 200:
                body = StoredBody(self._records.warcs.folder, capture.original.location)
                return content_of(Reply(capture, body), Role.PAGE)
        reply = await self._gateway.fetch(request, cause_for(visit))
        return Content() if isinstance(reply, Miss) else content_of(reply, Role.PAGE)

    def _keep(self, visit: Visit, graph: PageGraph, content: Content) -> None:
        for state in graph.states:
            self._intake.follow(visit, state.links, f"{state.title} {state.text}")
        states = tuple(replace(state, links=page_links(state.links, self._scope)) for state in graph.states)
        problems = (Omission(OmissionKind.FAILURE, content.problem),) if content.problem else ()
        self._records.explored(replace(graph, url=visit.url, states=states, omissions=graph.omissions + problems))
        self._states_kept += len(states)
