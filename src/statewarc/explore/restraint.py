"""Knowing when to stop: the states not worth exploring, and the actions that have stopped finding anything."""

from collections import Counter

from statewarc.explore.nodes import Key, Node, Result
from statewarc.explore.novelty import Novelty
from statewarc.model.actions import Event

ONLY_FIGURES = "states that bring only new numbers or dates"
ONLY_COMBINATIONS = "states that only recombine what was seen"
BARREN = "the action kept leading to known states"

_FREE_STALE_STATES = 40
_WAIT_STALENESS = 1 / 8
"""What comes of waiting can be endless and always new, as adverts are."""
_SMALL_PAGE = 300
"""Results. Up to here, trying everything is cheap."""
_BARREN_RUN = 6
_MOST_TYPING = 2


class Restraint:
    def __init__(self) -> None:
        self._novel = 0
        self._stale: Counter[Novelty] = Counter()
        self._results = 0
        self._barren: Counter[Key] = Counter()

    def objection(self, node: Node, novelty: Novelty) -> str:
        """Set a new state's staleness, and say why it should not be explored, if so."""
        if entry := node.entry:
            is_wait = entry.control.action.event is Event.WAIT
            added = max(novelty.value, _WAIT_STALENESS * is_wait)
            node.staleness = entry.source.staleness + added if added else 0
        reason = ONLY_COMBINATIONS if novelty is Novelty.NOTHING else ONLY_FIGURES
        if node.staleness > 0.999:
            return reason
        if novelty in (Novelty.WORDS, Novelty.ROWS) or (novelty is Novelty.FIGURES and entry and entry.fetched):
            self._novel += 1
        elif self._stale[novelty] >= _FREE_STALE_STATES + self._novel // 4:
            return reason
        else:
            self._stale[novelty] += 1
        return ""

    def learn(self, result: Result, *, fruitful: bool) -> None:
        self._results += 1
        kind = _kind(result.key)
        self._barren[kind] = 0 if fruitful else self._barren[kind] + 1

    def excuse(self, node: Node, key: Key) -> str:
        """Why an action should not be fired after all, if so."""
        action = node.controls[key].action
        if action.event is Event.TYPE and sum(step == action for step in node.trail) >= _MOST_TYPING:
            return "the field was filled twice on the way here"
        entry = node.entry
        goes_on = entry and entry.key == key and not node.staleness  # A pager that has just shown new rows.
        if self._results > _SMALL_PAGE and self._barren[_kind(key)] >= _BARREN_RUN and not goes_on:
            return BARREN
        return ""


def _kind(key: Key) -> Key:
    return key[:-1]
