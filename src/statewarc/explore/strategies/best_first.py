"""The action that promises most for what it costs to get to."""

from collections.abc import Callable

from statewarc.explore.chart import Chart
from statewarc.explore.nodes import Key, Node
from statewarc.explore.routes import Router

_STALE_COST = 30


class BestFirst:
    def __init__(self, relevance: Callable[[str], float] | None = None) -> None:
        self._relevance = relevance

    def choose(self, chart: Chart, at: Node | None) -> tuple[Node, Key]:
        router = Router(at)
        is_good_here = at and at.todo and not at.staleness
        node = at if at and is_good_here else min(chart.open, key=lambda n: router.cost(n) + _STALE_COST * n.staleness)
        return node, min(node.todo, key=lambda key: node.todo[key].guess)
