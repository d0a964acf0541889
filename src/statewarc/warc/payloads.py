"""Payloads on their way into a record and out of one: spooling, digests and content codings."""

import hashlib
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import IO, cast

from isal import isal_zlib

from statewarc.model.errors import StatewarcError
from statewarc.model.frozen import frozen
from statewarc.model.http import Headers

CHUNK = 2**18
IN_MEMORY = 2**21
"""Bytes of a payload beyond which it waits on disk."""

InflateError = cast(type[Exception], isal_zlib.error)  # its stubs call it an instance

_GZIP_MAGIC = b"\x1f\x8b"
_BASE32 = "ABCDEFGHIJKLMNOPQRSTUVWXYZ234567"
_TEN_BITS = [first + second for first in _BASE32 for second in _BASE32]
_SHIFTS = tuple(range(150, -1, -10))


def digest_of(chunks: Iterable[bytes]) -> str:
    sha1 = hashlib.sha1(usedforsecurity=False)
    for chunk in chunks:
        sha1.update(chunk)
    return _labelled(sha1.digest())


def _labelled(sha1: bytes) -> str:
    """SHA-1 in base 32 is what other crawlers' archives and indexes hold, so ours can refer to theirs."""
    bits = int.from_bytes(sha1)  # `b32encode` takes longer than hashing a small page does.
    return "sha1:" + "".join([_TEN_BITS[bits >> shift & 1023] for shift in _SHIFTS])


def cannot_write(folder: Path, error: OSError) -> StatewarcError:
    return StatewarcError(
        f"cannot write to {folder}: {error.strerror or error}; put that right, then run the same command to resume"
    )


class Spool:
    """A payload as it arrives. A large one waits in a nameless file in the folder, since /tmp may be memory."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._pieces: list[bytes] = []
        self._file: IO[bytes] | None = None
        self._sha1 = hashlib.sha1(usedforsecurity=False)
        self._digest = ""
        self.size = 0

    @property
    def digest(self) -> str:
        self._digest = self._digest or _labelled(self._sha1.digest())
        return self._digest

    @property
    def in_memory(self) -> bool:
        return self._file is None

    def add(self, data: bytes) -> None:
        self._sha1.update(data)
        self._digest = ""
        self.size += len(data)
        self._pieces.append(data)
        if self.size > IN_MEMORY:
            try:
                self._spill()
            except OSError as error:
                raise cannot_write(self._folder, error) from error

    def _spill(self) -> None:
        if self._file is None:
            self._folder.mkdir(parents=True, exist_ok=True)
            self._file = tempfile.TemporaryFile(dir=self._folder, buffering=0)  # noqa: SIM115
        write_all(self._file, b"".join(self._pieces))
        self._pieces = []

    def start(self, size: int) -> bytes:
        """The first bytes."""
        found = b""
        for chunk in self:
            found += chunk[:size]
            if len(found) >= size:
                break
        return found[:size]

    def __iter__(self) -> Iterator[bytes]:
        if self._file is None:
            return iter(self._pieces)
        self._file.seek(0)
        return iter(partial(self._file.read, CHUNK), b"")

    def close(self) -> None:
        if self._file:
            self._file.close()


def write_all(file: IO[bytes], data: bytes) -> None:
    """An unbuffered file takes what fits, and fails only on the next write."""
    rest = memoryview(data)
    while rest:
        rest = rest[file.write(rest) :]


@frozen
class MemoryBody:
    """A Body that need not be read back from disk."""

    payload: bytes
    headers: Headers

    def read(self, limit: int) -> bytes | None:
        return decode([self.payload], self.headers, limit)


def codings_of(headers: Headers) -> list[str]:
    """Those applied, in order. As browsers do, it passes over labels that name no coding, such as `utf-8`."""
    labels = (label.strip().lower() for value in headers.get_all("Content-Encoding") for label in value.split(","))
    return [label for label in labels if label in ("gzip", "x-gzip", "deflate", "br", "zstd", "compress")]


def decode(payload: Iterable[bytes], headers: Headers, limit: int) -> bytes | None:
    """The content, or None if it exceeds the limit or is garbled. Of a payload that was cut, as much as there is."""
    codings = codings_of(headers)
    # Coding can add a little to content that does not compress.
    roomy = limit + limit // 100 + 1024
    data = _joined(payload, roomy if codings else limit)
    for coding in reversed(codings):
        if data:
            data = _undo(coding, data, roomy)
    return data if data is None or len(data) <= limit else None


def _joined(chunks: Iterable[bytes], limit: int) -> bytes | None:
    kept = []
    for chunk in chunks:
        limit -= len(chunk)
        if limit < 0:
            return None
        kept.append(chunk)
    return b"".join(kept)


def _undo(coding: str, data: bytes, limit: int) -> bytes | None:
    try:
        if coding.endswith("gzip"):
            return _joined(_gzip_members(data, limit), limit)
        if coding == "deflate":
            wrapped = data[0] & 0x0F == 8 and int.from_bytes(data[:2]) % 31 == 0
            return _joined([zlib.decompressobj(15 if wrapped else -15).decompress(data, limit + 1)], limit)
    except (InflateError, zlib.error):
        pass
    return None


def _gzip_members(data: bytes, limit: int) -> Iterator[bytes]:
    if not data.startswith(_GZIP_MAGIC):
        raise zlib.error("not gzip")
    view, position = memoryview(data), 0
    while data.startswith(_GZIP_MAGIC, position):
        member = isal_zlib.decompressobj(31)
        # In small steps, or a body of many tiny members would be copied once for each.
        while not member.eof and position < len(data):
            step = view[position : position + 2**14]
            yield member.decompress(step, limit + 1)
            position += len(step) - len(member.unused_data)
