"""The cheapest known way from where a tab stands to a state: along known edges, or by loading the page again."""

from itertools import islice, pairwise

from statewarc.explore.nodes import Node
from statewarc.model.actions import Action
from statewarc.model.frozen import frozen
from statewarc.model.views import Step

LOAD_COST = 6
"""A load takes about as long as this many actions."""

_HORIZON = 500
"""The edges searched around the tab, so that routing costs no more in a large graph than in a small one."""


@frozen
class Route:
    """A walk along known edges, which begins with a page load or where the tab is."""

    load: bool
    stops: tuple[Node, ...]
    """From where it starts to where it ends."""

    @property
    def step(self) -> Step:
        return Step(self.load, tuple(source.exits[target] for source, target in pairwise(self.stops)))


class Router:
    """Finds the cheapest route from one state to any other. `at` is None for a tab that shows no known state.

    A state beyond the horizon is reached by joining its shortest path from the first view, by a walk or a load.
    """

    def __init__(self, at: Node | None) -> None:
        self.nearby: dict[Node, int] = {at: 0} if at else {}
        """The actions that it takes to walk to each state within the horizon, nearest first."""
        self._before: dict[Node, Node] = {}
        queue = list(self.nearby)
        edges = ((node, following) for node in queue for following in node.exits)
        for node, following in islice(edges, _HORIZON):
            if following not in self.nearby:
                self._before[following], self.nearby[following] = node, self.nearby[node] + 1
                queue.append(following)

    def cost(self, target: Node) -> int:
        return self._cheapest(target)[0]

    def route(self, target: Node) -> Route:
        _, junction = self._cheapest(target)
        stops = [target]
        while stops[-1] is not junction and stops[-1].previous:
            stops.append(stops[-1].previous)
        while junction and stops[-1] in self._before:
            stops.append(self._before[stops[-1]])
        return Route(junction is None, tuple(reversed(stops)))

    def _cheapest(self, target: Node) -> tuple[int, Node | None]:
        """The cost, and the nearby state at which the walk joins the target's path; None for a load."""
        by_load, stop, remaining = LOAD_COST + target.depth, target, 0
        while stop not in self.nearby and stop.previous:
            stop, remaining = stop.previous, remaining + 1
        if stop in self.nearby and (by_walk := self.nearby[stop] + remaining) <= by_load:
            return by_walk, stop
        return by_load, None


def undoing_action(node: Node) -> Action | None:
    """An untried action that is likely to lead to the state before: a like control that did nothing there.

    That is how the tab or option behaves that was the chosen one.
    """
    if node.entry is None:
        return None
    for key, result in node.entry.source.results.items():
        is_alike = result.control.pattern == node.entry.control.pattern and not result.control.guess
        if is_alike and result.is_idle and result.target and key in node.controls and key not in node.results:
            return node.controls[key].action
    return None
