"""One HTTP exchange on the wire, with nothing added, followed or decoded."""

import asyncio
import ssl
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cached_property, partial

import aiohttp
from aiohttp.abc import AbstractResolver
from aiohttp.client_proto import ResponseHandler
from aiohttp.http import HttpProcessingError
from yarl import URL

from statewarc.gateway.failures import Interrupted, NoAnswer, explain
from statewarc.model.errors import InputError
from statewarc.model.http import Request
from statewarc.model.settings import Manners
from statewarc.warc.fields import decode_headers
from statewarc.warc.payloads import Spool

LONGEST_HEADER = 2**16
MOST_HEADERS = 512
STREAM_QUIET = 1.0
"""Seconds of silence after which an endless stream has said what it has to say for now."""
STREAM_TIME = 5.0
STREAM_SIZE = 2**24

_STREAMS = ("text/event-stream", "multipart/x-mixed-replace")
_ERRORS = (aiohttp.ClientError, HttpProcessingError, OSError)


def parse_proxy(text: str | None) -> URL | None:
    if not text:
        return None
    try:
        proxy = URL(text if "://" in text else f"http://{text}")
        if proxy.scheme in ("http", "https") and proxy.host and proxy.port:
            return proxy
    except ValueError:
        pass
    # The text is not repeated, since it may hold a password.
    raise InputError("the proxy is not an http(s) URL; write it as http://HOST:PORT or http://USER:PASSWORD@HOST:PORT")


class Incoming:
    """A response whose head has arrived."""

    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self._content = response.content
        self.status = response.status
        version = "1.0" if response.version == aiohttp.HttpVersion10 else "1.1"
        self.status_line = f"HTTP/{version} {self.status} {response.reason or ''}".encode(errors="surrogateescape")
        # The body is stored without chunk framing, so that all tools agree on its digest.
        self.raw_headers = [field for field in response.raw_headers if field[0].lower() != b"transfer-encoding"]
        self.headers = decode_headers(self.raw_headers)
        self.is_stream = self.headers.media_type in _STREAMS

    async def receive(self, spool: Spool, max_size: int, deadline: float) -> str:
        """Add the body to the spool. Returns the WARC-Truncated reason, if it was cut."""
        # A small body comes with its head, and a timer would cost more than reading it.
        if self._content.is_eof() and not self._content.exception():
            return _fill(spool, self._content.read_nowait(), min(max_size, STREAM_SIZE) if self.is_stream else max_size)
        clock = asyncio.get_running_loop().time
        if self.is_stream:
            max_size, deadline = min(max_size, STREAM_SIZE), min(deadline, clock() + STREAM_TIME)
        try:
            async with asyncio.timeout_at(deadline) as timeout:
                while True:
                    if self.is_stream:
                        timeout.reschedule(min(deadline, clock() + STREAM_QUIET))
                    if not (chunk := await self._content.readany()):
                        return ""
                    if cut := _fill(spool, chunk, max_size):
                        return cut
        except _ERRORS as error:
            # aiohttp reports a broken connection ahead of the bytes that came before it, and has no public way to them.
            _fill(spool, b"".join(self._content._buffer), max_size)
            return "time" if isinstance(error, TimeoutError) else "disconnect"


def _fill(spool: Spool, data: bytes, max_size: int) -> str:
    room = max_size - spool.size
    spool.add(data[:room])
    return "length" if len(data) > room else ""


class _Protocol(ResponseHandler):
    """aiohttp's, mended for three ways in which servers end a body badly."""

    def data_received(self, data: bytes) -> None:
        # Parsed together with the head, bytes beyond a Content-Length that is too small would discard the response.
        if data.startswith(b"HTTP/1.") and 4 < (end := data.find(b"\r\n\r\n") + 4) < len(data):
            super().data_received(data[:end])
            data = data[end:]
        super().data_received(data)
        # After a garbled chunk, the body's reader would wait for ever.
        if isinstance(self.exception(), HttpProcessingError):
            self._break_off()

    def connection_lost(self, exc: BaseException | None) -> None:
        # A body of no stated length would pass for whole after a reset.
        if isinstance(exc, ConnectionResetError):
            self._break_off()
        super().connection_lost(exc)

    def _break_off(self) -> None:
        if self._payload is not None and not self._payload.is_eof():
            self._payload.set_exception(aiohttp.ClientPayloadError())


class _Connector(aiohttp.TCPConnector):
    def __init__(self, resolver: AbstractResolver, reuse: bool) -> None:
        super().__init__(limit=0, resolver=resolver, use_dns_cache=False, force_close=not reuse)
        protocol: type[ResponseHandler] = _Protocol
        self._factory = partial(protocol, loop=asyncio.get_running_loop())


class Client:
    def __init__(self, manners: Manners, resolver: AbstractResolver, proxy: URL | None) -> None:
        self._manners = manners
        self._resolver = resolver
        self._proxy = proxy
        self._sessions: dict[bool, aiohttp.ClientSession] = {}

    @asynccontextmanager
    async def send(self, request: Request) -> AsyncIterator[Incoming]:
        """Raises NoAnswer if no response begins."""
        try:
            # Each byte of a head that drips in would start the silence anew.
            async with asyncio.timeout(3 * self._manners.timeout):
                response = await self._session(once=request.method != "GET").request(
                    request.method,
                    _exactly(request.url),
                    headers=request.headers,
                    data=request.body or None,
                    allow_redirects=False,
                    proxy=self._proxy,
                    ssl=self._tls if request.url.startswith("https") or self._proxy else True,
                )
        except (*_ERRORS, ValueError) as error:
            raise explain(error) from error
        try:
            if self._proxy and response.status == 407:
                raise NoAnswer("proxy refused", "status 407")
            if response.status < 200:
                raise NoAnswer("malformed response", f"status {response.status}")
            yield Incoming(response)
        finally:
            response.release()

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()

    @cached_property
    def _tls(self) -> ssl.SSLContext | bool:
        return False if self._manners.insecure else ssl.create_default_context()

    def _session(self, once: bool) -> aiohttp.ClientSession:
        """What may be sent only once gets a new connection, since a kept one may have just been closed."""
        if once not in self._sessions:
            silence = self._manners.timeout
            self._sessions[once] = aiohttp.ClientSession(
                connector=_Connector(self._resolver, reuse=not once),
                timeout=aiohttp.ClientTimeout(sock_connect=silence, sock_read=silence),
                cookie_jar=aiohttp.DummyCookieJar(),
                middlewares=[_never_again] if once else [],
                skip_auto_headers=["Content-Type"] if once else None,
                auto_decompress=False,
                max_line_size=LONGEST_HEADER,
                max_field_size=LONGEST_HEADER,
                max_headers=MOST_HEADERS,
            )
        return self._sessions[once]


async def _never_again(request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType) -> aiohttp.ClientResponse:
    """Hide a lost connection from aiohttp, which would repeat a PUT or a DELETE by itself."""
    try:
        return await send(request)
    except aiohttp.ClientConnectorError:
        raise
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise Interrupted("connection lost") from error


def _exactly(text: str) -> URL:
    url = URL(text, encoded=True)
    if text.endswith("?") and not url.raw_query_string:
        return url.with_path(url.raw_path + "?", encoded=True)
    return url
