"""Generated sites of any size, and a server light enough not to be what is measured.

`python -m bench.sites KIND SIZE` prints the start URLs on one line and serves until it is ended.
"""

import asyncio
import json
import random
import re
import sys
from collections.abc import Callable
from email.utils import formatdate
from functools import partial
from hashlib import shake_128
from typing import Protocol
from zlib import crc32

import uvloop

HOSTS = 200
LATENCY = 0.1

Response = bytes | list[bytes]
"""A whole response, which may be in blocks."""

_FAN_OUT = 10
_SEGMENT_BYTES = 100_000
_IF_NONE_MATCH = re.compile(rb'\r\nif-none-match: *("[^"]*")', re.IGNORECASE)
_PAGE_PATH = re.compile(rb"/(?:pages/([1-9]\d*)\.html)?")
_SYLLABLES = [consonant + vowel for consonant in "bdfghklmnprstvwz" for vowel in "aeiou"]
_RNG = random.Random(1)
WORDS = ["".join(_RNG.choices(_SYLLABLES, k=_RNG.randint(1, 4))) for _ in range(20_000)]
_TREE = """<!doctype html><meta charset="utf-8"><title>Tree</title><link rel="icon" href="data:,"><h1>Tree</h1>
<main></main><script>
async function show(number) {
  const node = await (await fetch("/node/" + number)).json(), main = document.querySelector("main");
  main.innerHTML = "<p></p>";
  main.firstChild.textContent = node.text;
  for (const [child, label] of node.children) {
    const button = main.appendChild(document.createElement("button"));
    button.textContent = label;
    button.onclick = () => show(child);
  }
}
show(0);
</script>"""
_CHOOSER = """<!doctype html><meta charset="utf-8"><title>Chooser</title><link rel="icon" href="data:,">
{controls}<main></main><script>
const chosen = {{row: 0, column: 0}};
const read = async (name) => (await (await fetch("/node/" + name)).json()).text;
async function choose(axis, number) {{
  chosen[axis] = number;
  document.querySelector("main").textContent = await read(chosen.row + "-" + chosen.column);
}}
async function toggle(panel, number) {{
  panel.textContent = panel.textContent ? "" : await read(number);
}}
choose("row", 0);
</script>"""


class Site(Protocol):
    """The response for each path. Most sites are dictionaries."""

    def get(self, path: bytes, default: Response, /) -> Response: ...


def _head(kind: str, length: int, status: str = "200 OK", more: str = "") -> bytes:
    head = f"HTTP/1.1 {status}\r\nServer: bench\r\nDate: {formatdate(0, usegmt=True)}\r\nContent-Type: {kind}\r\n"
    return f"{head}{more}Content-Length: {length}\r\n\r\n".encode()


def _response(body: str, kind: str = "text/html; charset=utf-8", status: str = "200 OK") -> bytes:
    return _head(kind, len(body), status) + body.encode()


def _tagged(body: str, kind: str = "text/html; charset=utf-8") -> bytes:
    """A response with an ETag."""
    return _head(kind, len(body), more=f'ETag: "{crc32(body.encode()):08x}"\r\n') + body.encode()


def _unless_held(request: bytes, response: Response) -> Response:
    """The response, or a 304 if the request names its ETag."""
    if b'"' in request and (asked := _IF_NONE_MATCH.search(request)) and isinstance(response, bytes):
        head = response.partition(b"\r\n\r\n")[0]
        if b"\r\nETag: %s\r\n" % asked[1] in head:
            kept = [line for line in head.split(b"\r\n")[1:] if not line.startswith(b"Content-")]
            return b"\r\n".join([b"HTTP/1.1 304 Not Modified", *kept, b"", b""])
    return response


_NOT_FOUND = _response("not found", "text/plain", "404 Not Found")


def _prose(words: int) -> str:
    return " ".join(_RNG.choices(WORDS, k=words))


def _children(number: int, size: int) -> range:
    return range(number * _FAN_OUT + 1, min((number + 1) * _FAN_OUT + 1, size))


class _PageTree:
    """Makes each page when it is asked for, so that a million take no memory. The words come from a hash."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._salt = _RNG.randbytes(8)  # Each host has words of its own.
        self._menu = "".join(map(self._link, range(min(5, size))))

    def _words(self, number: int, count: int) -> list[str]:
        digest = shake_128(b"%s%d" % (self._salt, number)).digest(2 * count)
        return [WORDS[index % len(WORDS)] for index in memoryview(digest).cast("H")]

    def _link(self, number: int) -> str:
        path = f"/pages/{number}.html" if number else "/"
        return f'<li><a href="{path}">{" ".join(self._words(number, 3))}</a></li>'

    def get(self, path: bytes, default: Response) -> Response:
        if path == b"/style.css":
            return _response("body { margin: 2em }", "text/css")
        if not (match := _PAGE_PATH.fullmatch(path)) or (number := int(match[1] or 0)) >= self._size:
            return default
        words = self._words(number, 123)
        title, first, second = " ".join(words[:3]), " ".join(words[3:63]), " ".join(words[63:])
        near = "".join(map(self._link, [max(number - 1, 0) // _FAN_OUT, *_children(number, self._size)]))
        return _response(
            f'<!doctype html><html><head><title>{title}</title><link rel="stylesheet" href="/style.css"></head><body>'
            f"<ul>{self._menu}</ul><h1>{title}</h1><p>{first}</p><p>{second}</p><ul>{near}</ul></body></html>"
        )


def pages(size: int) -> Site:
    """A tree of pages of about 1.3 kB, each with a style sheet, a menu, and links to its parent and children."""
    return _PageTree(size)


def states(size: int) -> Site:
    """One page whose states are a tree: each click fetches a record and replaces the buttons with its children's."""
    site = {b"/": _tagged(_TREE)}
    for number in range(size):
        node = {"text": _prose(120), "children": [(child, _prose(1) + "ware") for child in _children(number, size)]}
        site[b"/node/%d" % number] = _tagged(json.dumps(node), "application/json")
    return site


def _record() -> bytes:
    return _response(json.dumps({"text": _prose(40)}), "application/json")


def _chooser(rows: int, columns: int, other_controls: str = "") -> dict[bytes, bytes]:
    """One page with two rows of buttons, which together choose the record that it shows."""

    def buttons(axis: str, count: int) -> str:
        each = (f"""<button onclick="choose('{axis}', {n})">{_prose(1)}ware</button>""" for n in range(count))
        return f'<nav class="{axis}">{"".join(each)}</nav>'

    page = _CHOOSER.format(controls=other_controls + buttons("row", rows) + buttons("column", columns))
    records = {b"/node/%d-%d" % (row, column): _record() for row in range(rows) for column in range(columns)}
    return records | {b"/": _response(page)}


def tabs(size: int) -> Site:
    """Two rows of that many tabs. Each pair of tabs is a state, and there are many ways between any two."""
    return _chooser(size, size)


def panels(size: int) -> Site:
    """That many panels that open independently of each other, beside a filter and a pager with three choices each."""
    sections = "".join(
        f'<section><button onclick="toggle(this.nextSibling, {n})">{_prose(1)}ware</button><p></p></section>'
        for n in range(size)
    )
    return _chooser(3, 3, sections) | {b"/node/%d" % n: _record() for n in range(size)}


def film(size: int) -> Site:
    """An HLS film of that many segments, each of 100 kB that cannot be compressed."""
    names = [f"{number}.ts" for number in range(size)]
    listed = "".join(f"#EXTINF:2,\n{name}\n" for name in names)
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:2\n{listed}#EXT-X-ENDLIST\n"
    site = {f"/{name}".encode(): _head("video/mp2t", _SEGMENT_BYTES) + _RNG.randbytes(_SEGMENT_BYTES) for name in names}
    return site | {b"/": _response(playlist, "application/vnd.apple.mpegurl")}


def large_file(megabytes: int) -> Site:
    """One file that cannot be compressed, since its block repeats further apart than gzip looks."""
    return {b"/": [_head("video/mp4", megabytes * 10**6), *[_RNG.randbytes(10**6)] * megabytes]}


class _Connection(asyncio.Protocol):
    """Answers GET requests, which end at their first empty line."""

    def __init__(self, site: Site, latency: float) -> None:
        self._site = site
        self._latency = latency
        self._unread = b""

    def connection_made(self, transport: asyncio.Transport) -> None:
        self._transport = transport

    def data_received(self, data: bytes) -> None:
        *requests, self._unread = (self._unread + data).split(b"\r\n\r\n")
        for request in requests:
            response = _unless_held(request, self._site.get(request.split(b" ", 2)[1], _NOT_FOUND))
            if self._latency:
                asyncio.get_running_loop().call_later(self._latency, self._send, response)
            else:
                self._send(response)

    def _send(self, response: Response) -> None:
        if not self._transport.is_closing():
            self._transport.writelines(response if isinstance(response, list) else [response])


async def _serve(build: Callable[[], Site], hosts: int, latency: float) -> None:
    urls, loop = [], asyncio.get_running_loop()
    for number in range(1, hosts + 1):
        server = await loop.create_server(partial(_Connection, build(), latency), f"127.0.0.{number}", 0)
        urls.append("http://{}:{}/".format(*server.sockets[0].getsockname()))
    print(*urls, flush=True)
    await asyncio.Event().wait()


if __name__ == "__main__":
    on_one_host = {each.__name__: (each, 1, 0) for each in (pages, states, tabs, panels, film, large_file)}
    make, *serving = (on_one_host | {"hosts": (pages, HOSTS, LATENCY)})[sys.argv[1]]
    uvloop.run(_serve(partial(make, int(sys.argv[2])), *serving))
