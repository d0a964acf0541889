"""The class of each URL, its place in the queue, and what its response has brought, for the rule in `rules/yields.py`.

A URL's class is its *pattern*: the shape of its path and the names in its query. `/shop/hats/17?sort=price` belongs to
`/shop/*/#?sort`, where `*` stands for any name and `#` for a number.
"""

import re
from functools import lru_cache, partial
from math import log2
from urllib.parse import unquote_plus

from statewarc.extract import Extracted
from statewarc.model.captures import Reply
from statewarc.model.links import Provenance, Role, Visit
from statewarc.model.urls import host_of, path_of, query_of
from statewarc.model.yields import Sort
from statewarc.rules.yields import Patience, Work, Yields
from statewarc.text.novelty import HINT, NEW, SeenContent

_RANKS = 4
"""Of the site's own links, by whether their class yields at more than every 2nd, 4th or 8th try, or less often."""
LAST_RANK = _RANKS
"""Comes after all of the site's own links."""
_FORM = "form "
_BYTES_READ = 2**20

_SEGMENT = re.compile(r"(?P<namespace>[A-Za-z_]+:)?(?P<name>.*?)(?P<suffix>\.[A-Za-z][A-Za-z\d]{0,4})?", re.S)
_NUMBERS = re.compile(r"[\d_.-]+")
_DIGITS = re.compile(r"\d+")
_TEXT_TYPE = re.compile(r"text/|.*[/+](?:json|xml)$")
_BETWEEN_VALUES = re.compile(r'[\n"<>]+')
_ADDRESS = re.compile(r"https?:|[/?]")
_MEDIA_TAGS = frozenset({"img", "source", "video", "audio", "embed", "object"})


def pattern_of(url: str) -> str:
    path, names = _parts_of(url)
    return f"{path}?{'&'.join(names)}" if names else path


@lru_cache(maxsize=64)  # A visit asks for its own and its source's, several times.
def _parts_of(url: str) -> tuple[str, tuple[str, ...]]:
    """The shape of the URL's path, and the names in its query. A first segment that names a section is kept."""
    segments = path_of(url).split("/")[1:]
    query = query_of(url)
    keeps_first = any(segments[1:]) or (query and len(segments) == 1)
    shapes = [segment if keeps_first and not at else _shape_of(segment) for at, segment in enumerate(segments)]
    if _NUMBERS.fullmatch(shapes[0]):
        shapes[0] = "#"
    names = {_DIGITS.sub("#", pair.partition("=")[0]) if "=" in pair else "*" for pair in query.split("&") if pair}
    return "/" + "/".join(shapes), tuple(sorted(names))


def _shape_of(segment: str) -> str:
    """The segment with `*` for its name or `#` for its number. A wiki's namespace and a file's suffix stay."""
    parts = _SEGMENT.fullmatch(segment)
    if not (parts and parts["name"]):
        return segment
    return f"{parts['namespace'] or ''}{'#' if _NUMBERS.fullmatch(parts['name']) else '*'}{parts['suffix'] or ''}"


def is_plain(url: str) -> bool:
    """Whether the URL names one thing. With several parameters, it is more likely one of many views of a thing."""
    return "&" not in query_of(url)


def work_of(visit: Visit) -> Work:
    path, names = _parts_of(visit.url)
    if visit.provenance is Provenance.FORM_CHOICE:
        name, family = _FORM + path, "" if visit.via_new_content else "forms on pages that brought nothing"
    elif visit.provenance is Provenance.FORM_COMBINATION:
        name, family = f"{_FORM}{path}, with several choices", "combinations of form choices"
    else:
        name, family = pattern_of(visit.url), f"{path}?…" if names else ""
    # Parameters can be combined without end, but not on pages that each bring something new.
    return Work(Sort.URL, name, family, example=visit.url, gets_first_try=visit.via_new_content)


def names_of_classes(url: str) -> tuple[str, str]:
    """The classes that a URL may have been fetched in: as a link, or from a form."""
    return pattern_of(url), _FORM + _parts_of(url)[0]


def _is_other_view(visit: Visit) -> bool:
    """Whether the URL has several parameters, and is no next page of the one that named it."""
    return not is_plain(visit.url) and pattern_of(visit.via) != pattern_of(visit.url)


def patience_with(visit: Visit) -> Patience:
    """How many fruitless tries the visit's class gets.

    A walk along a pager may cross many empty pages, but another view of an empty page is likely to be empty too.
    """
    is_unlikely = visit.provenance is Provenance.FORM_COMBINATION or (
        _is_other_view(visit) and not visit.via_new_content
    )
    return Patience.MEDIUM if is_unlikely else Patience.HIGH


def expected_of(visit: Visit, work: Work, yields: Yields) -> float:
    """The chance that the URL brings something. Until its class has, one with several parameters is likely a tool."""
    return yields.expected(work) / (1 if is_plain(visit.url) or yields.has_found(work.name) else 3)


def rank_of(provenance: Provenance, expected: float = 1) -> int:
    """A host's URLs are fetched in order of rank, from 0. All that the site wrote come before all that we invent."""
    by_yield = int(-log2(max(expected, 2**-_RANKS) * 1.001)) + (provenance is Provenance.NOFOLLOW)
    invented = {Provenance.FORM_CHOICE: 1, Provenance.FORM_COMBINATION: 2}.get(provenance, 0)
    return min(by_yield, _RANKS - 1) + _RANKS * invented


def most_gain(page: Visit) -> float:
    """The most that a page can count for. It is little under `nofollow`, since a wiki's tool pages are endless."""
    return HINT if page.provenance is Provenance.NOFOLLOW else NEW


def gain_of(seen: SeenContent, visit: Visit, reply: Reply, content: Extracted) -> float:
    """How new to its host the response is. A file that is not text is new if its bytes are."""
    capture = reply.capture
    host, query = host_of(capture.request.url), unquote_plus(query_of(capture.request.url))
    add = partial(seen.add, host, echo=query, is_view=_is_other_view(visit))
    if content.is_html:
        media = (link.url for link in content.links if link.tag in _MEDIA_TAGS and is_plain(link.url))
        return add(content.text.split("\n"), media=media)
    if capture.status >= 300:
        return 0
    # An export of a table in another order has other bytes, but the same values.
    if _TEXT_TYPE.match(capture.media_type) and not content.problem and (body := reply.body.read(_BYTES_READ)):
        values = _BETWEEN_VALUES.split(body.decode(errors="replace"))
        listed = [link.url for link in content.links if link.role is Role.PAGE]  # by a sitemap or a feed
        # The feed of a sorted list names that list, so one such address is not enough.
        things = [url for url in listed if is_plain(url)]
        return add((each for each in values if not _ADDRESS.match(each)), media=things, hints=listed)
    return add((), media=[capture.digest])
