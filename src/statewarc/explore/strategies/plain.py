"""The textbook orders."""

from statewarc.explore.chart import Chart
from statewarc.explore.nodes import Key, Node
from statewarc.explore.strategies.frontier import Frontier


class BreadthFirst:
    def __init__(self) -> None:
        self._frontier = Frontier(lambda node: node.depth)

    def choose(self, chart: Chart, at: Node | None) -> tuple[Node, Key]:
        (node,) = self._frontier.first(chart)
        return self._frontier.take(node, next(iter(node.todo)))


class DepthFirst:
    def __init__(self) -> None:
        self._frontier = Frontier(lambda node: -node.number)

    def choose(self, chart: Chart, at: Node | None) -> tuple[Node, Key]:
        (newest,) = self._frontier.first(chart)
        node = at if at and at.todo else newest
        return self._frontier.take(node, next(iter(node.todo)))
