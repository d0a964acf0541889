"""The user's own Python rules for exploring, and the plain values that they are shown."""

from collections.abc import Callable, Hashable
from typing import TypedDict

from statewarc.model.frozen import frozen


class StateSeen(TypedDict):
    url: str
    title: str
    text: str


class StateReached(StateSeen):
    depth: int
    """Actions from the page's first view."""


class ActionOffered(TypedDict):
    event: str
    tag: str
    label: str
    value: str
    xpath: str
    attributes: dict[str, str]


StopRule = Callable[[StateReached], bool]
"""True keeps the state without exploring it."""
Priority = Callable[[StateReached, ActionOffered], float]
"""The action that scores highest is fired next."""
StateKey = Callable[[StateSeen], Hashable]
"""Views of one page that have equal keys are one state."""


@frozen
class Hooks:
    stop: StopRule | None = None
    strategy: Priority | None = None
    equivalence: StateKey | None = None


NO_HOOKS = Hooks()
