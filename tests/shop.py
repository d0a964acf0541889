"""A little app that is hard to replay, and ways to run commands on its archive and to damage it."""

import gzip
import json
import sqlite3
from collections.abc import Callable
from contextlib import closing
from hashlib import sha1
from pathlib import Path
from urllib.parse import parse_qs

from click.testing import CliRunner, Result
from sites import Hit, Page, Route

from statewarc.cli import main
from statewarc.warc.audit import audit

APP = """<!doctype html><title>Shop</title><link rel="stylesheet" href="/shop.css"><link rel="icon" href="data:,">
<img src="/logo.svg" alt="Logo"> <a href="/about">About</a> <p id="greeting"></p> <main></main>
<script>
const main = document.querySelector("main");
let draw = 0;
greeting.textContent = document.cookie.includes("member=yes") ? "Hello, member" : "Hello, stranger";
const post = (url, type, body) => fetch(url, {method: "POST", headers: {"Content-Type": type}, body});
function show(text, buttons = {}) {
  main.replaceChildren(Object.assign(document.createElement("p"), {textContent: text}));
  for (const [textContent, onclick] of Object.entries(buttons)) {
    main.append(Object.assign(document.createElement("button"), {textContent, onclick}));
  }
}
async function rows(start) {
  const body = new URLSearchParams({draw: ++draw, "columns[0][name]": "a b&c", start});
  const answer = await (await post("/rows", "application/x-www-form-urlencoded", body)).json();
  if (answer.draw === draw) show(answer.rows, start < 20 ? {Next: () => rows(start + 10)} : {});
}
async function reviews(positive) {
  const body = JSON.stringify({filter: {positive, words: "", tags: ["x", "y"], near: null}});
  show(await (await post("/reviews", "application/json", body)).text());
}
async function teas() {
  const text = await (await fetch("/teas?t=" + Date.now())).text();
  show(text, {Praise: () => reviews(true), Blame: () => reviews(false)});
}
const drop = () => fetch("/basket", {method: "DELETE"}).then(() => show("Emptied"), () => show("Basket kept"));
show("Welcome", {Teas: teas, Prices: () => rows(0), Basket: drop});
</script>"""
LOGO = '<svg xmlns="http://www.w3.org/2000/svg" width="40" height="40"><circle cx="20" cy="20" r="18"/></svg>'
TEXTS = ("Welcome", "Oolong", "Lovely", "Bitter", "Rows from 0", "Rows from 10", "Rows from 20", "Basket kept")


def validated(body: str | bytes, media_type: str = "text/html; charset=utf-8", **headers: str) -> Route:
    tag = f'"{sha1(repr(body).encode()).hexdigest()}"'
    return lambda hit: Page(
        body, media_type, 304 if hit.headers["If-None-Match"] == tag else 200, {"ETag": tag, **headers}
    )


def _rows(hit: Hit) -> Page:
    form = parse_qs(hit.body.decode())
    return Page(json.dumps({"draw": int(form["draw"][0]), "rows": f"Rows from {form['start'][0]}"}), "application/json")


def routes() -> dict[str, Route]:
    files = ("/logo-copy.svg", "/notes/", "/Caf%C3%A9%20menu.txt?b=2&a=%7E", "/packed.txt", "/news.txt", "/old")
    return {
        "/": validated(APP, **{"Set-Cookie": "member=yes; Expires=Fri, 01 Jan 2100 00:00:00 GMT"}),
        "/shop.css": validated("body { background: rgb(0, 128, 0) }", "text/css"),
        "/logo.svg": validated(LOGO, "image/svg+xml"),
        "/teas*": Page("Oolong", "text/plain"),
        "/rows": _rows,
        "/reviews": lambda hit: Page("Lovely" if b"true" in hit.body else "Bitter", "text/plain"),
        "/about": "<title>About</title>Since 1901. " + "".join(f'<a href="{file}">file</a>' for file in files),
        "/logo-copy.svg": Page(LOGO, "image/svg+xml"),
        "/notes/": Page("notes", "text/plain"),
        "/Caf%C3%A9%20menu.txt?b=2&a=%7E": validated("menu", "text/plain"),
        "/packed.txt": validated(gzip.compress(b"packed"), "text/plain", **{"Content-Encoding": "gzip"}),
        "/news.txt": validated("first edition", "text/plain"),
        "/old": Page(status=301, headers={"Location": "/notes/"}),
    }


def statewarc(*arguments: object, status: int = 0) -> Result:
    result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def verified(folder: Path, *flags: object, status: int = 0) -> dict:
    return json.loads(statewarc("verify", folder, "--format", "json", *flags, status=status).stdout)


def state_showing(folder: Path, text: str) -> str:
    states = json.loads(statewarc("graph", folder, "--format", "json").stdout)["states"]
    return next(state["id"] for state in states if text in state["text"])


def rewrite(folder: Path, target: str, change: Callable[[bytes], bytes], kind: str = "response") -> None:
    """Change the gzip member of the first record of that kind whose URL holds the target."""
    for path in sorted((folder / "warcs").iterdir()):
        for written in audit(path.parent, path.name):
            if written.fields.get("WARC-Type") == kind and target in written.record.url:
                at, data = written.record.location, path.read_bytes()
                end = at.offset + at.length
                path.write_bytes(data[: at.offset] + change(data[at.offset : end]) + data[end:])
                return
    raise LookupError(target)


def edit_catalog(folder: Path, statement: str) -> None:
    with closing(sqlite3.connect(folder / "catalog.sqlite")) as catalog, catalog:
        assert catalog.execute(statement).rowcount


def flip_a_byte(member: bytes) -> bytes:
    middle = len(member) // 2
    return member[:middle] + bytes([member[middle] ^ 1]) + member[middle + 1 :]


def forge(old: bytes, new: bytes) -> Callable[[bytes], bytes]:
    """Make a member that is sound gzip of the same length, so that only a digest can tell."""

    def change(member: bytes) -> bytes:
        packed = gzip.compress(gzip.decompress(member).replace(old, new), 9)
        spare = len(member) - len(packed)
        name = b"x" * (spare - 1) + b"\0" if spare else b""
        assert spare >= 0
        return packed[:3] + (b"\x08" if spare else b"\0") + packed[4:10] + name + packed[10:]

    return change
