"""The graph of one page as far as it is known: which view is which state, and the ways between states."""

from collections import Counter, defaultdict, deque
from collections.abc import Hashable, Sequence
from dataclasses import replace
from itertools import pairwise

from statewarc.explore.masks import Masks
from statewarc.explore.nodes import Node, Result
from statewarc.model.actions import Action
from statewarc.model.protocols import Equivalence
from statewarc.model.views import Piece, View


class StateGraph:
    """The states of one page that have been found so far, with the shortest known way to each."""

    def __init__(self, equivalence: Equivalence | None = None) -> None:
        self.nodes: list[Node] = []
        self.open: dict[Node, None] = {}
        """The states that have something to do, in the order that they got it."""
        self.masks = Masks()
        self.has_misled = False
        """A route has led elsewhere, so the page has state that does not show."""
        self.irreversible: set[str] = set()
        """The signatures of the actions that a control has failed to undo."""
        self._equivalence = equivalence
        self._by_digest: dict[str, Node] = {}
        self._buckets: defaultdict[Hashable, list[tuple[View, Node]]] = defaultdict(list)

    @property
    def root(self) -> Node:
        return self.nodes[0]

    def identify(self, view: View) -> Node | None:
        """The state that the view shows, if it is a known one."""
        node = self._by_digest.get(self.masks.digest(view.pieces))
        if node or self._equivalence is None:
            return node
        masked = self._masked(view)
        alike = {node: other for key in self._equivalence.keys(masked) for other, node in self._buckets.get(key, ())}
        return next((node for node, other in alike.items() if self._equivalence.same(masked, other)), None)

    def original(self, node: Node) -> Node:
        """The first state with the node's digest. Two states become one when the noise between them is masked."""
        return self._by_digest[node.digest]

    def add(self, view: View, entry: Result | None) -> Node:
        node = Node(len(self.nodes), view, self.masks.digest(view.pieces), entry)
        if entry:
            node.previous, node.depth = entry.source, entry.source.depth + 1
        self.nodes.append(node)
        self._index(node)
        return node

    def _index(self, node: Node) -> None:
        if self._by_digest.setdefault(node.digest, node) is node and self._equivalence:
            masked = self._masked(node.view)
            for key in self._equivalence.keys(masked):
                self._buckets[key].append((masked, node))

    def _masked(self, view: View) -> View:
        return replace(view, pieces=tuple(self.masks.apply(view.pieces)))

    def mask(self, one: Sequence[Piece], other: Sequence[Piece], *, fine: bool = False) -> bool:
        """Take what differs between two sights of one state for noise. Returns whether any of it is new."""
        if is_new := self.masks.learn(one, other, fine=fine):
            self._index_anew()
        return is_new

    def adopt_masks(self, lines: Sequence[str]) -> None:
        self.masks = Masks(dict.fromkeys([*lines, *self.masks.lines]))
        self._index_anew()

    def _index_anew(self) -> None:
        self._by_digest.clear()
        self._buckets.clear()
        for node in self.nodes:
            node.digest = self.masks.digest(node.view.pieces)
            self._index(node)

    def footprint(self, before: View, after: View) -> frozenset[str]:
        """The XPaths of the elements whose content differs. Content that only moved does not count."""
        old, new = set(self.masks.apply(before.pieces)), set(self.masks.apply(after.pieces))
        gone, come = old - new, new - old
        balance = Counter(content for _, content in come)
        balance.subtract(content for _, content in gone)
        changed = frozenset(xpath for xpath, content in gone | come if balance[content])
        return changed or frozenset(xpath for xpath, _ in gone | come)  # Then it is the order that changed.

    def connect(self, source: Node, action: Action, target: Node) -> list[Node]:
        """Add an edge. Returns the states that it brings nearer to the first view."""
        if target is source:
            return []
        source.exits.setdefault(target, action)
        nearer, queue = [], deque([source])
        while queue:
            node = queue.popleft()
            for following in node.exits:
                if following.depth > node.depth + 1:
                    following.previous, following.depth = node, node.depth + 1
                    nearer.append(following)
                    queue.append(following)
        return nearer

    def disconnect(self, stops: Sequence[Node]) -> None:
        """Stop relying on a route that led elsewhere. The steps by which states were first found stay."""
        self.has_misled = True
        for source, target in pairwise(stops):
            if target.entry and target.entry.source is source:
                source.exits[target] = target.entry.control.action
            else:
                source.exits.pop(target, None)
        reached, queue = {self.root}, deque([self.root])
        while queue:
            node = queue.popleft()
            for following in node.exits.keys() - reached:
                following.previous, following.depth = node, node.depth + 1
                reached.add(following)
                queue.append(following)
