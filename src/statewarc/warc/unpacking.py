"""The content of another tool's file, whether it is plain, gzipped whole, or gzipped record by record."""

import io
from collections.abc import Generator, Iterator
from functools import partial
from typing import IO, Any

from isal import igzip_lib

from statewarc.warc.payloads import CHUNK, InflateError

_MEMBER_START = b"\x1f\x8b\x08"
_STEP = 2**14


class Broken(Exception):
    """The bytes here are not what the format says. Reading can go on after them."""


def unpacked(file: IO[bytes]) -> io.BufferedReader:
    """Raises Broken once for each damaged stretch, and then goes on with the next gzip member."""
    is_packed = file.read(len(_MEMBER_START)) == _MEMBER_START
    file.seek(0)
    return io.BufferedReader(_Pieces(_members(file) if is_packed else iter(partial(file.read, CHUNK), b"")))


class _Pieces(io.RawIOBase):
    def __init__(self, pieces: Iterator[bytes | Broken]) -> None:
        self._pieces = filter(None, pieces)
        self._rest = memoryview(b"")

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        if not self._rest:
            piece = next(self._pieces, b"")
            if isinstance(piece, Broken):
                raise piece
            self._rest = memoryview(piece)
        taken, self._rest = self._rest[: len(buffer)], self._rest[len(buffer) :]
        buffer[: len(taken)] = taken
        return len(taken)


def _members(file: IO[bytes]) -> Iterator[bytes | Broken]:
    rest = b""
    while packed := rest or file.read(_STEP):
        start, rest = file.tell() - len(packed), b""
        try:
            rest = yield from _member(file, packed)
        except (InflateError, EOFError) as error:
            if packed.strip(b"\0"):  # tape and block devices pad files
                yield Broken(f"{'cut-off' if isinstance(error, EOFError) else 'broken'} gzip data at byte {start}")
            _seek_member(file, start + 1)


def _member(file: IO[bytes], packed: bytes) -> Generator[bytes, None, bytes]:
    """Returns what was read beyond the member.

    Its end is held back until the checksum has passed, so that a damaged record never reads as whole.
    """
    gzip, held = igzip_lib.IgzipDecompressor(flag=igzip_lib.DECOMP_GZIP), b""
    while True:
        held += gzip.decompress(packed, CHUNK)
        if gzip.eof:
            yield held
            return gzip.unused_data
        yield held[:-_STEP]
        held = held[-_STEP:]
        packed = file.read(_STEP) if gzip.needs_input else b""
        if gzip.needs_input and not packed:
            yield held
            raise EOFError


def _seek_member(file: IO[bytes], position: int) -> None:
    while True:
        file.seek(position)
        window = file.read(CHUNK)
        if (found := window.find(_MEMBER_START)) >= 0:
            file.seek(position + found)
            return
        if len(window) < CHUNK:
            return
        position += CHUNK - len(_MEMBER_START)
