"""The collection, one crawl's report, and its list of pages."""

from statewarc.archive.report import report_on
from statewarc.archive.summary import summarise
from statewarc.catalog.queries.listings import pages_slice, state_counts, volume_of
from statewarc.catalog.queries.lookups import last_request
from statewarc.web.asking import Ask, Page

_CRAWLS, _FEATURED, _PAGES = 12, 5, 50


def overview(ask: Ask) -> Page:
    if not ask.crawls:
        return Page("empty", {})
    latest, span = max(ask.crawls), ask.span(_CRAWLS)
    shown = list(reversed(ask.crawls))[span.start : span.stop]
    facts = {
        "featured": pages_slice(ask.catalog, latest, "", range(_FEATURED), ask.crawls[latest].seeds),
        "states": state_counts(ask.catalog),
        "volumes": {crawl: ask.slowly(volume_of, crawl) for crawl in shown},
        "summary": ask.slowly(summarise, latest),
        "last": last_request(ask.catalog, latest),
        "pager": ask.pager(span, more=span.stop < len(ask.crawls)),
    }
    return Page("collection", facts)


def report(ask: Ask) -> Page:
    crawl = ask.crawl
    summary = ask.slowly(summarise, crawl)
    facts = {"summary": summary, "report": ask.slowly(report_on, crawl), "last": last_request(ask.catalog, crawl)}
    return Page("report", {"crawl": crawl, **facts})


def pages(ask: Ask) -> Page:
    span = ask.span(_PAGES)
    found = pages_slice(
        ask.catalog, ask.crawl, ask.text("url"), range(span.start, span.stop + 1), ask.crawls[ask.crawl].seeds
    )
    return Page(
        "pages", {"crawl": ask.crawl, "pages": found[:_PAGES], "pager": ask.pager(span, more=len(found) > _PAGES)}
    )
