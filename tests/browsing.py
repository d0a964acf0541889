"""Crawling little pages with the real browser, and reading back the states."""

from contextlib import contextmanager
from dataclasses import dataclass

from sites import Page, Site, serve

from statewarc import Collection, Settings

DEFAULTS = {"delay": 0, "retries": 0}
HELPERS = """<script>
const $ = (css) => document.querySelector(css);
const show = (name) => fetch("/data/" + name).then((r) => r.text()).then((text) => { $("#out").textContent = text });
</script>"""


def app(markup: str, script: str = "") -> str:
    """A page whose scripts can call `show(name)` to fetch and display "content of NAME"."""
    return f"<!doctype html><title>App</title>{HELPERS}<p id=out></p>{markup}<script>{script}</script>"


def data(hit) -> Page:
    return Page(
        f"content of {hit.target.removeprefix('/data/')}", "text/plain", headers={"Access-Control-Allow-Origin": "*"}
    )


@dataclass
class Crawled:
    site: Site
    collection: Collection

    @property
    def states(self) -> list:
        return list(self.collection.graph().states)

    @property
    def edges(self) -> list:
        return list(self.collection.graph().edges)

    @property
    def report(self):
        return self.collection.report()

    def shows(self, words: str) -> bool:
        return any(words in state["text"] for state in self.states)

    @property
    def asked(self) -> list[str]:
        return [hit.target for hit in self.site.hits]


@contextmanager
def crawled_once(folder, routes, tls: bool = False, **options):
    """The site is served until the block ends. `routes` may be just the start page."""
    routes = {"/": routes} if isinstance(routes, str) else routes
    with serve({"/data/*": data, **routes}, tls=tls) as site:
        yield again(Crawled(site, Collection(folder)), **options)


def explore(folder, routes, **options) -> Crawled:
    with crawled_once(folder, routes, **options) as crawled:
        return crawled


def again(crawled: Crawled, hooks=None, **settings) -> Crawled:
    """Crawl a site that is being served."""
    crawled.site.hits.clear()
    crawled.collection.crawl(crawled.site.url, Settings(**DEFAULTS | settings), **hooks or {})
    return crawled
