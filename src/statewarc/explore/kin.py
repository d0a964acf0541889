"""What an app has shown and done, for when it is entered again by another of its routes."""

from collections.abc import Set
from dataclasses import field

from statewarc.explore.nodes import Key
from statewarc.explore.novelty import Seen
from statewarc.model.frozen import frozen


@frozen
class Kin:
    """A deep link can open a view that no click led to. Without this, the whole app would be explored behind it."""

    seen: Seen = field(default_factory=Seen)
    controls: Set[Key] = frozenset()
