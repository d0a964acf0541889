"""The textbook orders."""

from statewarc.explore.chart import Chart
from statewarc.explore.nodes import Key, Node


class BreadthFirst:
    def choose(self, chart: Chart, at: Node | None) -> tuple[Node, Key]:
        node = min(chart.open, key=lambda node: (node.depth, node.number))
        return node, next(iter(node.todo))


class DepthFirst:
    def choose(self, chart: Chart, at: Node | None) -> tuple[Node, Key]:
        node = at if at and at.todo else max(chart.open, key=lambda node: node.number)
        return node, next(iter(node.todo))
