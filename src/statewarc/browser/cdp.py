"""The Chrome DevTools Protocol over a child process's pipes: NUL-terminated JSON each way."""

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Any, cast

import orjson

from statewarc.model.codec import loads
from statewarc.model.views import CRASHED

Json = dict[str, Any]
_KEPT_ERROR_BYTES = 2000


class BrowserGoneError(Exception):
    """The browser crashed or stopped answering, and must be replaced. The message is a short fixed phrase."""


class CommandError(Exception):
    """The browser refused one command."""


class Connection(asyncio.SubprocessProtocol):
    def __init__(self) -> None:
        self.listeners: dict[str, Callable[[Json], object]] = {}
        """By the name of the event."""
        self.session = ""
        """That of the one page that we drive."""
        self.exited = asyncio.Event()
        self.last_words = b""
        self._ids = count(1)
        self._awaited: dict[int, asyncio.Future[Json]] = {}
        self._unfinished: list[bytes] = []
        self._failure = ""

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.SubprocessTransport, transport)

    def tell(self, method: str, params: Json | None = None, *, to_page: bool = True) -> int:
        """Send a command whose answer does not matter."""
        message: Json = {"id": next(self._ids), "method": method, "params": params or {}}
        if to_page:
            message["sessionId"] = self.session
        if not self._failure:
            pipe = cast(asyncio.WriteTransport, self._transport.get_pipe_transport(0))
            pipe.write(orjson.dumps(message) + b"\0")
        return int(message["id"])

    def ask(self, method: str, params: Json | None = None, *, to_page: bool = True) -> asyncio.Future[Json]:
        if self._failure:
            raise BrowserGoneError(self._failure)
        answer = self._awaited[self.tell(method, params, to_page=to_page)] = asyncio.get_running_loop().create_future()
        return answer

    def fail(self, reason: str) -> None:
        """Give up on the browser: every command, sent or to come, raises."""
        self._failure = self._failure or reason
        for answer in self._awaited.values():
            if not answer.done():
                answer.set_exception(BrowserGoneError(self._failure))
        self._awaited.clear()

    @property
    def failed(self) -> bool:
        return bool(self._failure)

    def pipe_data_received(self, fd: int, data: bytes | str) -> None:
        data = cast(bytes, data)
        if fd == 2:
            self.last_words = (self.last_words + data)[-_KEPT_ERROR_BYTES:]
            return
        *whole, rest = data.split(b"\0")
        for end in whole:
            message, self._unfinished = b"".join([*self._unfinished, end]), []
            self._dispatch(message)
        self._unfinished.append(rest)

    def _dispatch(self, data: bytes) -> None:
        message = loads(data)
        if "method" in message:
            if listener := self.listeners.get(message["method"]):
                listener(message["params"])
        elif (answer := self._awaited.pop(message["id"], None)) and not answer.done():
            if "error" in message:
                answer.set_exception(CommandError(message["error"]["message"]))
            else:
                answer.set_result(message["result"])

    def pipe_connection_lost(self, fd: int, exc: Exception | None) -> None:
        if fd != 2:
            self.fail(CRASHED)

    def process_exited(self) -> None:
        self.fail(CRASHED)
        self.exited.set()
