"""How much a view adds to all that its page has shown, which decides when a run of states has gone stale."""

import re
from collections import Counter
from collections.abc import Iterable, Set
from enum import Enum
from functools import lru_cache

from statewarc.model.views import NON_TEXT, Piece

_MONTHS_AND_DAYS = """january february march april may june july august september october november december
    jan feb mar apr jun jul aug sep sept oct nov dec monday tuesday wednesday thursday friday saturday sunday
    mon tue wed thu fri sat sun januar februar märz mai juni juli oktober dezember janvier février mars avril juin
    juillet août septembre octobre novembre décembre enero febrero marzo abril mayo junio julio agosto septiembre
    octubre noviembre diciembre"""
_CALENDAR = (
    rf"\b(?:{'|'.join(_MONTHS_AND_DAYS.split())})\b|[一二三四五六七八九十]{{1,2}}月|(?:星期|周)[一二三四五六日天]"
)
_FIGURE = re.compile(rf"-?\d+(?:[.,:/-]\d+)*|{_CALENDAR}", re.I)
_DATE = re.compile(rf"\d{{1,4}}[./-]\d\d?[./-]\d{{1,4}}|(?:\d\d? )?(?:{_CALENDAR})(?: \d\d?\b)?", re.I)
_YEAR = re.compile(r"(19|20)\d\d")
_TIME_STAMP = re.compile(r"\d\d:\d\d:\d\d")
_FIGURES_IN_ROWS = 5
_FEW_LINES = 3


class Novelty(Enum):
    """Each has what it adds to a run's staleness. A state whose run has reached 1 is kept, but not explored."""

    WORDS = 0.0
    """Something never read before. The run starts anew."""
    ROWS = 1 / 500
    """Many new numbers, as on the next page of a table."""
    BATCH = 1 / 100
    """A new response, shown as a few numbered lines; or a line or two from a request that never runs dry."""
    FIGURES = 1 / 15
    """A few new numbers or dates, or old content in a new response."""
    NOTHING = 1 / 3
    """Only a new combination of what has been seen."""


class Seen:
    def __init__(self) -> None:
        self._contents: set[str] = set()
        self._wordings: set[str] = set()
        self._payloads: set[str] = set()

    def copy(self) -> "Seen":
        twin = Seen()
        twin._contents, twin._wordings, twin._payloads = set(self._contents), set(self._wordings), set(self._payloads)
        return twin

    def judge(self, pieces: Iterable[Piece], payloads: Set[str], *, asked_before: bool = False) -> Novelty:
        """A new answer to an old request is news only if it shows: it may differ in nothing but a time stamp."""
        new = {content for _, content in pieces} - self._contents
        has_new_data = bool(payloads - self._payloads)
        if not has_new_data and len(stamps := {each for each in new if _TIME_STAMP.search(each)}) <= _FEW_LINES:
            new -= {each for each in stamps if _wording(each) in self._wordings}  # The page's own clock wrote them.
        if any(_wording(content) not in self._wordings for content in new):
            return Novelty.BATCH if asked_before and has_new_data and len(new) <= _FEW_LINES else Novelty.WORDS
        figures = [figure for content in new for figure in _FIGURE.findall(_DATE.sub("", content))]
        years = [figure for figure in figures if _YEAR.fullmatch(figure)]
        if len(figures) - len(years) + len(set(years)) >= _FIGURES_IN_ROWS:
            return Novelty.ROWS
        if has_new_data and _are_numbered_lines(new):
            return Novelty.BATCH
        return Novelty.FIGURES if new or (has_new_data and not asked_before) else Novelty.NOTHING

    def are_only_picked_dates(self, pieces: Iterable[Piece]) -> bool:
        """Whether all that is new is a date in a field, of which a picker has an endless supply."""
        new = {content for _, content in pieces} - self._contents
        return all(content.startswith(f"{NON_TEXT}input=") and _DATE.search(content) for content in new)

    def add(self, pieces: Iterable[Piece], payloads: Set[str]) -> None:
        new = {content for _, content in pieces} - self._contents
        self._contents |= new
        self._wordings.update(map(_wording, new))
        self._payloads |= payloads


def _are_numbered_lines(contents: Set[str]) -> bool:
    """Several built alike, which a counter or a month's heading is not."""
    undated = Counter(_wording(each) for each in contents if not (_DATE.search(each) or _YEAR.search(each)))
    return any(count > 1 for count in undated.values())


@lru_cache(maxsize=64)  # A view is judged and then added.
def _wording(content: str) -> str:
    return _FIGURE.sub("#", content)
