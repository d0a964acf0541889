"""Recognises a site that keeps the crawler out: by a challenge page, a login wall, or a run of refusals."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import suppress

from statewarc.catalog.crawls import Crawl
from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.graphs import short_first_views
from statewarc.catalog.queries.requests import captures_of_key, redirects_of
from statewarc.catalog.queries.totals import refusals_of
from statewarc.model.captures import Capture, Purpose
from statewarc.model.errors import StatewarcError
from statewarc.model.http import Request
from statewarc.model.urls import host_of, normalise, without_fragment, without_query
from statewarc.reports.losses import LOG_IN, PATCH, Loss, Problem, Unit
from statewarc.rules.keys import request_key
from statewarc.text.decode import decode
from statewarc.text.html import parse, readable_text
from statewarc.warc.reader import StoredBody

BLOCKED = "blocked"
CHALLENGE = Problem(BLOCKED, "challenge page", "blocked by a challenge page, which a person must pass", LOG_IN)
LOGIN_WALL = Problem(BLOCKED, "login wall", "blocked by a login wall", LOG_IN)
REFUSED = Problem(
    BLOCKED,
    "a run of 403 or 429",
    "blocked: the site refused request after request with 403 or 429",
    f"{PATCH} --delay 5 --connections 1",
)

_RUN = 3
"""So many refusals on a host, or pages sent to one login, are a block. Fewer are the private corner of an open site."""
_SHORT_TEXT = 1000
"""Characters. A page with more text than this may mention challenges or have a login box, but is not one."""
_BYTES_READ = 2**20
_MAX_REDIRECTS = 20
_CHALLENGE_HEADERS = ("cf-mitigated", "x-amzn-waf-action", "x-vercel-mitigated")
_CHALLENGE_WORDS = re.compile(
    r"(?:verify|verifying|confirm|prove|making sure)(?: that)? you(?: are|.re) (?:(?:a )?human|not a (?:ro)?bot)"
    r"|are you a (?:robot|human)|checking (?:your browser|if the site connection)|enable javascript and cookies to"
    r"|complete the (?:security check|captcha)|unusual traffic from|pardon our interruption|incapsula incident",
    re.IGNORECASE,
)
_CHALLENGE_PARTS = (" you", "checking ", "enable ", "complete ", "unusual ", "pardon ", "incapsula ")
"""Each of those phrases holds one of these, which are much quicker to look for."""


def redirect_targets(catalog: Catalog, crawl: int) -> dict[str, str]:
    """For each page that redirects, the URL at which its redirects end."""
    hops = {
        each.request.url: without_fragment(target)
        for each in redirects_of(catalog, crawl)
        if each.cause.purpose is Purpose.PAGE and (target := normalise(each.headers.get("Location"), each.request.url))
    }

    def end_of(url: str) -> str:
        for _ in range(_MAX_REDIRECTS):
            url = hops.get(url, url)
        return url

    return {url: end_of(url) for url in hops}


def answers_to(catalog: Catalog, crawl: int, url: str) -> list[Capture]:
    key = request_key(Request(without_fragment(url)), lambda key: captures_of_key(catalog, crawl, key))
    return captures_of_key(catalog, crawl, key)


def blocks(catalog: Catalog, crawl: Crawl) -> Iterator[Loss]:
    yield from _refusals(catalog, crawl)
    yield from _login_walls(catalog, crawl, redirect_targets(catalog, crawl.id))
    for page, title, text in short_first_views(catalog, crawl.id, _SHORT_TEXT):
        if _reads_as_challenge(f"{title}\n{text}"):
            yield Loss(CHALLENGE, Unit.PAGE, page)


def _refusals(catalog: Catalog, crawl: Crawl) -> Iterator[Loss]:
    """A host's refusals share a cause, so only the first of each status is read."""
    refusals = list({each.key: each for each in refusals_of(catalog, crawl.id)}.values())
    runs = Counter(host_of(each.request.url) for each in refusals if each.status in (403, 429))
    challenged: dict[tuple[str, int], bool] = {}
    for each in refusals:
        url, host = each.request.url, host_of(each.request.url)
        unit = Unit.PAGE if each.cause.purpose is Purpose.PAGE else Unit.FILE
        if (host, each.status) not in challenged:
            challenged[host, each.status] = _is_challenge(catalog, each)
        if challenged[host, each.status]:
            yield Loss(CHALLENGE, unit, url, each.cause.via)
        elif each.status in (403, 429) and runs[host] >= _RUN:
            yield Loss(REFUSED, unit, url, each.cause.via)


def _login_walls(catalog: Catalog, crawl: Crawl, targets: Mapping[str, str]) -> Iterator[Loss]:
    sources: defaultdict[str, list[str]] = defaultdict(list)
    for url, target in targets.items():
        if without_query(url).partition(":")[2].rstrip("/") != without_query(target).partition(":")[2].rstrip("/"):
            sources[without_query(target)].append(url)
    for urls in sources.values():
        is_wall = len(set(map(without_query, urls))) >= _RUN or not set(crawl.seeds).isdisjoint(urls)
        if is_wall and any(_is_login(catalog, each) for each in answers_to(catalog, crawl.id, targets[urls[0]])[-1:]):
            yield from (Loss(LOGIN_WALL, Unit.PAGE, url) for url in urls)


def _is_challenge(catalog: Catalog, capture: Capture) -> bool:
    if any(map(capture.headers.get, _CHALLENGE_HEADERS)):
        return True
    return _reads_as_challenge(" ".join(_markup(catalog, capture).split()))


def _reads_as_challenge(text: str) -> bool:
    return any(map(text.lower().__contains__, _CHALLENGE_PARTS)) and bool(_CHALLENGE_WORDS.search(text))


def _is_login(catalog: Catalog, capture: Capture) -> bool:
    trees = parse(_markup(catalog, capture))
    return any(tree.css_first("input[type=password]") and len(readable_text(tree)) < _SHORT_TEXT for tree in trees)


def _markup(catalog: Catalog, capture: Capture) -> str:
    with suppress(StatewarcError):  # Damage is for `verify` to report.
        data = StoredBody(catalog.warcs, capture.original.location).read(_BYTES_READ)
        return decode(data or b"", capture.headers.get("Content-Type")).text
    return ""
