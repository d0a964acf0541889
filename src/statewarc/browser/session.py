"""Performing steps in one running browser: loading the page afresh, firing actions, and reading the settled page.

The work inside the page is done by the agent, the script in `agent/`. Its `advance` method returns a *report*, which
says what the page has done, or what the agent needs from us before it can go on.
"""

import asyncio
import json
from collections.abc import Awaitable
from contextlib import suppress
from dataclasses import replace
from time import monotonic
from typing import Any, TypeVar

from statewarc.browser.activity import NetworkActivity
from statewarc.browser.cdp import BrowserGoneError, CommandError, Json
from statewarc.browser.input import Input
from statewarc.browser.intercept import Interceptor
from statewarc.browser.page import PageSetup
from statewarc.browser.pictures import picture_of
from statewarc.browser.process import Browser
from statewarc.browser.script import SECRET, agent_script
from statewarc.browser.views import pieces_from, view_from
from statewarc.browser.workers import Workers
from statewarc.model.actions import Action, Event
from statewarc.model.codec import loads
from statewarc.model.cookies import Cookie
from statewarc.model.errors import InputError
from statewarc.model.graphs import ClockAndSeed
from statewarc.model.http import preferred_languages
from statewarc.model.views import CRASHED, GONE, HUNG, Outcome, Piece, Step, View, dropped_content, only_adds

T = TypeVar("T")

_HANG_SECONDS = 10
"""A working agent answers every second, so this leaves room for a slow machine."""
_SETTLE_SECONDS = 60
"""A page that is still busy after this is read as it is."""
_CONDITION_SECONDS = 10
"""The time that the user's `wait_for` selectors have to match."""
_FRAME_SECONDS = 1 / 50
_OTHER_CLOCK_MS = 61_001
"""A minute, a second and a millisecond change each part of a time of day, but not the date that a calendar opens on."""


class StepError(Exception):
    """A step failed, but the browser is still usable. The message is a short fixed phrase."""


class Session:
    """Drives the one page of a running browser."""

    def __init__(self, browser: Browser, page: PageSetup) -> None:
        self.browser = browser
        self._cdp = browser.cdp
        self._network = NetworkActivity(browser.cdp)
        self._interceptor = Interceptor(browser, self._network, page)
        self._input = Input(browser.cdp)
        self._workers = Workers(browser.cdp)
        self._page, self._clock = page, page.clock_and_seed
        self._script_id: str | None = None
        self._fired: list[Action] = []
        """The actions since the load."""
        self._is_ticking = False
        self._wrote_cookies = False
        self._database_origins: set[str] = set()

    async def prepare(self) -> None:
        """Turn on the events that we listen to. This must come before the first step."""
        cdp = self._cdp
        cdp.listeners["Inspector.targetCrashed"] = lambda _: cdp.fail(CRASHED)
        cdp.listeners["Page.javascriptDialogOpening"] = lambda event: cdp.tell(
            "Page.handleJavaScriptDialog", {"accept": event["type"] == "beforeunload"}
        )
        await asyncio.gather(
            cdp.ask("Fetch.enable", to_page=self.browser.quirks.intercepts_on_page),
            cdp.ask("Page.enable"),
            cdp.ask("Network.enable", {"maxTotalBufferSize": 0, "maxResourceBufferSize": 0}),
            cdp.ask("Network.setCacheDisabled", {"cacheDisabled": True}),
        )
        if self.browser.quirks.has_layout:
            await self._workers.watch()

    async def perform(self, page: PageSetup, step: Step) -> Outcome:
        """Load the page if the step says so, fire its actions, and read the view."""
        report: Json = {}
        if step.load:
            clock = page.clock_and_seed
            if step.other_clock_and_seed:
                clock = ClockAndSeed(clock.epoch_ms + _OTHER_CLOCK_MS, clock.seed + 1)
            self._is_ticking = False
            report = await self._load(page, clock, fingerprint=not step.actions)
        for position, action in enumerate(step.actions, 1):
            self._is_ticking = report.get("ticking", self._is_ticking)
            self._network.sockets.clear()
            report = await self._act(action, fingerprint=position == len(step.actions))
        earlier, fingerprint = await self._watch_new_timers(report)
        view = page.views.get(fingerprint + self._interceptor.tiles.sources) or await self._read_view()
        sockets, self._network.sockets = tuple(self._network.sockets), []
        requests = self._interceptor.requests
        self._wrote_cookies |= requests.replaced_document  # The agent that could have told is gone.
        if self._have_cookies_changed and (step.load or report["stored"] or requests.replaced_document):
            page.note_cookies(await self._gained_cookies())
        opened = await self._interceptor.harmless_urls([*report["opened"], *requests.opened])
        return Outcome(
            view,
            captures=tuple(requests.captures),
            payloads=frozenset(requests.payloads),
            withheld=requests.withheld,
            opened=tuple(map(page.secrets.redact, opened)),
            sockets=tuple(map(page.secrets.redact, sockets)),
            earlier=earlier,
            read_clock=report["readClock"],
            drew_random=report["drewRandom"],
            stored=report["stored"],
            last_dependency=self._interceptor.last_dependency,
        )

    # Loading

    async def _load(self, page: PageSetup, clock: ClockAndSeed, *, fingerprint: bool) -> Json:
        await self._reset(page, clock)
        self._interceptor.begin_load(page)
        landing = await self.unless_hung(self._cdp.ask("Page.navigate", {"url": page.url}))
        if landing.get("errorText"):
            raise StepError("the page did not load")
        self._interceptor.may_navigate = False
        await self._network.idle()
        if page.site.has_selectors and (fault := await self._call("selectorError")):
            raise InputError(f"{fault}; correct it in the settings")
        report = await self._settle({"begin": True}, fingerprint=fingerprint)
        for step in page.site.steps:
            self._interceptor.may_navigate = True
            self._interceptor.begin_action(Action(step.event, step.css))
            with suppress(StepError):  # What a step dismisses is not on every page.
                report = await self._fire(Action(step.event, "", value=step.value), fingerprint, css=step.css)
            self._interceptor.may_navigate = False
        return await self._wait_for_conditions(report, fingerprint=fingerprint)

    async def _reset(self, page: PageSetup, clock: ClockAndSeed) -> None:
        """Put cookies, storage, clock and mouse back as they were before the page's first load."""
        await self.unless_hung(self._input.move_mouse_away())  # With no frame drawn, it would take five seconds.
        if self._script_id:
            with suppress(CommandError):
                await self._call("leave")
            if "#" in page.url or self._database_origins:  # A jump to a fragment would keep the old document.
                await self.unless_hung(self._cdp.ask("Page.navigate", {"url": "about:blank"}))
        while self._database_origins:
            origin = self._database_origins.pop()
            await self._cdp.ask("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "indexeddb"})
        is_new_page = not self._script_id or page is not self._page
        if is_new_page or self._have_cookies_changed:
            await self._cdp.ask("Network.clearBrowserCookies")
            for cookie in page.cookies:
                with suppress(CommandError):  # A browser would have refused it from the server too.
                    await self._cdp.ask("Network.setCookie", _cookie_fields(cookie))
            self._wrote_cookies = self._interceptor.received_cookies = False
        if is_new_page or clock != self._clock:
            await self._install_agent(page, clock)
        self._network.forget()
        self._fired = []

    async def _install_agent(self, page: PageSetup, clock: ClockAndSeed, *, live: bool = False) -> None:
        if self._script_id:
            self._cdp.tell("Page.removeScriptToEvaluateOnNewDocument", {"identifier": self._script_id})
        languages = preferred_languages(page.lang)
        identity = {"userAgent": page.user_agent, "acceptLanguage": ",".join(languages)}
        self._cdp.tell("Emulation.setUserAgentOverride", identity)
        self._cdp.tell("Emulation.setLocaleOverride", {"locale": languages[0]})
        source = agent_script(page, clock, live=live)
        added = await self._cdp.ask("Page.addScriptToEvaluateOnNewDocument", {"source": source})
        self._page, self._clock, self._script_id = page, clock, added["identifier"]

    async def _wait_for_conditions(self, report: Json, *, fingerprint: bool) -> Json:
        deadline = monotonic() + _CONDITION_SECONDS
        wait = {"begin": True, "action": {"event": Event.WAIT, "xpath": "/html"}}
        while report.get("unmet") and monotonic() < deadline:
            report = _merged(report, await self._settle(wait, fingerprint=fingerprint))
        if report.get("unmet"):
            raise StepError("a wait condition never held")
        return report

    @property
    def _have_cookies_changed(self) -> bool:
        return self._wrote_cookies or self._interceptor.received_cookies

    async def _cookies(self) -> set[tuple[str, str]]:
        if not self._have_cookies_changed:
            return {(cookie.name, cookie.value) for cookie in self._page.cookies}
        return {(cookie.name, cookie.value) for cookie in await self._read_cookies()}

    async def _gained_cookies(self) -> list[Cookie]:
        """The cookies whose names the page did not start with. One that repeats a secret is left out."""
        given, redact = {cookie.name for cookie in self._page.cookies}, self._page.secrets.redact
        return [c for c in await self._read_cookies() if c.name not in given and redact(c.value) == c.value]

    async def _read_cookies(self) -> list[Cookie]:
        answer = await self._cdp.ask("Storage.getCookies", to_page=False)
        names = ("name", "value", "domain", "path", "secure", "httpOnly")
        return [Cookie(*(fields[name] for name in names)) for fields in answer["cookies"]]

    # Acting

    async def _act(self, action: Action, *, fingerprint: bool) -> Json:
        if self._interceptor.cookies_at_load is None:
            self._interceptor.cookies_at_load = await self._cookies()
        self._interceptor.begin_action(action)
        if action.repeats > 1:
            return await self._fire_while_growing(action)
        self._fired.append(action)
        return await self._fire(action, fingerprint)

    async def _fire_while_growing(self, action: Action) -> Json:
        """Fire an action up to `action.repeats` times, for as long as each time only adds content to the page."""
        report: Json = {}
        first = shown = await self._read_pieces()
        times = 0
        while times < action.repeats:
            try:
                report = _merged(report, await self._fire(action, fingerprint=True))
            except StepError as error:
                if times and str(error) == GONE:
                    break
                raise
            times += 1
            before, shown = shown, await self._read_pieces()
            if not only_adds(before, shown):
                if dropped_content(before, shown) - {content for _, content in first}:
                    return await self._start_over(replace(action, value=str(times - 1)))  # No state would hold it.
                break
        self._fired.append(replace(action, value=str(times)))
        return report

    async def _start_over(self, last: Action) -> Json:
        """Load the page again, repeat the actions since the load, and end with this one."""
        actions, dependency = (*self._fired, last), self._interceptor.last_dependency
        report = await self._load(self._page, self._clock, fingerprint=False)
        for action in actions:
            report = await self._act(action, fingerprint=action is last)
        self._interceptor.last_dependency = dependency  # The batch that was undone decided where the action ends.
        return report

    async def _fire(self, action: Action, fingerprint: bool, *, css: str = "") -> Json:
        """Fire one event, on the element that `css` selects if it is given, and let the page settle."""
        is_hover = action.event is Event.HOVER
        real_input = self.browser.quirks.has_layout if is_hover else self._interceptor.page_checks_trust
        fields = {name: getattr(action, name) for name in ("event", "xpath", "label", "value", "tag")}
        command = {"begin": True, "action": fields | {"css": css, "realInput": real_input}}
        report = await self._settle(command, fingerprint=fingerprint)
        if report.get("gone"):
            raise StepError(GONE)
        if "point" in report:
            await self.unless_hung(self._input.use_mouse(action.event, report["point"]))
        elif "focused" in report:
            await self._use_keyboard(action)
        elif is_hover or not self._input.is_mouse_on_page:
            return report
        if not is_hover:
            await self.unless_hung(self._input.move_mouse_away())
        return _merged(report, await self._settle({}, fingerprint=fingerprint))

    async def _use_keyboard(self, action: Action) -> None:
        if action.event is Event.TYPE:
            await self.unless_hung(self._input.write(action.value))
            await self._settle({}, fingerprint=False)  # Suggestions are asked for now, and Enter would cancel them.
            await self._call("begin")
        await self.unless_hung(self._input.press("Enter" if action.event is Event.TYPE else action.value))

    async def _settle(self, command: Json, *, fingerprint: bool) -> Json:
        """Pass a command to the agent, and return its report once neither it nor the network has more to do."""
        report: Json = {}
        deadline = monotonic() + _SETTLE_SECONDS
        while True:
            loads_begun = self._network.loads_begun
            try:
                latest: Json = await self._call("advance", command | {"withFingerprint": fingerprint})
            except CommandError:  # The page is reloading.
                latest = {"busy": True}
            report = _merged(report, latest)
            if self._interceptor.error:
                raise self._interceptor.error
            if latest.keys() & {"gone", "point", "focused"}:
                return latest
            if not latest.get("busy"):
                self._wrote_cookies |= latest["wroteCookies"]
                self._database_origins.update(latest["databaseOrigins"])
                if (not self._network.is_busy and loads_begun == self._network.loads_begun) or monotonic() > deadline:
                    return report
            elif monotonic() > deadline:
                return _merged(report, await self._call("conclude", {"withFingerprint": fingerprint}))
            command = {}
            await self._network.idle()
            await self._workers.wait_for(latest.get("busy"))

    # Reading

    async def _watch_new_timers(self, report: Json) -> tuple[tuple[Piece, ...], str]:
        """Where timers have just begun to run without end, read the page twice: what differs changes by itself.

        Returns the first reading if it differs from the second, and the fingerprint of the page as it is now.
        """
        began_ticking, self._is_ticking = report["ticking"] and not self._is_ticking, report["ticking"]
        if not began_ticking:
            return (), report["fingerprint"]
        before = await self._call("view", False)
        after = await self._settle({"begin": True}, fingerprint=True)
        keeps_changing = after["ticking"] and after["fingerprint"] != before["fingerprint"]
        return self._interceptor.tiles.added_to(pieces_from(before)) if keeps_changing else (), after["fingerprint"]

    async def _read_pieces(self) -> tuple[Piece, ...]:
        return pieces_from(await self._call("view", False))

    async def _read_view(self) -> View:
        reading, page = await self._call("view", True), self._page
        view, tiles = view_from(reading, page.site), self._interceptor.tiles
        view = page.annotate(replace(view, pieces=tiles.added_to(view.pieces)))
        page.views[reading["fingerprint"] + tiles.sources] = view
        if self.browser.quirks.has_layout and next(page.picture_turns):
            await self._take_picture(view)
        return view

    async def _take_picture(self, view: View) -> None:
        shown = " ".join([view.text, *(content for _, content in view.pieces)])
        has_secret = self._page.secrets.restore(shown) != shown  # No placeholder can be put into a picture.
        if not has_secret and (picture := await self.unless_hung(picture_of(self.browser))):
            self._page.pictures[view.dom] = picture

    # Talking to the browser

    async def _call(self, method: str, argument: object = None) -> Any:
        """Call one of the methods that `agent/main.js` offers the crawler."""
        secrets = self._page.secrets
        expression = f"__statewarc({json.dumps(SECRET)}, {json.dumps(method)}, {secrets.restore(json.dumps(argument))})"
        params = {"expression": expression, "awaitPromise": True, "returnByValue": True, "userGesture": True}
        answer = await self.unless_hung(self._cdp.ask("Runtime.evaluate", params))
        if problem := answer.get("exceptionDetails"):
            description = problem.get("exception", {}).get("description", problem["text"]).partition("\n")[0]
            raise StepError(f"the page could not be read: {secrets.redact(description)}")
        return loads(secrets.redact(answer["result"]["value"]))

    async def unless_hung(self, work: Awaitable[T]) -> T:
        """Await the browser's answer. Raises BrowserGoneError if it stays silent while no server keeps it waiting."""
        future = asyncio.ensure_future(work)
        try:
            self._draw_frames_until(future)
            while True:
                awaited_server = self._network.awaits_server
                if (await asyncio.wait([future], timeout=_HANG_SECONDS))[0]:
                    return future.result()
                if not (awaited_server or self._network.awaits_server):
                    raise BrowserGoneError(HUNG)
        finally:
            future.cancel()

    def _draw_frames_until(self, work: asyncio.Future[T]) -> None:
        """Have the browser draw frames until the work is done, since observers, scrolling and the mouse need them."""

        def draw() -> None:
            if not work.done():
                self._cdp.tell("HeadlessExperimental.beginFrame", {"noDisplayUpdates": True})
                self._draw_frames_until(work)

        if self.browser.quirks.draws_on_demand:
            asyncio.get_running_loop().call_later(_FRAME_SECONDS, draw)

    async def hand_over(self) -> None:
        """Let the clock run, dialogs open and links lead on, so that a person can use the page."""
        self._interceptor.may_navigate = True
        del self._cdp.listeners["Page.javascriptDialogOpening"]
        await self._install_agent(self._page, self._page.clock_and_seed, live=True)
        await self._call("handOver")

    async def close(self) -> None:
        await self.browser.stop()
        await self._interceptor.close()


def _merged(report: Json, later: Json) -> Json:
    """Combine two reports on one action."""
    flags = {name: report.get(name) or later.get(name, False) for name in ("readClock", "drewRandom", "stored")}
    return later | flags | {"opened": report.get("opened", []) + later.get("opened", [])}


def _cookie_fields(cookie: Cookie) -> Json:
    place = {"domain": cookie.domain} if cookie.domain.startswith(".") else {"url": cookie.url}
    flags = {"secure": cookie.secure, "httpOnly": cookie.http_only}
    return {"name": cookie.name, "value": cookie.value, "path": cookie.path, **place, **flags}
