"""Reading large bodies for links and text in processes of their own, since one Python process has only one core."""

import asyncio
import pickle
import socket
import subprocess
import sys
from contextlib import suppress
from time import process_time

from statewarc.crawl.reader import SIZE_BYTES, framed
from statewarc.model.captures import Reply
from statewarc.model.links import Role
from statewarc.model.machine import cores
from statewarc.rules.content import Content, read_content
from statewarc.rules.served import Material, material_of

LARGE = 2**13
"""Bytes. Less is read here sooner than it is sent away."""
SECONDS_ALONE = 0.1
"""Of reading large bodies here first, so that a small crawl starts no process."""
_SECONDS_AFTER_A_LOSS = 10
_MOST_READERS = 4
"""One crawl keeps no more than this busy."""
_GONE = (OSError, EOFError)


class _Reader:
    """It ends when its socket closes, and so cannot outlive the crawl."""

    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        self._socket.setblocking(False)
        command = [sys.executable, "-P", "-m", "statewarc.crawl.reader"]
        with theirs:  # In a session of its own, Ctrl-C passes it by.
            self._process = subprocess.Popen(
                command,
                stdin=theirs.fileno(),
                stdout=theirs.fileno(),
                stderr=subprocess.DEVNULL,
                start_new_session=True,
            )

    async def read(self, material: Material) -> Content:
        await asyncio.get_running_loop().sock_sendall(self._socket, framed(tuple(material)))
        content: Content = pickle.loads(await self._receive(int.from_bytes(await self._receive(SIZE_BYTES))))
        return content

    async def _receive(self, size: int) -> bytearray:
        data = bytearray()
        while len(data) < size:
            if not (chunk := await asyncio.get_running_loop().sock_recv(self._socket, size - len(data))):
                raise EOFError
            data += chunk
        return data

    def close(self) -> None:
        self._process.kill()
        self._process.wait()
        self._socket.close()


class Readers:
    def __init__(self) -> None:
        self._seconds_left = SECONDS_ALONE if cores() > 1 else float("inf")
        self._seats = asyncio.Semaphore(min(cores(), _MOST_READERS))
        self._idle: list[_Reader] = []

    async def content_of(self, reply: Reply, role: Role) -> Content:
        if isinstance(material := material_of(reply, role), Content):
            return material
        if len(material.data) < LARGE:
            return read_content(*material)
        if self._seconds_left <= 0:
            with suppress(*_GONE):
                return await self._read_apart(material)
            self._seconds_left = _SECONDS_AFTER_A_LOSS  # It was killed, or cannot start on this machine.
        began = process_time()
        content = read_content(*material)
        self._seconds_left -= process_time() - began
        return content

    async def _read_apart(self, material: Material) -> Content:
        async with self._seats:
            reader = self._idle.pop() if self._idle else _Reader()
            try:
                content = await reader.read(material)
            except BaseException:
                reader.close()
                raise
            self._idle.append(reader)
            return content

    def close(self) -> None:
        while self._idle:
            self._idle.pop().close()
