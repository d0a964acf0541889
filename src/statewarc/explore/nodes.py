"""The explorer's working notes on a state, and on an action fired in it."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from statewarc.model.actions import Action
from statewarc.model.views import Control, View

Key = tuple[str | int, ...]
"""Names a control across states, by what it is and says. Its XPath shifts whenever something opens above it."""


def keyed(controls: Iterable[Control]) -> dict[Key, Control]:
    counts: Counter[Key] = Counter()
    found: dict[Key, Control] = {}
    for control in controls:
        action = control.action
        kind = (action.event, control.pattern.partition(".")[0], action.label, action.value, control.href, control.row)
        counts[kind] += 1
        found[*kind, counts[kind]] = control
    return found


@dataclass(slots=True, eq=False)
class Node:
    number: int
    """In the order found, from 0."""
    view: View
    digest: str
    entry: "Result | None" = field(default=None, repr=False)
    """What first led here; None for the first view."""
    controls: dict[Key, Control] = field(default_factory=dict, repr=False)
    todo: dict[Key, Control] = field(default_factory=dict, repr=False)
    """The controls still to be fired here."""
    results: "dict[Key, Result]" = field(default_factory=dict, repr=False)
    exits: "dict[Node, Action]" = field(default_factory=dict, repr=False)
    """An action for each state that can be reached from here in one step, as far as routes can rely on it."""
    way: "Node | None" = field(default=None, repr=False)
    """The state before this one on the shortest known path from the first view."""
    depth: int = 0
    staleness: float = 0.0
    cut: str = ""
    """Why some of its actions are not tried."""
    foreign_id: str = ""
    """Its id, if another page found it first."""
    detour: tuple[Action, ...] = field(default=(), repr=False)
    """The trail, where it is not the parent's and one action more."""
    checked: dict[int, bool] = field(default_factory=dict, repr=False)
    """By the hash of a path's actions, whether it was seen to lead here."""

    @property
    def trail(self) -> tuple[Action, ...]:
        """The very actions that the tab had fired since its load when it first showed this state."""
        actions, node = [], self
        while node.entry and not node.detour:
            actions.append(node.entry.control.action)
            node = node.entry.source
        return (*node.detour, *reversed(actions))


@dataclass(slots=True, eq=False)
class Result:
    source: Node
    key: Key
    control: Control
    target: Node | None = None
    """None if the action failed, or showed something that is not kept as a state."""
    footprint: frozenset[str] = frozenset()
    """The XPaths of the elements whose content it changed."""
    captures: tuple[str, ...] = ()
    opened: tuple[str, ...] = ()
    fetched: bool = False
    """It made scripts ask for data."""
    withheld: bool = False
    stored: bool = False
    failed: bool = False

    @property
    def is_dud(self) -> bool:
        """It did nothing, beyond following its own link or sending its form."""
        opened = set() if self.control.edits and self.control.guess else set(self.opened) - {self.control.href}
        return not (self.footprint or self.fetched or opened or self.withheld or self.stored or self.failed)
