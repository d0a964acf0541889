"""Which kinds of control do nothing. Pages that are built alike share what each has learnt."""

from collections import Counter, defaultdict

from statewarc.model.views import Control

_DUDS_FOR_A_GUESS = 5
_PAGES_FOR_A_LISTENER = 3
_RECHECKS = 4


class Lessons:
    def __init__(self) -> None:
        self._rechecked: set[str] = set()
        self._rechecks_left = _RECHECKS
        self._useful: set[str] = set()
        self._duds: Counter[str] = Counter()
        self._dud_pages: defaultdict[str, set[str]] = defaultdict(set)
        self._passed: Counter[str] = Counter()

    def learn(self, page: str, control: Control, *, dud: bool) -> None:
        if not dud:
            self._useful.add(control.pattern)
            return
        self._duds[control.pattern] += 1
        if len(pages := self._dud_pages[control.pattern]) <= _PAGES_FOR_A_LISTENER:
            pages.add(page)

    def wants_recheck(self, pattern: str) -> bool:
        """Whether to see the effect of such a control under other luck. Restores find what this does not."""
        if pattern in self._rechecked or not self._rechecks_left:
            return False
        self._rechecked.add(pattern)
        self._rechecks_left -= 1
        return True

    def found_noise(self) -> None:
        """Masks belong to one page, so on the next the same must be looked for again."""
        self._rechecked.clear()
        self._rechecks_left = _RECHECKS

    def passes_over(self, control: Control) -> bool:
        """Whether to leave the control alone. Ever fewer of a useless kind are tried, but never none."""
        pattern = control.pattern
        if pattern in self._useful or self._duds[pattern] < _DUDS_FOR_A_GUESS:
            return False
        if not control.guess and len(self._dud_pages[pattern]) < _PAGES_FOR_A_LISTENER:
            return False
        self._passed[pattern] += 1
        return self._passed[pattern] < 4 or self._passed[pattern].bit_count() > 1
