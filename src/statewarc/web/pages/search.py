"""Search results."""

from statewarc.archive.search.index import Index
from statewarc.archive.search.results import MOST_MATCHES, search
from statewarc.archive.search.terms import Query
from statewarc.rules.urls import normalise
from statewarc.web.asking import Ask, Page
from statewarc.web.background import Background

_PAGES = 10


def results(ask: Ask) -> Page:
    indexing = catch_up(ask.background, ask.index, ask.deadline)
    span = ask.span(_PAGES)
    found = search(ask.catalog, ask.index, Query.of(ask.text("q")), span)
    facts = {"results": found, "indexing": indexing, "cut": found.matches == MOST_MATCHES}
    pager = ask.pager(span, more=span.stop < found.page_count)
    return Page("search", {"url": normalise(ask.text("q")), "pager": pager, **facts})


def catch_up(background: Background, index: Index, deadline: float) -> bool:
    """Extend the index, and tell whether that is still going on."""
    return background.answer("index", tuple(index.marks().items()), index.extend, deadline).pending
