"""Reads from a saved exploration which of a page's controls were not worth firing."""

from collections.abc import Iterator, Sequence

from statewarc.crawl.saved_exploration import SavedAttempt
from statewarc.explore.nodes import Key, signature_in
from statewarc.model.actions import TYPING
from statewarc.model.views import Outcome
from statewarc.rules.yields import RETIRED
from statewarc.text.novelty import NEW


class FruitlessControls:
    """The controls that asked for no data and brought nothing, and that were not on the way to one that did.

    A control that the page did not have counts as one of them if all those that are built like it do.
    """

    def __init__(self, attempts: Sequence[SavedAttempt]) -> None:
        needed = set(_needed(attempts))
        known = (each.key for each in attempts if isinstance(each.ending, Outcome) or each.ending == RETIRED)
        self._keys = {key for key in known if key and key not in needed}
        self._signatures = set(map(signature_in, self._keys)) - set(map(signature_in, needed))

    def __contains__(self, key: object) -> bool:
        return key in self._keys or (isinstance(key, tuple) and signature_in(key) in self._signatures)


def _needed(attempts: Sequence[SavedAttempt]) -> Iterator[Key]:
    """The controls on the way to data or a gain. After typing, a mere hint is likely an echo of what was typed."""
    ways: dict[int, tuple[Key, ...]] = {}
    for each in attempts:
        if not isinstance(outcome := each.ending, Outcome):
            continue
        way = (*ways.get(id(each.source), ()), each.key) if each.key else ()
        if outcome.view:
            ways.setdefault(id(outcome.view), way)
        has_typed = any(key[0] in TYPING for key in way)
        if outcome.payloads or each.gain >= NEW or (each.gain and not has_typed):
            yield from way
