"""Requests as the browser reports them, and captures as it wants them back."""

import re
from base64 import b64decode, b64encode

from statewarc.browser.cdp import Json
from statewarc.model.captures import Reply
from statewarc.model.http import Headers, Request

LARGEST_BODY = 48 * 2**20
"""Chromium takes no message over 100 MiB, and base64 adds a third."""
_LARGEST_IMAGE = 2**16
_BLANK_IMAGE = b'<svg xmlns="http://www.w3.org/2000/svg" width="400" height="300"/>'
_OF_THE_CONNECTION = ("Content-Encoding", "Content-Length", "Transfer-Encoding", "Connection", "Alt-Svc")
_RANGE = re.compile(r"bytes=(\d*)-(\d*)")
_FIELD_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_NOT_TEXT = re.compile("[\0\r\n\ud800-\udfff]")
"""Control characters, and the bytes of a header that were not UTF-8."""

NO_CONTENT: Json = {"responseCode": 204, "responseHeaders": [], "body": ""}
"""A browser that gets this for a navigation stays where it is."""


def request_from(paused: Json) -> Request:
    sent = paused["request"]
    body = b"".join(b64decode(entry.get("bytes", "")) for entry in sent.get("postDataEntries", ()))
    return Request(sent["url"], sent["method"], Headers(sent["headers"].items()), body)


def light_answer(kind: str, reply: Reply) -> Json | None:
    """What will do in place of media that exploring has no use for; None if the real thing is needed."""
    if reply.capture.status != 200:
        return None
    if kind == "Image" and reply.capture.size > _LARGEST_IMAGE:
        return _answer(200, Headers([("Content-Type", "image/svg+xml")]), _BLANK_IMAGE)
    return NO_CONTENT if kind in ("Font", "Media") else None


def full_answer(request: Request, reply: Reply, body: bytes) -> Json:
    status, headers = reply.capture.status, reply.capture.headers.without(*_OF_THE_CONNECTION)
    wanted = _RANGE.fullmatch(request.headers.get("Range"))
    if status != 200 or not wanted or not any(wanted.groups()) or not body:
        return _answer(status, headers, body)
    first, last = wanted.groups()
    start = int(first) if first else max(0, len(body) - int(last))
    part = body[start : int(last) + 1 if first and last else None]
    if not part:
        return _answer(416, Headers([("Content-Range", f"bytes */{len(body)}")]), b"")
    return _answer(206, headers.replacing("Content-Range", f"bytes {start}-{start + len(part) - 1}/{len(body)}"), part)


def _answer(status: int, headers: Headers, body: bytes) -> Json:
    fields = [*headers, ("Content-Length", str(len(body)))]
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
