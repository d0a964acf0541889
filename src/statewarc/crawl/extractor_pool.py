"""Extracts links and text in helper processes, since one Python process can use only one core.

This is not a ProcessPoolExecutor, whose workers stay behind when their parent is killed. Spawning those would also
import the caller's main script again, which breaks a script that has no `__main__` guard.
"""

import asyncio
import socket
import subprocess
import sys
from collections import deque
from time import perf_counter
from typing import cast

from statewarc.crawl.extractor_process import SIZE_BYTES, content_from, framed
from statewarc.extract import ALL_MEDIA, Extracted, MediaLimits, is_pdf, read_content
from statewarc.model.captures import Reply
from statewarc.model.links import Role
from statewarc.model.machine import cores
from statewarc.rules.served import ExtractInput, content_of, extract_input_of

SECONDS_IN_PROCESS = 0.05
"""How long to extract in the crawl's own process first, so that a small crawl starts no other."""
_SECONDS_BEFORE_RESTART = 10
"""The same, after a process has been killed or has failed to start."""
_MAX_PROCESSES = 4
"""One crawl keeps no more than this busy."""
_BUSY_BYTES = 2**17
"""Once every process has this much waiting, another is worth starting."""


class _ExtractorProcess(asyncio.Protocol):
    """One helper process, which answers in the order asked. It ends when its socket closes, as when we are killed."""

    def __init__(self) -> None:
        self.is_ready = self.is_gone = False
        self.backlog_bytes = 0
        self._pending: deque[tuple[asyncio.Future[Extracted | None], int]] = deque()
        self._unsent: list[bytes] = []
        self._received = bytearray()
        self._transport: asyncio.Transport | None = None
        ours, theirs = socket.socketpair()
        command, descriptor = [sys.executable, "-P", "-m", "statewarc.crawl.extractor_process"], theirs.fileno()
        with ours, theirs:  # In a session of its own, it gets no Ctrl-C.
            self._process = subprocess.Popen(
                command, stdin=descriptor, stdout=descriptor, stderr=subprocess.DEVNULL, start_new_session=True
            )
            self._connecting = asyncio.create_task(self._connect(ours.dup()))

    async def _connect(self, ours: socket.socket) -> None:
        await asyncio.get_running_loop().create_unix_connection(lambda: self, sock=ours)

    def read(self, source: ExtractInput) -> asyncio.Future[Extracted | None]:
        """Send a body to the process. The result is None if the process ends before it answers."""
        loop = asyncio.get_running_loop()
        if not self._unsent:  # Waking the process costs more than a small page does, so it is done once for each turn.
            loop.call_soon(self._send)
        self._unsent.append(framed((source.url, source.content_type, source.data, source.role.value, *source.limits)))
        answer: asyncio.Future[Extracted | None] = loop.create_future()
        self._pending.append((answer, len(source.data)))
        self.backlog_bytes += len(source.data)
        return answer

    def _send(self) -> None:
        if self._transport and not self._transport.is_closing():
            self._transport.writelines(self._unsent)
        self._unsent = []

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self._transport = cast(asyncio.Transport, transport)

    def data_received(self, data: bytes) -> None:
        received = self._received
        received += data
        while len(received) >= (end := SIZE_BYTES + int.from_bytes(received[:SIZE_BYTES])):
            if self.is_ready:
                self._answer(content_from(received[SIZE_BYTES:end]))
            self.is_ready = True
            del received[:end]

    def connection_lost(self, exc: Exception | None) -> None:
        self.is_gone = True
        while self._pending:
            self._answer(None)

    def _answer(self, content: Extracted | None) -> None:
        answer, size = self._pending.popleft()
        self.backlog_bytes -= size
        if not answer.cancelled():
            answer.set_result(content)

    def close(self) -> None:
        self._connecting.cancel()
        if self._transport:
            self._transport.abort()
        self._process.kill()
        self._process.wait()


class ExtractorPool:
    """Starts helper processes as the load grows, and extracts in this process whenever none is ready."""

    def __init__(self, limits: MediaLimits = ALL_MEDIA) -> None:
        self._limits = limits
        self._seconds_left = SECONDS_IN_PROCESS if cores() > 1 else float("inf")
        self._max_processes = min(cores(), _MAX_PROCESSES)
        self._processes: list[_ExtractorProcess] = []
        self._pdf_turns = asyncio.Semaphore(self._max_processes)

    async def content_of(self, reply: Reply, role: Role) -> Extracted:
        if is_pdf(reply.capture.headers.get("Content-Type"), reply.capture.request.url):
            async with self._pdf_turns:  # Each PDF has a process of its own, for which a thread waits.
                return await asyncio.to_thread(content_of, reply, role)
        if isinstance(source := extract_input_of(reply, role, self._limits), Extracted):
            return source
        if (process := self._least_busy()) and (content := await process.read(source)):
            return content
        began = perf_counter()
        content = read_content(*source)
        self._seconds_left -= perf_counter() - began
        return content

    def _least_busy(self) -> _ExtractorProcess | None:
        """The ready process with the least waiting, if any. Starts another if all are busy."""
        for lost in [process for process in self._processes if process.is_gone]:
            self._processes.remove(lost)
            lost.close()
            self._seconds_left = _SECONDS_BEFORE_RESTART
        has_room = self._seconds_left <= 0 and len(self._processes) < self._max_processes
        if has_room and all(process.backlog_bytes > _BUSY_BYTES for process in self._processes):
            try:
                self._processes.append(_ExtractorProcess())
            except OSError:
                self._seconds_left = _SECONDS_BEFORE_RESTART
        ready = [process for process in self._processes if process.is_ready]
        return min(ready, key=lambda process: process.backlog_bytes, default=None)

    def close(self) -> None:
        while self._processes:
            self._processes.pop().close()
