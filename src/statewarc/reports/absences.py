"""Tells what a site has removed from what a later crawl did not reach."""

from collections import defaultdict
from collections.abc import Container, Hashable, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from html import unescape
from typing import Any

from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import crawl_by_id
from statewarc.catalog.queries.graphs import page_row, page_state_rows
from statewarc.catalog.queries.requests import Pair, request_row, successes
from statewarc.catalog.rows import SENT, state_of
from statewarc.model.actions import TYPING, Action, Event
from statewarc.model.captures import Capture, Fate
from statewarc.model.codec import actions_from, omissions_from
from statewarc.model.errors import StatewarcError
from statewarc.model.frozen import frozen
from statewarc.model.graphs import OmissionKind
from statewarc.model.urls import without_fragment
from statewarc.reports.blocks import answers_to, blocks
from statewarc.reports.losses import problem_for
from statewarc.reports.states import dom_of

REMOVED, NOT_REACHED = "removed", "not reached"

_GONE = (404, 410)
_PAGES_KEPT, _CONTENTS_KEPT = 1000, 16
_SNAPSHOTS_READ = 20
"""Of one page, to look for the label of a control. Its first states are the nearest to the first view."""


@frozen
class Absence:
    """Why a later crawl lacks a URL or a state. `kind` is REMOVED or NOT_REACHED."""

    kind: str
    detail: str


@frozen
class _ExploredPage:
    """What the later crawl did on a page. `content` is its text and markup, without white space."""

    has_left_out_actions: bool
    paths_taken: Container[Hashable]
    content: str

    def may_have_left_out(self, path: Sequence[Action]) -> bool:
        """Whether the path may still be open though it was not taken.

        The crawler chooses what to type, and the controls that follow may depend on that.
        """
        typed = next((at for at, action in enumerate(path, 1) if action.event in TYPING), None)
        has_controls = all("".join(action.label.split()) in self.content for action in path[:typed])
        return bool(self.has_left_out_actions or typed) and has_controls and _labels(path) not in self.paths_taken


class Absences:
    """Judges what one crawl had and another lacks. It is removed only if the site said so to the later one."""

    def __init__(self, catalog: Catalog, old: int, new: int) -> None:
        self._catalog, self._old, self._new = catalog, old, new
        self._crawl = crawl_by_id(catalog, new)
        self._blocked: set[str] | None = None
        self._obstacle = lru_cache(_PAGES_KEPT)(self._find_obstacle)
        self._ways_to_links = lru_cache(_CONTENTS_KEPT)(self._find_ways_to_links)
        self._explored = lru_cache(_CONTENTS_KEPT)(self._read_explored)

    def is_removed(self, pair: Pair) -> bool:
        return pair.lost and self.of_request(pair).kind == REMOVED

    def of_request(self, pair: Pair) -> Absence:
        if pair.new:
            return self._of_attempt(pair.new[-1])
        old = request_row(self._catalog, successes(pair.old)[0].id)
        if not (old and old.via):
            return Absence(NOT_REACHED, "it was not asked for")
        if not self._crawl.finished:  # It may be waiting in the frontier.
            return Absence(NOT_REACHED, "the crawl has not ended")
        if obstacle := self._obstacle(old.via):
            return Absence(NOT_REACHED, obstacle)
        ways = [actions_from(old.actions)] if old.in_browser else self._ways_to_links(old.via).get(old.url, [])
        return self._judge(old.via, ways)

    def of_state(self, row: Any) -> Absence:
        if obstacle := self._obstacle(row.page):
            return Absence(NOT_REACHED, obstacle)
        return self._judge(row.page, [actions_from(row.actions)])

    def _of_attempt(self, row: Any) -> Absence:
        if row.fate == SENT:
            return Absence(REMOVED if row.status in _GONE else NOT_REACHED, f"HTTP {row.status}")
        problem = problem_for(self._crawl, row.fate, row.reason)
        return Absence(NOT_REACHED, problem.words if row.fate == Fate.FOUND else f"{row.fate}: {row.reason}")

    def _judge(self, page: str, ways: Iterable[Sequence[Action]]) -> Absence:
        """Judge what those paths once led to, on a page that was read again."""
        for way in filter(None, ways):
            if self._explored(page).may_have_left_out(way):
                return Absence(NOT_REACHED, "the action that led to it was not tried again")
        return Absence(REMOVED, "its page no longer leads to it")

    def _find_obstacle(self, url: str) -> str:
        """Why the later crawl cannot vouch for all that the URL leads to, or "" if it can."""
        answers = answers_to(self._catalog, self._new, url)
        before, after = (page_row(self._catalog, crawl, url) for crawl in (self._old, self._new))
        was_read = _has_page(answers)
        if not was_read and any(each.status in _GONE for each in answers):
            if _has_page(answers_to(self._catalog, self._old, url)):
                return ""
            was_read = bool(after and after.root)  # A static host serves an app as its 404 page.
        if self._blocked is None:
            self._blocked = {loss.url for loss in blocks(self._catalog, self._crawl)}
        if url in self._blocked or not was_read:
            return "the page that led to it was not read"
        if before and before.luck and after and not after.luck:
            return "the page that led to it was not opened in the browser"
        cuts = (
            each for each in omissions_from(after.omissions if after else ()) if each.kind is not OmissionKind.SKIPPED
        )
        return next((f"the page that led to it was cut short: {each.reason}" for each in cuts), "")

    def _find_ways_to_links(self, page: str) -> dict[str, list[Sequence[Action]]]:
        """For each link that the earlier crawl found on the page only by acting, the paths that brought it to light."""
        ways: defaultdict[str, list[Sequence[Action]]] = defaultdict(list)
        for state in map(state_of, page_state_rows(self._catalog, self._old, page)):
            for link in state.links:
                click = () if link.tag else (Action(Event.CLICK, "", link.label),)
                ways[without_fragment(link.url)].append((*state.path.actions, *click))
        return {url: paths for url, paths in ways.items() if all(paths)}

    def _read_explored(self, url: str) -> _ExploredPage:
        page, states = page_row(self._catalog, self._new, url), list(page_state_rows(self._catalog, self._new, url))
        has_left_out = any(each.examples for each in omissions_from(page.omissions if page else ()))
        content = [row.text for row in states]
        with suppress(StatewarcError):  # An icon or a field has its label in an attribute. Damage is for `verify`.
            content += [unescape(each.html) for row in states[:_SNAPSHOTS_READ] for each in dom_of(self._catalog, row)]
        taken = {_labels(actions_from(row.actions)) for row in states}
        return _ExploredPage(has_left_out, taken, "".join("".join(content).split()))


def _labels(path: Iterable[Action]) -> Hashable:
    return tuple((action.event, action.label or action.xpath, action.value) for action in path)


def _has_page(answers: Iterable[Capture]) -> bool:
    return any(each.status < 400 and not each.truncated for each in answers)
