"""The cheapest known way from where a tab stands to a state: on foot, or by loading the page again."""

from dataclasses import dataclass
from itertools import pairwise

from statewarc.explore.nodes import Node
from statewarc.model.views import Step

LOAD_COST = 6
"""A load takes about as long as this many actions."""


@dataclass(frozen=True, slots=True)
class Route:
    load: bool
    stops: tuple[Node, ...]
    """From where it starts to where it ends."""

    @property
    def step(self) -> Step:
        return Step(self.load, tuple(source.exits[target] for source, target in pairwise(self.stops)))


class Router:
    """Answers for one starting point. `at` is None for a tab that shows no known state."""

    def __init__(self, at: Node | None) -> None:
        self._before: dict[Node, Node | None] = {at: None} if at else {}
        self._steps = dict.fromkeys(self._before, 0)
        self._edge = list(self._before)
        self._radius = 0

    def cost(self, target: Node) -> int:
        by_load = LOAD_COST + target.depth
        while target not in self._steps and self._edge and self._radius < by_load:
            self._widen()
        return min(self._steps.get(target, by_load), by_load)

    def _widen(self) -> None:
        self._radius += 1
        edge, self._edge = self._edge, []
        for node in edge:
            for following in node.exits:
                if following not in self._steps:
                    self._before[following], self._steps[following] = node, self._radius
                    self._edge.append(following)

    def route(self, target: Node) -> Route:
        on_foot = self.cost(target) == self._steps.get(target)
        stops: list[Node] = []
        stop: Node | None = target
        while stop:
            stops.append(stop)
            stop = self._before[stop] if on_foot else stop.way
        return Route(not on_foot, tuple(reversed(stops)))
