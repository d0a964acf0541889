"""Answering every request of a browser from a fetcher, and noting what each action asked for.

The browser has no network of its own. It pauses each request, and is sent a *message*: a response, or an error.
"""

import asyncio
import re
from base64 import b64decode, b64encode
from collections import Counter
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field, replace

from statewarc.browser.activity import NetworkActivity
from statewarc.browser.cdp import BrowserGoneError, Json
from statewarc.browser.page import PageSetup
from statewarc.browser.process import Browser
from statewarc.browser.sockets import STREAM_MARK, TURN_PATH, for_agent, left_open, socket_request
from statewarc.browser.tiles import TileRequests
from statewarc.model.actions import TYPING, Action, Event
from statewarc.model.captures import Capture, Cause, Fate, Miss, Purpose, Reply
from statewarc.model.frozen import frozen
from statewarc.model.http import TOKEN, TRANSIENT_ERRORS, Headers, Request
from statewarc.model.sockets import is_socket
from statewarc.model.urls import path_of
from statewarc.model.views import Dependency
from statewarc.text.decode import decode

LARGEST_BODY = 48 * 2**20
"""Chromium takes no message over 100 MiB, and base64 adds a third."""
_CACHE_BYTES = 32 * 2**20
_ENTRY_OVERHEAD_BYTES = 4000
_TRUST_CHECK = re.compile(rb"isTrusted(?!: ?(?:0|null)\b)|userActivation")
"""React lists `isTrusted: 0` among the properties that it copies, which tests nothing."""
_LARGEST_IMAGE_BYTES = 2**16
"""Larger images are archived, but the browser gets a blank one, unless someone will look at the page."""
_BLANK_IMAGE = b'<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300"/>'
_BLANK_FONT = b64decode(
    "d09GMgABAAAAAAD8AAoAAAAAAlQAAAC2AAEAAAAAAAAAAAAAAAAAAAAAAAAAAAAABmAANAowPAE2AiQDBgsGAAQgBTYHIBulAQAeB3aTF5c1oVe5"
    "WPQtnu9/v98+M/eLItZYPzXESqSREiF1iJ6fTg6+A8jBghbUDm2J1zxWm6l0cnw8UIDUPMsksswCDCiBNPCch1fqiRSzi3T+8mgQD3DjTF8I3DYV"
    "GudacG44YBjyRac2ciIACgwU5lgCBoh05+pCghdBeHnb9XrE/xL9CR9uL1KCViD0+zQnf+RHCQAg+QNBaQEFAIByrWWsxJptZc/63gjWJJVjfkEA"
)
"""A valid WOFF2 font with no letters. It loads at once, and text falls back to the next font."""
_TRANSPORT_HEADERS = ("Content-Encoding", "Content-Length", "Transfer-Encoding", "Connection", "Alt-Svc")
_RANGE = re.compile(r"bytes=(\d*)-(\d*)")
_FIELD_NAME = re.compile(TOKEN)
_NOT_TEXT = re.compile("[\0\r\n\ud800-\udfff]")
"""Control characters, and the bytes of a header that were not UTF-8."""

FAILED: Json = {"errorReason": "Failed"}
ABORTED: Json = {"errorReason": "Aborted"}
"""A browser that gets this for a navigation stays where it is."""


def _request_from(paused: Json) -> Request:
    sent = paused["request"]
    body = b"".join(b64decode(entry.get("bytes", "")) for entry in sent.get("postDataEntries", ()))
    return Request(sent["url"].partition("#")[0], sent["method"], Headers(sent["headers"].items()), body)


def _address_from(paused: Json) -> str:
    """The request's URL with its fragment, which Chromium reports apart and the light engine as part of the URL."""
    return str(paused["request"]["url"] + paused["request"].get("urlFragment", ""))


@frozen
class CachedReply:
    """A capture, with the message that hands it to the browser."""

    capture: Capture
    message: Json | None
    """None if the body is too large or too garbled to send."""
    checks_trust: bool = False
    """The body holds a script that can tell real input from a synthetic event."""
    draws_images: bool = False
    """It holds one that may draw an image on a canvas, whose pixels a snapshot keeps."""


class ReplyCache:
    """Keeps the replies to one page's requests ready to send, since every restore makes the same requests again."""

    def __init__(self, *, name_charsets: bool) -> None:
        self._name_charsets = name_charsets
        self._page: PageSetup | None = None
        self._entries: dict[Hashable, CachedReply] = {}
        self._size = 0

    async def fetch(
        self, page: PageSetup, request: Request, kind: str, cause: Cause, *, is_needed: bool
    ) -> CachedReply | Miss:
        """Answer from the cache or the page's fetcher. With `is_needed`, even media gets its real body."""
        if page is not self._page or self._size > _CACHE_BYTES:
            self._page, self._entries, self._size = page, {}, 0
        key = (request, kind, cause.repeat, cause.cookies, is_needed)
        if answer := self._entries.get(key):
            return answer
        reply = await page.fetcher.fetch(request, cause)
        if isinstance(reply, Miss):
            return reply
        if self._name_charsets and kind == "Document":
            reply = _with_charset(reply)
        answer = _cached_reply(reply, request, kind, with_media=page.with_media or is_needed)
        if page is self._page and reply.capture.status not in TRANSIENT_ERRORS:
            self._entries[key] = answer
            self._size += _ENTRY_OVERHEAD_BYTES + (len(answer.message["body"]) if answer.message else 0)
        return answer


def _with_charset(reply: Reply) -> Reply:
    """The reply, with the encoding that a browser would find named in its Content-Type."""
    headers = reply.capture.headers
    encoding = decode(reply.body.read(LARGEST_BODY) or b"", headers.get("Content-Type")).encoding
    named = headers.replacing("Content-Type", f"{headers.media_type or 'text/html'}; charset={encoding}")
    return Reply(replace(reply.capture, headers=named), reply.body)


def _cached_reply(reply: Reply, request: Request, kind: str, *, with_media: bool) -> CachedReply:
    if not with_media and (message := _placeholder_message(kind, reply)):
        return CachedReply(reply.capture, message)
    if (body := reply.body.read(LARGEST_BODY)) is None:
        return CachedReply(reply.capture, None)
    if is_socket(request.url):
        return CachedReply(reply.capture, _full_message(request, Reply(for_agent(reply.capture), reply.body), body))
    if kind == "EventSource" and reply.capture.truncated:
        body = left_open(body)
    code = body if kind in ("Document", "Script") else b""
    message = _full_message(request, reply, body)
    return CachedReply(reply.capture, message, bool(_TRUST_CHECK.search(code)), b"drawImage" in code)


def _placeholder_message(kind: str, reply: Reply) -> Json | None:
    """A stand-in for media that exploring has no use for; None if the real response is needed."""
    if reply.capture.status != 200:
        return None
    headers = reply.capture.headers.without(*_TRANSPORT_HEADERS)  # The page may need their CORS grants and cookies.
    if kind == "Image" and reply.capture.size > _LARGEST_IMAGE_BYTES:
        return _message(200, headers.replacing("Content-Type", "image/svg+xml"), _BLANK_IMAGE)
    if kind == "Font":
        return _message(200, headers.replacing("Content-Type", "font/woff2"), _BLANK_FONT)
    return _message(204, headers, b"") if kind == "Media" else None


def _full_message(request: Request, reply: Reply, body: bytes) -> Json:
    """The real response, or the range of it that the request asks for."""
    status, headers = reply.capture.status, reply.capture.headers.without(*_TRANSPORT_HEADERS)
    if request.method == "HEAD":
        return _message(status, headers, b"", length=reply.capture.headers.get("Content-Length"))
    wanted = _RANGE.fullmatch(request.headers.get("Range"))
    if status != 200 or not wanted or not any(wanted.groups()) or not body:
        return _message(status, headers, body)
    first, last = wanted.groups()
    start = int(first) if first else max(0, len(body) - int(last))
    part = body[start : int(last) + 1 if first and last else None]
    if not part:
        return _message(416, Headers([("Content-Range", f"bytes */{len(body)}")]), b"")
    return _message(206, headers.replacing("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(body)}"), part)


def _message(status: int, headers: Headers, body: bytes, *, length: str | None = None) -> Json:
    """A response as CDP takes it. `length` overrides the body's Content-Length, and if it is empty, none is sent."""
    fields = [*headers, ("Content-Length", length or str(len(body)))] if length != "" else headers
    return {
        "responseCode": status,
        "responsePhrase": "-",  # Chromium refuses a status that it has no phrase for.
        "responseHeaders": [
            {"name": name, "value": _NOT_TEXT.sub(lambda found: f"%{ord(found[0]) & 0xFF:02X}", value)}
            for name, value in fields
            if _FIELD_NAME.fullmatch(name)
        ],
        "body": b64encode(body).decode(),
    }


_BY_SCRIPT = frozenset({"XHR", "Fetch", "EventSource", "Ping", "Preflight"})
_MOST_RELOADS = 3
"""For one action. A page that reloads itself more often is in a loop."""


@dataclass(slots=True)
class ActionRequests:
    """What one load or action has asked for."""

    actions: tuple[Action, ...] = ()
    """The action, after the one before it, since a request may be harmful for what was confirmed."""
    captures: dict[str, None] = field(default_factory=dict)
    payloads: set[str] = field(default_factory=set)
    opened: list[str] = field(default_factory=list)
    withheld: bool = False
    reloads: int = 0
    replaced_document: bool = False
    """The top frame got the same address again, as by a reload."""


class Interceptor:
    """Answers a browser's paused requests from the page's fetcher, and keeps the browser from leaving the page."""

    def __init__(self, browser: Browser, network: NetworkActivity, page: PageSetup) -> None:
        self._browser = browser
        self._network = network
        self._tasks: set[asyncio.Task[None]] = set()
        self._replies = ReplyCache(name_charsets=not browser.quirks.guesses_charset)
        self.error: BaseException | None = None
        """What a fetcher raised, such as for a full disk. The session raises it in turn."""
        self.received_cookies = False
        self.begin_load(page)
        browser.cdp.listeners["Fetch.requestPaused"] = self._on_paused

    def begin_load(self, page: PageSetup) -> None:
        self._page = page
        self._address = page.url.partition("#")[0]
        self._times_asked: Counter[str] = Counter()
        self._typed: tuple[Action, ...] = ()
        self.requests = ActionRequests()
        self.tiles = TileRequests()
        self.last_dependency: Dependency | None = None
        self.may_navigate = True
        self.page_checks_trust = False
        """Some script of this load can tell real input from a synthetic event."""
        self._page_draws_images = False
        self.cookies_at_load: set[tuple[str, str]] | None = None

    def begin_action(self, action: Action) -> None:
        # Waiting explains no request, so the action that set the timer is kept.
        earlier = [each for each in self.requests.actions if each.event is not Event.WAIT]
        self.requests = ActionRequests((*earlier[-1:], action))
        self.tiles.begin_action()
        if action.event in TYPING and action not in self._typed:
            self._typed += (action,)

    def _on_paused(self, paused: Json) -> None:
        self._network.note_paused(paused)
        task = asyncio.create_task(self._serve(paused, self.requests))
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def _serve(self, paused: Json, requests: ActionRequests) -> None:
        answer = FAILED
        try:
            answer = await self._answer(paused, requests)
        except BrowserGoneError:
            pass  # The step that is under way learns of it by itself.
        except Exception as error:
            self.error = self.error or error
        finally:
            method = "Fetch.failRequest" if "errorReason" in answer else "Fetch.fulfillRequest"
            reply = {"requestId": paused["requestId"], **answer}
            self._browser.cdp.tell(method, reply, to_page=self._browser.quirks.intercepts_on_page)
            self._network.note_answered(paused)

    async def _answer(self, paused: Json, requests: ActionRequests) -> Json:
        request, kind = await self._request(paused), paused["resourceType"]
        if not request.url.startswith(("http://", "https://")):
            return FAILED
        if path_of(request.url) == TURN_PATH:
            return await self._answer_turn(request, requests)
        kind = "EventSource" if _address_from(paused).endswith(STREAM_MARK) else kind
        is_top = kind == "Document" and paused["frameId"] == self._browser.frame
        if is_top and not self._allows_navigation(request, paused, requests):
            requests.opened.append(_address_from(paused))
            return ABORTED
        if not (reply := await self._fetch(request, kind, is_top, requests)):
            return ABORTED if is_top else FAILED
        self.page_checks_trust |= reply.checks_trust
        self._page_draws_images |= reply.draws_images
        if is_top:
            self._address = request.url
        return reply.message or FAILED

    async def _answer_turn(self, posted: Request, requests: ActionRequests) -> Json:
        request = await socket_request(posted, self._browser.cdp)
        reply = request and await self._fetch(request, "Fetch", False, requests)
        return (reply and reply.message) or _message(404, Headers([("Access-Control-Allow-Origin", "*")]), b"")

    async def _fetch(self, request: Request, kind: str, is_top: bool, requests: ActionRequests) -> CachedReply | None:
        cause = self._cause(request, kind, is_top, requests)
        is_needed = kind == "Image" and self._page_draws_images
        reply = await self._replies.fetch(self._page, request, kind, cause, is_needed=is_needed)
        if isinstance(reply, Miss):
            requests.withheld |= reply.fate is Fate.WITHHELD
            self.last_dependency = Dependency(reply.request, reply.cause, 0, "", self.last_dependency)
            return None
        self._note_capture(reply.capture, cause, requests)
        requests.replaced_document |= is_top and cause.repeat > 0
        return reply

    async def _request(self, paused: Json) -> Request:
        request = _request_from(paused)
        if not (self._browser.quirks.cuts_cookies and request.headers.get("Cookie")):
            return request
        jar = await self._browser.cdp.ask("Network.getCookies", {"urls": [request.url]})
        names = {name for name, _ in request.headers.cookies}
        cookies = ((each["name"], each["value"]) for each in jar["cookies"] if each["name"] in names)
        return replace(request, headers=request.headers.with_cookies(cookies))

    def _allows_navigation(self, request: Request, paused: Json, requests: ActionRequests) -> bool:
        """Whether the top frame may go there. A reload or a form's answer is still this page; the rest are links."""
        if self.may_navigate or request.method != "GET" or "redirectedRequestId" in paused:
            return True
        requests.reloads += 1
        return request.url == self._address and requests.reloads <= _MOST_RELOADS

    def _cause(self, request: Request, kind: str, is_top: bool, requests: ActionRequests) -> Cause:
        is_page = is_top or (kind == "Document" and request.method != "GET")
        purpose = Purpose.PAGE if is_page else Purpose.AJAX if kind in _BY_SCRIPT else Purpose.RESOURCE
        key = self._page.fetcher.key(request)
        self._times_asked[key] += 1
        known = self.cookies_at_load
        changed = () if known is None else tuple(pair for pair in request.headers.cookies if pair not in known)
        repeat = self._times_asked[key] - 1
        cause = Cause(purpose, self._page.url, in_browser=True, repeat=repeat, cookies=changed)
        return replace(cause, actions=requests.actions, typed=self._typed)

    def _note_capture(self, capture: Capture, cause: Cause, requests: ActionRequests) -> None:
        requests.captures[capture.key] = None
        self.tiles.note(capture.request.url)
        if cause.purpose is Purpose.AJAX and capture.size:
            requests.payloads.add(capture.digest)
        self.received_cookies |= bool(capture.headers.get("Set-Cookie"))
        cause = replace(cause, cookies=capture.cause.cookies)  # The recorded cookies hold no secret.
        self.last_dependency = Dependency(capture.request, cause, capture.status, capture.digest, self.last_dependency)

    async def harmless_urls(self, opened: Iterable[str]) -> tuple[str, ...]:
        """The URLs that may be followed as links. Suspect ones go to the fetcher now, which judges their action."""
        page, kept = self._page, []
        for url in dict.fromkeys(opened):
            request, cause = (
                Request(url.partition("#")[0]),
                Cause(Purpose.PAGE, page.url, actions=self.requests.actions, typed=self._typed),
            )
            is_suspect = url.startswith("http") and cause.actions and page.harm_reason(request, cause)
            if is_suspect and isinstance(await page.fetcher.fetch(request, cause), Miss):
                self.requests.withheld = True
            else:
                kept.append(url)
        return tuple(kept)

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)
