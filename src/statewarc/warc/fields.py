"""Formats and parses `Name: value` lines, the syntax that WARC headers, `warc-fields` blocks and HTTP heads share."""

import re
from base64 import b64decode, b64encode
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import lru_cache
from time import time_ns
from urllib.parse import quote

from statewarc.model.http import TOKEN, Headers
from statewarc.model.sockets import is_socket

Fields = Iterable[tuple[str, str]]

WARC_FIELDS = "application/warc-fields"

_NAME = re.compile(TOKEN)
_CONTROL = re.compile(r"[\x00-\x1f\x7f\ud800-\udfff]")
_LINE_END = re.compile(rb"[\r\n]")
_NOT_IN_URI = re.compile(r"[^!-;=?-~]+")
_WORD_START, _WORD_END = "=?utf-8?b?", "?="


def format_fields(fields: Fields) -> bytes:
    """One line for each field. Values are encoded where needed, so that none can forge a field or a record."""
    return "".join([f"{_checked(name)}: {encode_value(value)}\r\n" for name, value in fields]).encode()


def parse_fields(text: bytes) -> list[tuple[str, str]]:
    pairs = (line.decode().partition(":") for line in text.split(b"\r\n") if line)
    return [(name, _decode_value(value.strip(" "))) for name, _, value in pairs]


@lru_cache
def _checked(name: str) -> str:
    if not _NAME.fullmatch(name):
        raise ValueError(f"{name!r} cannot name a field")
    return name


def encode_value(value: str) -> str:
    """The value itself if it is safe on one line, or else an RFC 2047 encoded word, which WARC allows."""
    has_control = not value.isprintable() and _CONTROL.search(value)
    if has_control or value.startswith((" ", _WORD_START)) or value.endswith(" "):
        return _WORD_START + b64encode(value.encode(errors="surrogatepass")).decode() + _WORD_END
    return value


def _decode_value(value: str) -> str:
    if value.startswith(_WORD_START):
        return b64decode(value[len(_WORD_START) : -len(_WORD_END)]).decode(errors="surrogatepass")
    return value


@lru_cache(maxsize=4)
def format_uri(url: str) -> str:
    return _NOT_IN_URI.sub(lambda found: quote(found[0], errors="surrogatepass"), url)


def digest_field(url: str) -> str:
    """The field for the payload's digest in a response record.

    warcio looks for no HTTP head under a `ws:` URL, and so would find a WARC-Payload-Digest wrong there.
    """
    return "Statewarc-Payload-Digest" if is_socket(url) else "WARC-Payload-Digest"


def payload_digest_in(fields: Headers) -> str:
    """The payload's digest, from the fields of a response or a revisit record."""
    return fields.get("WARC-Payload-Digest") or fields.get(digest_field(fields.get("WARC-Target-URI")))


@lru_cache(maxsize=16)  # A capture's time stands in each of its records, and in the log.
def format_date(time: datetime) -> str:
    """A WARC date to the millisecond, which is the finest that replay indexes hold."""
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


def now() -> datetime:
    """The current time, cut to the millisecond so that it reads back from a record unchanged."""
    return datetime.fromtimestamp(time_ns() // 10**6 / 1000, UTC)


def format_head(first_line: bytes, headers: Iterable[tuple[bytes, bytes]]) -> bytes:
    """An HTTP message up to its body. Bytes are kept as they are, but for line ends inside a line."""
    lines = [first_line, *map(b": ".join, headers)]
    if _LINE_END.search(b"".join(lines)):
        lines = [_LINE_END.sub(b" ", line) for line in lines]
    return b"\r\n".join([*lines, b"", b""])


def parse_head(head: bytes) -> tuple[str, Headers]:
    """The first line and the headers of an HTTP message's head."""
    first_line, *lines = head.split(b"\n")
    pairs = (line.partition(b":") for line in lines if line.strip())
    return _text(first_line), decode_headers((name, value) for name, _, value in pairs)


def decode_headers(raw: Iterable[tuple[bytes, bytes]]) -> Headers:
    return Headers([(_text(name), _text(value) if value.isascii() else _value(name, value)) for name, value in raw])


def encode_header(text: str) -> bytes:
    """The bytes to send for a header, or for a whole head. A cookie gets back those that it came with."""
    try:
        return text.encode(errors="surrogateescape")
    except UnicodeEncodeError:
        return text.encode(errors="replace")


def _value(name: bytes, raw: bytes) -> str:
    """A value that is not ASCII. What goes back to the server keeps its bytes, whichever encoding they are in."""
    match name.strip().lower():
        case b"location":
            return quote(raw.strip(), safe=bytes(range(128)))
        case b"cookie" | b"set-cookie":
            return raw.strip().decode(errors="surrogateescape")
    return _text(raw)


def _text(raw: bytes) -> str:
    raw = raw.strip()
    try:
        return raw.decode()
    except UnicodeDecodeError:
        return raw.decode("latin-1")
