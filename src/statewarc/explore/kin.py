"""What an app has shown and done, for when it is entered again by another of its routes."""

from collections.abc import Set
from dataclasses import dataclass, field

from statewarc.explore.nodes import Key
from statewarc.explore.novelty import Seen


@dataclass(frozen=True, slots=True)
class Kin:
    """A deep link can open a view that no click led to. Without this, the whole app would be explored behind it."""

    seen: Seen = field(default_factory=Seen)
    controls: Set[Key] = frozenset()
