"""Running crawls in tests, and reading back what they kept."""

from pathlib import Path as Folder
from types import SimpleNamespace
from typing import Any, Self

from sqlalchemy import Table, select

from statewarc.catalog import rows, schema
from statewarc.catalog.database import Catalog
from statewarc.crawl import crawler
from statewarc.crawl.browser_visit import Explored
from statewarc.model.actions import Action, Event, Path
from statewarc.model.captures import Cause, Purpose, Reply
from statewarc.model.graphs import ActionClass, ClockAndSeed, Document, Edge, PageGraph, State, state_id
from statewarc.model.http import Request
from statewarc.model.links import Link, Visit
from statewarc.model.reopening import Reopening
from statewarc.model.settings import Settings
from statewarc.warc.graphs import read_dom
from statewarc.warc.reader import StoredBody

SCRIPT = "<script>start()</script>"


def links(*targets: str) -> str:
    return "".join(f'<a href="{target}">{target}</a>' for target in targets)


def tree_app(letters: str, method: str = "GET") -> str:
    """A page whose states are a tree two levels deep: a button for each letter fetches /node/ID and shows it."""
    return """<main></main><script>
async function show(id) {
  const main = document.querySelector("main");
  main.textContent = await (await fetch("/node/" + id, {method: "METHOD"})).text();
  for (const letter of id.length < 3 ? "LETTERS" : "") {
    const button = main.appendChild(document.createElement("button"));
    button.textContent = "Open " + id + letter;
    button.onclick = () => show(id + letter);
  }
}
show("r");
</script>""".replace("METHOD", method).replace("LETTERS", letters)


async def crawl(
    folder: Folder,
    *seeds: str,
    watch: Any = None,
    retry_failed: bool = False,
    continue_crawl: bool = False,
    **settings: Any,
) -> int:
    quick = {"mode": "static", "delay": 0, "retries": 0}
    return await crawler.run_crawl(
        folder, seeds, Settings(**quick | settings), watch, Reopening(retry_failed, continue_crawl)
    )


def table(folder: Folder, which: Table, crawl: int | None = None) -> list[Any]:
    with Catalog.open(folder) as catalog, catalog.engine.connect() as connection:
        return list(connection.execute(select(which) if crawl is None else select(which).where(which.c.crawl == crawl)))


def warc_store(folder: Folder) -> Any:
    with Catalog.open(folder) as catalog:
        return catalog.warcs


def target(url: str) -> str:
    return "/" + url.split("/", 3)[3]


def endings(folder: Folder) -> list[str | None]:
    return [row.ending for row in table(folder, schema.crawls)]


def captured(folder: Folder, crawl: int = 1) -> set[str]:
    sent = {target(row.url) for row in table(folder, schema.requests, crawl) if row.fate == rows.SENT}
    return sent - {"/robots.txt"}


def missed(folder: Folder, crawl: int = 1) -> dict[str, str]:
    return {target(row.url): row.reason for row in table(folder, schema.requests, crawl) if row.fate != rows.SENT}


def texts(folder: Folder, crawl: int = 1) -> list[tuple[str, str]]:
    return sorted((target(row.page), row.text) for row in table(folder, schema.states, crawl))


def omissions(folder: Folder, crawl: int = 1) -> dict[str, list[str]]:
    graphs = map(rows.page_of, table(folder, schema.pages, crawl))
    return {target(graph.url): [left.reason for left in graph.omissions] for graph in graphs if graph.omissions}


def payloads(folder: Folder) -> list[tuple[str, str, int, bytes]]:
    """Read from the WARCs, so a row without its bytes fails here."""
    warcs = warc_store(folder)
    captures = [rows.capture_of(row) for row in table(folder, schema.requests) if row.fate == rows.SENT]
    bodies = [b"".join(StoredBody(warcs, each.original.location).payload()) for each in captures]
    return sorted((c.request.method, c.request.url, c.status, body) for c, body in zip(captures, bodies, strict=True))


def graph(folder: Folder) -> set[object]:
    """Every page, state, DOM and edge, less where they are stored."""
    states, warcs = table(folder, schema.states), warc_store(folder)
    return {
        *((row.crawl, rows.page_of(row)) for row in table(folder, schema.pages)),
        *((row.crawl, row.position, rows.state_of(row)) for row in states),
        *((row.id, read_dom(warcs, rows.location_of(row))) for row in states if row.snapshot),
        *((row.crawl, rows.edge_of(row)) for row in table(folder, schema.edges)),
    }


class OneButtonBrowsers:
    """Stands in for Chromium. Each page has a button that POSTs to /more, then shows that and a link."""

    def __init__(self, settings: Settings, fetcher: Any, *_: Any) -> None:
        self.fetcher = fetcher
        self.states_found = 0

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        """There is no process to end."""

    def stop(self, reason: str) -> None:
        """An exploration is one request, which cannot be cut short."""

    def stop_page(self, url: str, reason: str) -> None:
        """Nor can that of one page."""

    async def should_wait(self, visit: Visit) -> bool:
        return False

    async def explore(self, visit: Visit, served: Reply) -> Explored:
        return Explored(await self.graph_of(visit.url), is_new=True)

    async def graph_of(self, url: str) -> PageGraph:
        origin = "/".join(url.split("/")[:3])
        click = Action(Event.CLICK, "/html/body/button", "More", tag="button", attributes=(("class", "more"),))
        cause = Cause(Purpose.AJAX, url, actions=(click,), in_browser=True)
        reply = await self.fetcher.fetch(Request(f"{origin}/more", "POST", body=target(url).encode()), cause)
        answer = reply.body.read(10**6).decode() if isinstance(reply, Reply) else "nothing came"
        first, second = _state(Path(url), "closed"), _state(Path(url, (click,)), answer, Link(f"{origin}/behind"))
        self.states_found += 2
        edge = Edge(first.id, second.id, click, ActionClass.DEPENDENT, ("key",))
        return PageGraph(
            url,
            first.id,
            (first, second),
            (edge,),
            clock_and_seed=ClockAndSeed(1, 2),
            masks=("/html/p",),
            loads=1,
            events=1,
        )


def _state(path: Path, text: str, *found: Link) -> State:
    dom = (Document("", path.url, f"<p>{text}</p>"),)
    return State(state_id(path), path, path.url, "Title", text, f"digest of {text}", dom=dom, links=found)


def browse_module(browsers: type = OneButtonBrowsers) -> dict[str, Any]:
    """What to put into `sys.modules` so that crawls use these browsers."""
    return {"statewarc.crawl.browse": SimpleNamespace(Browsers=browsers)}
