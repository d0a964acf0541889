"""Turns an explorer's working graph into the stored one: ids, paths, edge classes, and what was left out."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace

from statewarc.explore.explorer import MAX_ACTION_DEPTH, STOP_RULE, Explorer
from statewarc.explore.nodes import Key, Node, Result
from statewarc.explore.paths import sure_paths
from statewarc.explore.translations import TRANSLATED
from statewarc.model.actions import Path
from statewarc.model.graphs import (
    NEEDED_RESTORE,
    ONLY_FIGURES,
    ActionClass,
    Edge,
    Omission,
    OmissionCounts,
    OmissionKind,
    PageGraph,
    State,
    state_id,
)
from statewarc.model.links import Link, Provenance
from statewarc.rules.yields import RETIRED
from statewarc.text.novelty import NEW

INDEPENDENT = "the action was tried in another state, and does not depend on this one"

_CUT_KINDS = {MAX_ACTION_DEPTH: OmissionKind.LIMIT, STOP_RULE: OmissionKind.SKIPPED, TRANSLATED: OmissionKind.SKIPPED}


def finished_graph(explorer: Explorer, earlier_ids: Mapping[str, str] | None = None) -> PageGraph:
    """The graph to store. `earlier_ids` has the ids that states had in the last crawl, by digest and by path."""
    graph = explorer.graph
    omissions = tuple(_left_out(explorer))
    if not graph.nodes:
        return PageGraph(explorer.url, "", (), omissions=omissions)
    paths = {node: Path(explorer.url, actions) for node, actions in sure_paths(graph).items()}
    ids = _ids(paths, earlier_ids or {})
    opened: defaultdict[Node, list[Link]] = defaultdict(list, {graph.root: [*map(Link, explorer.first_load.opened)]})
    results = [result for node in graph.nodes for result in node.results.values()]
    for result in results:
        control = result.control
        provenance = Provenance.FORM_CHOICE if control.edits and not control.href else Provenance.LINK
        links = (Link(url, label=control.action.label, provenance=provenance) for url in result.opened)
        opened[graph.original(result.source)] += links
    unfinished = {node for node, key in explorer.skipped if _is_cut_run(explorer, node, key)}
    states = tuple(
        _state(node, ids[node], path, opened[node], is_cut=node in unfinished)
        for node, path in paths.items()
        if not node.foreign_id
    )
    edges = tuple(dict.fromkeys(_edges(explorer, results, ids)))
    page_graph = PageGraph(explorer.url, ids[graph.root], states, edges, omissions, explorer.first_load.captures)
    return replace(page_graph, masks=tuple(graph.masks.lines))


def _ids(paths: Mapping[Node, Path], earlier: Mapping[str, str]) -> dict[Node, str]:
    """A state keeps its id if it shows what it did, or else if it is reached as it was."""
    ids = {node: node.foreign_id for node in paths if node.foreign_id}
    taken = set(ids.values())
    for name_of in (lambda node: node.digest, lambda node: str(paths[node])):
        for node in paths.keys() - ids.keys():
            if (old := earlier.get(name_of(node))) and old not in taken:
                ids[node] = old
                taken.add(old)
    taken.update(earlier.values())
    for node, path in paths.items():
        if node not in ids:
            is_taken = state_id(path) in taken
            ids[node] = state_id(replace(path, url=f"{path.url} {node.digest}") if is_taken else path)
            taken.add(ids[node])
    return ids


def _state(node: Node, name: str, path: Path, opened: list[Link], *, is_cut: bool) -> State:
    view, explored = node.view, not (is_cut or node.todo or (node.cut_reason and node.view.controls))
    return State(name, path, view.url, view.title, view.text, node.digest, explored, view.dom, tuple(opened))


def _edges(explorer: Explorer, results: list[Result], ids: Mapping[Node, str]) -> Iterator[Edge]:
    original = explorer.graph.original
    kept = [result for result in results if result.target and not result.is_idle]
    by_key: defaultdict[Key, list[Result]] = defaultdict(list)
    for result in kept:
        by_key[result.key].append(result)
    spared = {key for _, key in explorer.independence.spared}
    classes = {key: _class_of(alike, key in spared, explorer.graph.root) for key, alike in by_key.items()}
    for result in kept:
        action_class = ActionClass.FORBIDDEN if result.withheld else classes[result.key]
        source, target = ids[original(result.source)], ids[original(result.target or result.source)]
        yield Edge(source, target, result.control.action, action_class, result.captures)


def _class_of(results: list[Result], spared: bool, root: Node) -> ActionClass:
    targets = {result.target.digest for result in results if result.target}
    if targets == {root.digest} and any(result.source is not root for result in results):
        return ActionClass.RESETTING
    effects = {
        _effect(result) for result in results if not (result.source.entry and result.source.entry.key == result.key)
    }
    return ActionClass.INDEPENDENT if len(targets) == 1 or (spared and len(effects) == 1) else ActionClass.DEPENDENT


def _effect(result: Result) -> frozenset[str]:
    pieces = result.target.view.pieces if result.target else ()
    return frozenset(content for xpath, content in pieces if xpath in result.footprint)


def _is_cut_run(explorer: Explorer, node: Node, key: Key) -> bool:
    """Whether a control was given up while each use still changed a number. A pager and a counter look alike there."""
    entry = node.entry
    before = entry and entry.source.entry
    if not (entry and before and 0 < entry.gain < NEW and explorer.skipped[node, key] == RETIRED):
        return False
    return before.control.pattern == entry.control.pattern == node.controls[key].pattern and not node.inherits(key)


def _left_out(explorer: Explorer) -> Iterator[Omission]:
    counts = OmissionCounts(explorer.omissions)
    if explorer.ended and not explorer.graph.nodes:
        counts.add(OmissionKind.LIMIT, explorer.ended)
    for node in explorer.graph.nodes:
        if node.cut_reason in _CUT_KINDS and node.view.controls:
            label = node.entry.control.action.label if node.entry else ""
            counts.add(_CUT_KINDS[node.cut_reason], node.cut_reason, label)
    for kind, reason, node, key in _untried(explorer):
        action = node.controls[key].action
        counts.add(kind, reason, action.label or str(action))
    return iter(counts)


def _untried(explorer: Explorer) -> Iterator[tuple[OmissionKind, str, Node, Key]]:
    kind = OmissionKind.LIMIT if explorer.ended else OmissionKind.SKIPPED
    for node in explorer.graph.nodes:
        yield from ((kind, explorer.ended or NEEDED_RESTORE, node, key) for key in node.todo)
    for (node, key), reason in explorer.skipped.items():
        if _is_cut_run(explorer, node, key):
            yield OmissionKind.TRAP, ONLY_FIGURES, node, key
        else:
            yield OmissionKind.SKIPPED, reason, node, key
    for node, key in explorer.independence.spared:
        if key not in node.results and (node, key) not in explorer.skipped:
            yield OmissionKind.SKIPPED, INDEPENDENT, node, key
