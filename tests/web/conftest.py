"""Two crawls of a small archive of ships, served after the site has gone, and a browser to read them in."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright
from sites import Page, serve
from viewing import served

from statewarc import Collection, Settings

REGISTER = """<!doctype html><title>Ship register</title><link rel=stylesheet href=css/site.css>
<table></table><nav></nav><a href=widgets>Widgets</a> <a href=plain>Plain</a> <a href=hostile>Hostile</a>
<script>
async function show(page) {
  const rows = await (await fetch("rows", {method: "POST", body: JSON.stringify({page})})).json();
  const make = (tag, text, onclick) => Object.assign(document.createElement(tag), {textContent: text, onclick});
  const line = (row) => { const tr = make("tr", ""); tr.append(make("td", row)); return tr; };
  document.querySelector("table").replaceChildren(...rows.map(line));
  const pages = [...new Set([1, page + 1, 12])].filter((n) => n <= 12 && n !== page);
  document.querySelector("nav").replaceChildren(...pages.map((n) => make("button", n, () => show(n))));
}
show(1);
</script>"""

WIDGETS = """<!doctype html><title>Widgets</title><p id=out>Nothing chosen</p>
<select name=port onchange="out.textContent = 'Bound for ' + this.value"><option>Oslo<option>Lima</select>
<input id=note readonly><div id=host></div><button onclick="fetch('ship', {method: 'DELETE'})">Delete</button>
<iframe src=inner></iframe>
<script>
note.value = "set by a script";
host.attachShadow({mode: "closed"}).innerHTML = `<span onclick="out.textContent = 'Out of the shadow'">Shade</span>`;
</script>"""

INNER = """<!doctype html><table><tr onclick="this.cells[1].textContent = 'Cargo: tea'"><td>Manifest<td></table>"""

HOSTILE = """<!doctype html><title>&lt;/title>&lt;script>alert(1)&lt;/script>&lt;b id=bold>pirate</title>
<meta http-equiv=refresh content="3600;url=LIVE/refresh"><link rel=preconnect href=LIVE/>
<style>@import "LIVE/import.css"; p { background: u\\72l(LIVE/escaped.png) }</style>
<p>pirate &lt;img src=x onerror=alert(2)></p><img src=LIVE/pixel.png srcset="LIVE/wide.png 2x" onerror="alert(3)">
<a href="LIVE/away" target=_top>Away</a> <a href="javascript:alert(4)">Run</a> <a href=chart.svg>Chart</a>
<form action=LIVE/form><input type=submit value=Send></form><iframe src=LIVE/frame></iframe>
<script>alert(5); fetch("LIVE/script")</script>"""


@dataclass(frozen=True)
class Archive:
    folder: Path
    site: str
    pages: str
    live_hits: list
    """What a server that is still running, and that the hostile page names, has been asked since the crawls."""


def _routes(last_ship: str, live: str) -> dict:
    def rows(hit):
        page = json.loads(hit.body)["page"]
        ships = [f"Ship {number}" for number in range(1, 24)] + [last_ship]
        ships[2] = "Kittiwake"
        return Page(json.dumps(ships[2 * page - 2 : 2 * page]), "application/json")

    chart = f'<svg xmlns="http://www.w3.org/2000/svg" width="9" height="9"><script>fetch("{live}svg")</script></svg>'
    return {
        "/": REGISTER,
        "/rows": rows,
        "/widgets": WIDGETS,
        "/inner": INNER,
        "/plain": f"<title>Plain</title><p>国家图书馆。Last in: {last_ship} <img src=moved.svg><a href=gone>Gone</a>",
        "/moved.svg": Page(status=301, headers={"Location": "/chart.svg"}),
        "/chart.svg": Page(chart, "image/svg+xml"),
        "/hostile": HOSTILE.replace("LIVE/", live),
        "/css/site.css": Page('@import "more.css";', "text/css"),
        "/css/more.css": Page("td { color: rgb(1, 2, 3) }", "text/css"),
    }


@pytest.fixture(scope="session")
def archive(tmp_path_factory):
    folder = tmp_path_factory.mktemp("web") / "ships"
    with serve({}) as live:
        with serve({}) as site:
            for last_ship in ("Albatross", "Petrel"):
                site.routes.update(_routes(last_ship, live.url))
                Collection(folder).crawl(site.url, Settings(delay=0, retries=0))
        live.hits.clear()
        with served(folder) as pages:
            yield Archive(folder, site.url, pages, live.hits)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"))


@pytest.fixture
def tab(browser):
    with browser.new_context() as context:
        yield context.new_page()
