"""The exploration of one page: carry over what the last one found, let the browser do the rest, and save the result."""

import random
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from hashlib import blake2b
from time import time
from zlib import crc32

from cachetools import LRUCache

from statewarc.browser.page import PageSetup
from statewarc.browser.pictures import sampled_turns
from statewarc.browser.pool import Engine, TabPool, choose_engine, uses_light_engine
from statewarc.crawl.carry_over import CarryOver, attempts_to_save
from statewarc.crawl.cookie_retries import CookieRetries
from statewarc.crawl.links import LinkFilter
from statewarc.crawl.parallel_tabs import Borrow, ParallelTabs
from statewarc.crawl.response_changes import ResponseChanges
from statewarc.crawl.saved_exploration import SavedExploration, pack
from statewarc.crawl.store import CrawlStore
from statewarc.explore.action_classes import ActionClasses
from statewarc.explore.equivalence import equivalence_named
from statewarc.explore.explorer import ExploreOptions, Explorer
from statewarc.explore.finish import finished_graph
from statewarc.explore.inputs import repeats_typing
from statewarc.explore.nodes import Node
from statewarc.explore.paths import sure_paths
from statewarc.explore.script_mode import ScriptModeExplorer
from statewarc.explore.strategies import strategy_named
from statewarc.explore.strategies.user import with_hooks
from statewarc.extract import links_in_dom
from statewarc.fetch import LiveFetcher
from statewarc.model.actions import TYPING
from statewarc.model.captures import Cause, Miss, Purpose
from statewarc.model.codec import dumps
from statewarc.model.cookies import Cookie
from statewarc.model.errors import StatewarcError
from statewarc.model.graphs import ClockAndSeed, PageGraph, State
from statewarc.model.hooks import Hooks
from statewarc.model.http import Request
from statewarc.model.links import Link, Provenance, Role, Visit
from statewarc.model.settings import Settings
from statewarc.model.urls import host_of, normalise, query_of, without_fragment, without_query
from statewarc.model.views import Dependency, Outcome, Step, View, back_from
from statewarc.rules.consent import wall_dismissal
from statewarc.rules.counters import CounterAwareFetcher
from statewarc.rules.harm import reason_to_withhold
from statewarc.rules.served import content_of
from statewarc.rules.sites import masks_noise, rules_for
from statewarc.rules.topic import Topic
from statewarc.text.noise import looks_alike
from statewarc.text.novelty import NEW
from statewarc.text.words import words
from statewarc.warc.reader import StoredBody

_SAMPLED_SHARE = 1 / 50
"""Of the carried-over states of a page that reads the clock, the share that is seen again in the browser."""
_LARGEST_SAMPLE = 3
_ROUTES_KEPT = 20_000
_PAYLOAD_BYTES_READ = 2**24


class ExplorationServices:
    """What the explorations of one crawl share."""

    def __init__(
        self,
        settings: Settings,
        hooks: Hooks,
        fetcher: LiveFetcher,
        store: CrawlStore,
        link_filter: LinkFilter,
        borrow: Borrow | None,
    ) -> None:
        self.link_filter = link_filter
        self.settings = settings
        self.hooks = hooks
        self.fetcher = fetcher
        self.store = store
        self.borrow = borrow
        self.cookie_retries = CookieRetries(fetcher, store)
        self.pool = TabPool(settings.tabs, lambda: self.engine.tab())
        self.routes = LRUCache[str, str](_ROUTES_KEPT)
        """For each address that an explored page has shown, the URL of that page."""
        self.picture_turns = sampled_turns()
        self.changes = ResponseChanges(store)
        self._tab_fetcher = CounterAwareFetcher(fetcher)

    @cached_property
    def engine(self) -> Engine:
        return choose_engine(self.settings)

    @cached_property
    def uses_light_engine(self) -> bool:
        return uses_light_engine(self.settings)

    def page(self, url: str, clock_and_seed: ClockAndSeed, cookies: tuple[Cookie, ...]) -> PageSetup:
        return PageSetup(
            url,
            self._tab_fetcher,
            clock_and_seed,
            rules_for(url, self.settings),
            self.fetcher.user_agent,
            cookies,
            self.fetcher.storage,
            masking=masks_noise(self.settings),
            harm_reason=reason_to_withhold,
            annotate=_with_wall_dismissal,
            secrets=self.fetcher.secrets,
            note_cookies=self.cookie_retries.note,
            lang=self.settings.lang,
            device=self.settings.device,
        )

    def payload(self, digest: str) -> bytes | None:
        """The body that the collection holds under a digest, if it is undamaged."""
        for capture in self.store.originals(digest)[:1]:
            with suppress(StatewarcError):
                return StoredBody(self.store.warcs.warc_store, capture.original.location).read(_PAYLOAD_BYTES_READ)
        return None


class Exploration:
    """Takes one page from its saved exploration, which may be empty, to its finished graph."""

    def __init__(
        self, visit: Visit, served_text: str, services: ExplorationServices, template: str, saved: SavedExploration
    ) -> None:
        settings, url = services.settings, visit.url
        self._known_text = None if visit.via_new_content else served_text
        self._visit = visit
        self._services = services
        self._template = template
        self._saved = saved
        self._was_loaded = False
        clock_and_seed = ClockAndSeed(int(time() * 1000), crc32(url.encode()))
        page = services.page(url, clock_and_seed, services.fetcher.cookies())
        self._page = replace(page, picture_turns=services.picture_turns)
        self._is_script_mode = settings.mode == "script"
        terms = [self._is_script_mode, services.uses_light_engine, settings.equivalence, settings.threshold]
        terms_json = dumps([*terms, settings.lang, settings.device, self._page.site.model_dump(mode="json")])
        self._terms = blake2b(terms_json.encode(), digest_size=8).hexdigest()
        self._begin()

    def _begin(self) -> None:
        services, settings, url = self._services, self._services.settings, self._page.url
        yields = services.store.yields
        classes = ActionClasses(
            yields.on(host_of(url)),
            yields.shown,
            self._template,
            services.routes,
            is_side_page=self._visit.provenance is Provenance.NOFOLLOW,
            known_text=self._known_text,
        )
        options = ExploreOptions(
            settings,
            strategy_named(settings.strategy, classes, Topic(settings.topic).score if settings.topic else None),
            classes,
            equivalence_named(settings.equivalence, settings.threshold),
            masking=self._page.masking,
            known_elsewhere=self._known_elsewhere,
            is_trivial=looks_alike,
            as_link=None if self._is_script_mode else self._as_link,
        )
        kind = ScriptModeExplorer if self._is_script_mode else Explorer
        self.explorer = kind(url, with_hooks(options, services.hooks))
        self._tabs = ParallelTabs(services.pool, self._page, self.explorer, self._save, services.borrow)

    def _known_elsewhere(self, url: str, digest: str) -> str | None:
        """The id of a stored state with this digest. A page that is a route of an explored app shares its states."""
        routes = self._services.routes
        owner = routes.get(self._page.url) or routes.get(without_fragment(self._page.url), "")
        return self._services.store.pages.known_state(url, digest, owner)

    async def _as_link(self, before: View, outcome: Outcome) -> Outcome:
        """Turn an action into a link if it led to a route that the server also sends as a page, with the same text.

        It is explored from its own address, where no menu is still open and no search still typed in. So it has one id
        and a short path, however a reader comes to it.
        """
        url = outcome.view and normalise(outcome.view.url)
        if not (outcome.view and url) or "#" in url or without_query(url) == without_query(before.url):
            return outcome
        if _was_posted_to(url, outcome) or not self._services.link_filter.would_follow(self._visit, Link(url)):
            return outcome
        reply = await self._services.fetcher.fetch(Request(url), Cause(Purpose.PAGE, self._visit.url))
        if isinstance(reply, Miss) or reply.capture.status != 200:
            return outcome
        shown = set(words(outcome.view.text)) - set(words(before.text))
        if 2 * len(shown.intersection(words(content_of(reply, Role.PAGE).text))) < len(shown):
            return outcome
        payloads = outcome.payloads - {reply.capture.digest}
        return replace(outcome, view=None, opened=(*outcome.opened, outcome.view.url), payloads=payloads, earlier=())

    @property
    def states_found(self) -> int:
        return len(self.explorer.graph.nodes)

    @property
    def has_revealed_content(self) -> bool:
        """Whether an action in the first view showed something new, as a tab does though the markup held it."""
        entries = (node.entry for node in self.explorer.graph.nodes if node.entry and node.entry.gain >= NEW)
        return any(entry.control.action.event not in TYPING and not entry.source.entry for entry in entries)

    def end(self, reason: str) -> None:
        self._tabs.end(reason)

    async def run(self) -> PageGraph:
        services, saved = self._services, self._saved
        # Script mode cannot begin in the middle, and fixed steps may have sent what must not be sent blindly.
        if saved.terms == self._terms and not self._is_script_mode and not self._page.site.steps:
            await self._carry_over()
        is_carried_whole = bool(self.explorer.graph.nodes) and not (self.explorer.backlog or self._was_loaded)
        try:
            await self._tabs.run(1 if self._is_script_mode else services.settings.tabs)
        except BaseException:
            with suppress(StatewarcError):  # Whatever stopped the page may stop this too.
                self._save()
            raise
        for node in self.explorer.graph.nodes:  # A page that was explored at the same time may have stored it first.
            node.foreign_id = node.foreign_id or self._known_elsewhere(node.view.url, node.digest) or ""
        graph = finished_graph(self.explorer, self._saved.ids)
        graph = replace(
            graph,
            states=tuple(map(_with_links, graph.states)),
            clock_and_seed=saved.clock_and_seed if is_carried_whole else self._page.clock_and_seed,
            loads=self._tabs.cost.loads,
            events=self._tabs.cost.events,
        )
        self._save(graph)
        services.store.pages.save_pictures(graph.states, self._page.pictures)
        for address in {outcome.view.url for outcome in self._outcomes() if outcome.view} if graph.states else ():
            services.routes.setdefault(normalise(address.removesuffix("?")) or address, graph.url)
        return graph

    async def _carry_over(self) -> None:
        """Tell the explorer all that still holds of the saved exploration, or nothing if a sample proves wrong."""
        services, saved = self._services, self._saved
        may_write = any([services.settings.allow_writes, *(site.allow_writes for site in services.settings.sites)])
        carry_over = CarryOver(
            saved, services.fetcher, self._page.cookies, services.changes, self._load, may_write=may_write
        )
        await carry_over.replay(self.explorer, is_same_crawl=saved.crawl == services.store.crawl_id)
        self._saved = replace(saved, ids=carry_over.ids)
        reads_clock = any(outcome.read_clock for outcome in self._outcomes())
        graph = self.explorer.graph
        sample = [] if self.explorer.ended else carry_over.sample() or (self._clock_sample() if reads_clock else [])
        paths = sure_paths(graph) if sample else {}
        for node in sample:
            view = (await self._perform(Step(load=True, actions=paths.get(node, node.trail)))).view
            # Masks can hide a value that is out of date, so where the page's own clock cannot explain it, text counts.
            agrees = (
                view is not None
                and graph.identify(view) is graph.original(node)
                and (reads_clock or view.text == node.view.text)
            )
            services.changes.note_sample(carry_over.doubts.get(node, ()), agrees=agrees)
            if not agrees:
                cost = self._tabs.cost
                self._begin()
                self._tabs.cost = cost
                return

    def _clock_sample(self) -> list[Node]:
        """Scripts that read the clock can show something else today though no response has changed."""
        nodes, dice = self.explorer.graph.nodes, random.Random(f"{self._page.url} {self._services.store.crawl_id}")
        sample = [node for node in nodes if dice.random() < _SAMPLED_SHARE][-_LARGEST_SAMPLE:]
        return sample or nodes[: bool(self.explorer.backlog) and not self._was_loaded]

    async def _load(self) -> Outcome:
        self._was_loaded = True
        return await self._perform(Step(load=True))

    async def _perform(self, step: Step) -> Outcome:
        self._tabs.cost.loads += 1
        self._tabs.cost.events += len(step.actions)
        async with self._services.pool.tab(self._page) as tab:
            return await tab.perform(step)

    def _save(self, graph: PageGraph | None = None) -> None:
        """Save the attempts so far, and with a finished graph its states' ids."""
        if not self.explorer.graph.nodes:
            return
        ids, clock_and_seed, store = self._saved.ids, self._page.clock_and_seed, self._services.store
        if graph:
            ids = {name: state.id for state in graph.states for name in (state.digest, str(state.path))}
            clock_and_seed = graph.clock_and_seed or clock_and_seed
        attempts = [] if self._page.site.steps else attempts_to_save(self.explorer)
        masks = self.explorer.graph.masks.lines
        saved = SavedExploration(self._terms, clock_and_seed, masks, attempts, ids, crawl=store.crawl_id)
        store.pages.save_exploration(self._page.url, pack(saved))

    def _outcomes(self) -> Iterator[Outcome]:
        return (ending for _, ending in self.explorer.journal if isinstance(ending, Outcome))

    def dependencies(self) -> Iterator[Dependency]:
        """Every request that the page's tabs made."""
        seen: set[Dependency] = set()
        for outcome in self._outcomes():
            dependency = outcome.last_dependency
            while dependency and dependency not in seen:
                seen.add(dependency)
                yield dependency
                dependency = dependency.before


def _was_posted_to(url: str, outcome: Outcome) -> bool:
    """Whether a form's POST brought the page at that address. A GET of it would be another request."""
    return any((each.request.url, each.request.method) == (url, "POST") for each in back_from(outcome.last_dependency))


def _with_wall_dismissal(view: View) -> View:
    chosen = wall_dismissal(view.controls)
    controls = tuple(replace(each, dismisses_wall=True) if each is chosen else each for each in view.controls)
    return replace(view, controls=controls) if chosen else view


def _with_links(state: State) -> State:
    opened = [replace(link, url=url) for link in state.links if (url := normalise(link.url))]
    in_dom = [link for document in state.dom for link in links_in_dom(document)]
    links = (
        _invented(link) if repeats_typing(query_of(link.url), state.path.actions) else link
        for link in (*in_dom, *opened)
    )
    return replace(state, links=tuple(dict.fromkeys(links)))


def _invented(link: Link) -> Link:
    """A search result that carries our own word along is no more the site's than a form that we have sent."""
    return replace(link, provenance=Provenance.FORM_CHOICE) if link.role is Role.PAGE else link
