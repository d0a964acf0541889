"""The path that is kept for each state: the shortest, as long as it can be trusted to lead there.

A page can hold state that does not show. Edges that each worked in their turn may then not work in a row, while the
trail, which is what the tab really did, always does.
"""

from collections import deque
from collections.abc import Callable

from statewarc.explore.graph import StateGraph
from statewarc.explore.nodes import Node
from statewarc.model.actions import Action
from statewarc.text.novelty import NEW

Actions = tuple[Action, ...]


def _shortest_paths(graph: StateGraph) -> dict[Node, Actions]:
    """Ties go to the control that comes first on the page, so that a path does not depend on the order of work."""
    paths: dict[Node, Actions] = dict.fromkeys(graph.nodes[:1], ())
    queue = deque(paths)
    while queue:
        node = queue.popleft()
        for key, control in node.controls.items():
            target = node.results[key].target if key in node.results else None
            if target and target in node.exits and target not in paths:
                paths[target] = (*paths[node], control.action)
                queue.append(target)
    return {node: path for node, path in paths.items() if graph.original(node) is node}


def _leads_there(node: Node, path: Actions) -> bool | None:
    return node.checked.get(hash(path), True if path == node.trail else None)


def doubtful_paths(graph: StateGraph) -> list[tuple[Node, Actions]]:
    """The shortest paths that no tab has walked from a fresh load, longest first.

    Once a route has gone astray all must be walked, so a state that brought nothing new keeps its trail.
    """
    return [
        (node, path)
        for node, path in reversed(_shortest_paths(graph).items())
        if _leads_there(node, path) is None
        and not node.foreign_id
        and not (graph.has_misled and _brought_nothing_new(node))
    ]


def _brought_nothing_new(node: Node) -> bool:
    return node.entry is not None and node.entry.gain < NEW


def sure_paths(graph: StateGraph) -> dict[Node, Actions]:
    """For each state its shortest path, or its trail if the shortest is not to be trusted."""
    checks = ((node, path, _leads_there(node, path)) for node, path in _shortest_paths(graph).items())
    return {
        node: path if good or (good is None and not graph.has_misled) else node.trail for node, path, good in checks
    }


def accept_paths(graph: StateGraph, was_kept: Callable[[Node, Actions], bool]) -> None:
    """Mark as checked the paths that an earlier crawl has checked."""
    for node, path in doubtful_paths(graph):
        if (is_good := was_kept(node, path)) or was_kept(node, node.trail):
            node.checked[hash(path)] = is_good
