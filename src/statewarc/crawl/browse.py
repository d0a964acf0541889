"""The crawl's browsers: which pages are opened in them, and what each page's exploration teaches about the next.

Opening a page is work like any other, and its class is the page's template. A page with a kind of control that has not
been seen to bring nothing is opened whatever its template's record.
"""

import asyncio
from collections import defaultdict, deque
from collections.abc import AsyncIterator, Iterable
from contextlib import AbstractAsyncContextManager, asynccontextmanager
from dataclasses import replace
from functools import reduce
from hashlib import blake2b
from itertools import chain
from typing import Self

from cachetools import LRUCache

from statewarc.catalog.frontier import QueueKey
from statewarc.crawl.browser_visit import Explored
from statewarc.crawl.error_pages import run_error_page
from statewarc.crawl.exploration import Exploration, ExplorationServices
from statewarc.crawl.links import LinkFilter
from statewarc.crawl.parallel_tabs import Borrow
from statewarc.crawl.saved_exploration import SavedExploration, pack, unpack
from statewarc.crawl.store import CrawlStore
from statewarc.explore.inputs import repeats_typing
from statewarc.extract import Extracted
from statewarc.fetch import LiveFetcher
from statewarc.model.actions import TYPING
from statewarc.model.captures import Purpose, Reply
from statewarc.model.cookies import Cookie
from statewarc.model.graphs import ClockAndSeed, Omission, OmissionKind, PageGraph, State
from statewarc.model.hooks import Hooks
from statewarc.model.links import Provenance, Role, Visit
from statewarc.model.protocols import Tab
from statewarc.model.settings import Settings
from statewarc.model.urls import host_of, query_of, without_session_id
from statewarc.model.views import Dependency
from statewarc.model.yields import Sort
from statewarc.rules.served import content_of
from statewarc.rules.templates import PageFeatures, Template, features_of
from statewarc.rules.url_classes import most_gain
from statewarc.rules.yields import Patience, Work, Yields
from statewarc.text.noise import mask_url
from statewarc.text.novelty import NEW
from statewarc.text.words import words

SPARED = "no browser: it is built like pages in which the browser found nothing"

_MARKUP_BYTES_READ = 2**24
_TEMPLATES_KEPT = 200
_PAGES_KEPT_FOR_REVIVAL = 10_000


class _FirstPages:
    """Lets the first pages of a host or template be explored one at a time, so that its menus and routes are known."""

    def __init__(self, count: int) -> None:
        self._left = count
        self._lock = asyncio.Lock()

    async def wait(self) -> None:
        """Wait for the first pages that have begun."""
        async with self._lock:
            return

    @asynccontextmanager
    async def turn(self) -> AsyncIterator[None]:
        async with self._lock:
            if self._left:
                self._left -= 1
                yield
                return
        yield


class Browsers:
    """The `PageExplorer` that has browsers. None is started before a page needs it."""

    def __init__(
        self,
        settings: Settings,
        fetcher: LiveFetcher,
        store: CrawlStore,
        link_filter: LinkFilter,
        hooks: Hooks,
        borrow: Borrow | None,
    ) -> None:
        self._settings = settings
        self._store = store
        self._services = ExplorationServices(settings, hooks, fetcher, store, link_filter, borrow)
        self._templates = LRUCache[tuple[str, str], Template](_TEMPLATES_KEPT)
        self._first_pages = LRUCache[tuple[str, str], _FirstPages](_PAGES_KEPT_FOR_REVIVAL)
        self._left_out_on = defaultdict[tuple[str, str], deque[str]](lambda: deque(maxlen=_PAGES_KEPT_FOR_REVIVAL))
        """By host and class, the finished pages on which a retired class left actions out."""
        self._explorations: set[Exploration] = set()
        self._states_done = 0
        self._ended = ""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._services.pool.close()

    @property
    def states_found(self) -> int:
        return self._states_done + sum(exploration.states_found for exploration in self._explorations)

    @property
    def has_spare_tab(self) -> bool:
        return self._services.pool.has_spare

    def tab_for(self, url: str, start: ClockAndSeed, cookies: tuple[Cookie, ...]) -> AbstractAsyncContextManager[Tab]:
        """A tab for a page that another machine explores."""
        return self._services.pool.tab(self._services.page(url, start, cookies))

    def stop(self, reason: str) -> None:
        self._ended = reason
        for exploration in self._explorations:
            exploration.end(reason)

    def stop_page(self, url: str, reason: str) -> None:
        for exploration in self._explorations:
            if exploration.explorer.url == url:
                exploration.end(reason)

    async def should_wait(self, visit: Visit) -> bool:
        """Whether the page is new. Those that are carried over cost little, and show which controls to leave alone."""
        if self._store.crawl_id == 1 or visit.seed or self._store.pages.has_saved_exploration(visit.url):
            return False
        await self._first_pages_of(host_of(visit.url)).wait()  # Meanwhile the other pages join the queue.
        return True

    async def explore(self, visit: Visit, served: Reply) -> Explored:
        explored = await self._explore(visit, served)
        links = (link.url for state in explored.graph.states for link in state.links)
        self._services.cookie_retries.requeue_refused(chain([visit.url], links))
        return explored

    async def _explore(self, visit: Visit, served: Reply) -> Explored:
        host, page = host_of(visit.url), _features_of(visit, served)
        async with self._first_pages_of(host).turn(), self._first_pages_of(host, page.template).turn():
            if self._ended:
                return Explored(PageGraph(visit.url, "", (), omissions=(Omission(OmissionKind.LIMIT, self._ended),)))
            if is_error := served.capture.status >= 400:
                if isinstance(behind := await run_error_page(self._services, visit, served, page.template), Explored):
                    return behind
                served, page = behind, _features_of(visit, behind)
            if "html" not in served.capture.media_type and self._services.cookie_retries.was_refused(visit):
                return Explored(PageGraph(visit.url, "", ()))  # A waiting page stood in for a file.
            saved = unpack(self._store.pages.saved_exploration(visit.url))
            template = self._templates.setdefault((host, page.template), Template())
            spared = None if is_error else self._spare(visit, page, template, saved)  # An error is stored as no page.
            return spared or await self._open(visit, served, page, template, saved)

    def _first_pages_of(self, host: str, template: str = "") -> _FirstPages:
        """A template has as many as its menus have tries. Side by side, further pages would try those too."""
        return self._first_pages.setdefault((host, template), _FirstPages(Patience.TWICE if template else 1))

    def _spare(self, visit: Visit, page: PageFeatures, template: Template, saved: SavedExploration) -> Explored | None:
        """Leave the page as it was served, or return None if it is to be opened.

        A page is treated as it was in the last crawl, so that a graph changes only when the site does. One that an app
        has shown as a route is opened, so that it gets the id of that state. Each crawl meets other sortings and
        filters of a site's lists, so these do not get a new allowance if the last crawl gave their template up.
        """
        url, settings, yields = visit.url, self._settings, self._store.yields.on(host_of(visit.url))
        is_route = url in self._services.routes and visit.provenance is not Provenance.NOFOLLOW
        if settings.mode != "auto" or saved.attempts or is_route or visit.seed:
            return None
        if any(site.url.search(url) for site in settings.sites):
            return None
        work, own = _work_of(visit, page), yields.classes.get(_work_of(visit, page).name)
        terms = blake2b(repr((page.template, sorted(page.kinds | page.names))).encode(), digest_size=8).hexdigest()
        as_before = saved.spared and saved.terms == terms and not (own and own.revivals)
        is_unlike_others = visit.provenance is Provenance.LINK and template.has_other_controls(page)
        is_side_view = visit.provenance is Provenance.NOFOLLOW or (query_of(url) and not visit.via_new_content)
        as_before = as_before or bool(is_side_view and yields.is_still_given_up(work))
        if not as_before and (is_unlike_others or yields.should_try(work)):
            return None
        self._store.pages.save_exploration(url, pack(replace(saved, terms=terms, spared=True)))
        graph = PageGraph(url, "", (), omissions=(Omission(OmissionKind.SKIPPED, SPARED),))
        return Explored(graph, left_out_by=yields.note_left_out(work))

    async def _open(
        self, visit: Visit, served: Reply, page: PageFeatures, template: Template, saved: SavedExploration
    ) -> Explored:
        was_shown, content = visit.url in self._services.routes, content_of(served, Role.PAGE)
        exploration = Exploration(visit, content.text, self._services, page.template, saved)
        self._explorations.add(exploration)
        try:
            graph = await exploration.run()
        finally:
            self._explorations.remove(exploration)
        self._states_done += len(graph.states)
        yields = self._store.yields.on(host_of(visit.url))
        dependencies = list(exploration.dependencies())
        self._read_scripts(template, page, dependencies)
        gain = min(self._gain(graph, content, dependencies), most_gain(visit))
        if graph.root and not was_shown:
            worth = most_gain(visit) if exploration.has_revealed_content else gain
            self._credit(yields, visit, page, template, worth, cost=graph.loads + graph.events)
        self._send_back_pages(yields, exploration)

        omissions = list(graph.omissions)
        if graph.loads and (caveat := self._services.engine.kind.caveat):
            omissions.append(Omission(OmissionKind.SKIPPED, caveat))
        if graph.root and content.problem:
            omissions.append(Omission(OmissionKind.FAILURE, content.problem))
        return Explored(replace(graph, omissions=tuple(omissions)), is_new=gain >= NEW)

    def _read_scripts(self, template: Template, page: PageFeatures, dependencies: Iterable[Dependency]) -> None:
        template.read_script(page.inline_script)
        for each in dependencies:
            is_script = each.cause.purpose is Purpose.RESOURCE and each.request.headers.get("Accept") in ("*/*", "")
            if is_script and each.digest not in template.scripts:
                template.scripts.add(each.digest)
                template.read_script(self._services.payload(each.digest) or b"")

    def _gain(self, graph: PageGraph, served: Extracted, dependencies: Iterable[Dependency]) -> float:
        """Whether the browser found a word, a link or a request that no response has named and no page has shown."""
        host, seen = host_of(graph.url), self._store.yields.served
        shown = {word for state in graph.states for word in words(_without_typing(state))} - set(words(served.text))
        links = (link.url for state in graph.states for link in state.links if link.tag)
        found: set[object] = {url for url in links if host_of(url) == host and not query_of(url)}
        named = {graph.url, *(link.url for link in served.links)}
        for each in dependencies:
            if each.status and each.request.url not in named and not _is_our_invention(each):
                found.add(_identity_of(each, host))
        return max(NEW * seen.add_words(host, shown), seen.add(host, (), media=found - named))

    def _credit(
        self, yields: Yields, visit: Visit, page: PageFeatures, template: Template, gain: float, *, cost: int
    ) -> None:
        work = _work_of(visit, page)
        if gain < NEW and visit.provenance is Provenance.LINK:
            template.note_fruitless(page)
        elif gain >= NEW and template.has_fruitless_page and template.has_other_controls(page):
            work = replace(work, name=f"{work.name}, with other controls")  # It says nothing about the plainer pages.
        self._store.yields.take_back(yields, yields.record(work, gain, Patience.LOW, cost=cost))

    def _send_back_pages(self, yields: Yields, exploration: Exploration) -> None:
        """Queue again the finished pages with left-out actions of a class that this page has revived."""
        explorer, queue = exploration.explorer, QueueKey(yields.host, browser=True)
        for name in explorer.revived:
            for url in self._left_out_on.pop((yields.host, name), ()):
                self._store.frontier.repeat(queue, Role.PAGE, without_session_id(url))
        for name, actions in explorer.left_out.items():
            if actions and not yields.classes[name].is_family:
                self._left_out_on[yields.host, name].append(explorer.url)


def _is_our_invention(dependency: Dependency) -> bool:
    """Whether the request sends a form or something that we typed. Every page can make another one of those."""
    request, cause = dependency.request, dependency.cause
    is_form = cause.purpose is Purpose.PAGE and bool(query_of(request.url))
    return is_form or repeats_typing(query_of(request.url) + request.body.decode(errors="replace"), cause.typed)


def _identity_of(dependency: Dependency, host: str) -> object:
    """What tells the request from others. A counter is called with each page's address, and always answers alike."""
    request = dependency.request
    may_be_counter = dependency.cause.purpose is Purpose.RESOURCE and query_of(request.url)
    return (
        dependency.digest if may_be_counter or host_of(request.url) != host else (mask_url(request.url), request.body)
    )


def _without_typing(state: State) -> str:
    """The state's text, less what was typed on the way to it."""
    typed = (action.value for action in state.path.actions if action.event in TYPING)
    return reduce(lambda text, value: text.replace(value, " "), filter(None, typed), state.text)


def _features_of(visit: Visit, served: Reply) -> PageFeatures:
    return features_of(visit.url, served.body.read(_MARKUP_BYTES_READ) or b"")


def _work_of(visit: Visit, page: PageFeatures) -> Work:
    name = "pages marked nofollow" if visit.provenance is Provenance.NOFOLLOW else page.template
    return Work(Sort.TEMPLATE, name, example=visit.url)
