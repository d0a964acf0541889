"""Decides what to try next on one page. It hands out attempts and is told their outcomes, and does no I/O itself.

Three parts share the decision. `independence` says which of a state's actions may do something that they did not do
in the state before. The strategy puts those in order. When an action's turn comes, `rules/yields` says whether its
class is still worth trying.
"""

from collections import defaultdict, deque
from collections.abc import Awaitable, Callable

from statewarc.explore.action_classes import ActionClasses
from statewarc.explore.graph import StateGraph
from statewarc.explore.independence import Independence
from statewarc.explore.inputs import typical_word, with_value
from statewarc.explore.masks import may_show_clock_or_seed, player_masks
from statewarc.explore.nodes import Key, Node, Result, keyed
from statewarc.explore.panning import Viewports
from statewarc.explore.repeats import depth_with_repeats, with_repeats
from statewarc.explore.server_noise import ServerNoise
from statewarc.explore.strategies import Strategy
from statewarc.explore.translations import TRANSLATED, LanguagePickers
from statewarc.model.frozen import frozen
from statewarc.model.graphs import OmissionCounts, OmissionKind
from statewarc.model.protocols import Equivalence
from statewarc.model.settings import PageLimits
from statewarc.model.sockets import is_socket
from statewarc.model.views import GONE, Outcome, Piece, View
from statewarc.rules.yields import RETIRED, Patience
from statewarc.text.novelty import NEW

MAX_STATES, MAX_ACTION_DEPTH = "max-states", "max-action-depth"
STOP_RULE = "the stop rule"
SET_ASIDE = "the page kept crashing or hanging the browser"

_MOST_BROWSERS_LOST = 6
_LONGEST_WAY_TO_A_SECOND_LOOK = 3


@frozen
class Attempt:
    """Fire a control in a state. With no control, see the state under another clock and seed; with neither, load."""

    source: Node | None = None
    key: Key | None = None


@frozen
class ExploreOptions:
    """How to explore a page."""

    limits: PageLimits
    strategy: Strategy
    classes: ActionClasses
    equivalence: Equivalence | None = None
    masking: bool = True
    stop: Callable[[Node], bool] = lambda node: False
    """Whether to keep a state without exploring it."""
    known_elsewhere: Callable[[str, str], str | None] = lambda url, digest: None
    """The id of another page's state with that address and digest."""
    is_trivial: Callable[[str, str], bool] = lambda one, other: False
    """Whether two texts differ only in such things as times and tokens."""
    as_link: Callable[[View, Outcome], Awaitable[Outcome]] | None = None
    """Given a view and the outcome of an action in it, takes the view out of an outcome that shows another page."""


class Explorer:
    """Builds the state graph of one page from the outcomes of the attempts that it hands out."""

    may_restore = True

    def __init__(self, url: str, options: ExploreOptions) -> None:
        self.url = url
        self.options = options
        self.graph = StateGraph(options.equivalence)
        self.omissions = OmissionCounts()
        self.independence = Independence(self.graph)
        self.journal: list[tuple[Attempt, Outcome | str]] = []
        """Each attempt that has ended, with its outcome or the reason why it was skipped."""
        self.skipped: dict[tuple[Node, Key], str] = {}
        """The actions whose turn came and that were not fired, with the reason."""
        self.left_out: defaultdict[str, list[tuple[Node, Key]]] = defaultdict(list)
        """Those of them that a retired class left out, by its name."""
        self.revived: list[str] = []
        """The classes that this page has revived. Other pages may have left out actions of theirs."""
        self.first_load = Outcome(None)
        self.ended = ""
        """The limit that ended the page early."""
        self.fatal_actions: dict[Key, str] = {}
        """How each of them loses a browser."""
        self._classes, self._yields = options.classes, options.classes.yields
        self._browsers_lost = 0
        self._urgent = deque([Attempt()])
        self._second_looks: set[str] = set()
        self._server_noise = ServerNoise(self.graph, options.is_trivial)
        self._language_pickers = LanguagePickers()
        self._word = ""

    @property
    def backlog(self) -> int:
        return 0 if self.ended else len(self._urgent) + sum(len(node.todo) for node in self.graph.open)

    def next_attempt(self, at: Node | None) -> Attempt | None:
        """What a tab that shows that state should do. None: nothing, unless an attempt under way finds more."""
        while not self.ended:
            if self._urgent:
                return self._urgent.popleft()
            if not self.graph.open:
                break
            way_back = _way_back(at) if at and self.may_restore else None
            if not (choice := way_back or self.options.strategy.choose(self.graph, at)):
                self.graph.open.clear()
                break
            node, key = choice
            if barred := node.controls[key].barred:
                self.skip(node, key, barred)
            elif not self._yields.should_try(self._classes.work(node, key)):
                self.left_out[self._yields.note_left_out(self._classes.work(node, key))].append((node, key))
                self.skip(node, key, RETIRED)
            else:
                return self.claim(Attempt(node, key))
        return None

    def claim(self, attempt: Attempt) -> Attempt:
        """Take an attempt off the lists of what is to be done."""
        if attempt.source and attempt.key:
            self.skipped.pop((attempt.source, attempt.key), None)
            attempt.source.todo.pop(attempt.key, None)
            if not attempt.source.todo:
                self.graph.open.pop(attempt.source, None)
        elif attempt in self._urgent:
            self._urgent.remove(attempt)
        return attempt

    def give_back(self, attempt: Attempt) -> None:
        """An attempt was cut short, and is still to be done."""
        if attempt.source and attempt.key:
            self._plan_actions([(attempt.source, attempt.key)])
        else:
            self._urgent.appendleft(attempt)

    def skip(self, node: Node, key: Key, reason: str) -> None:
        self.journal.append((self.claim(Attempt(node, key)), reason))
        self.skipped[node, key] = reason
        self._conclude(Result(node, key, node.controls[key]))

    def note_lost_browser(self) -> None:
        self._browsers_lost += 1
        if self._browsers_lost >= _MOST_BROWSERS_LOST:
            self.ended = self.ended or SET_ASIDE

    def observe(self, attempt: Attempt, outcome: Outcome, *, cost: int = 0, gain: float = 0) -> Node | None:
        """Take in how an attempt ended, and return the state that it led to, if any.

        `cost` is the number of loads and events that it took. An outcome that is carried over has none, and keeps the
        `gain` that it had, so that the graph does not depend on which page of a crawl comes first.
        """
        self.journal.append((attempt, outcome))
        for url in outcome.sockets:
            self.omissions.add(OmissionKind.FAILURE, "the page's security policy hides a WebSocket", url)
        if outcome.last_dependency and is_socket(outcome.last_dependency.request.url):
            self.graph.has_misled = True  # An answer may depend on the route, so each path is tried as it is stored.
        if outcome.view:
            self._mask_viewers(outcome.view)
        if outcome.view and outcome.earlier:
            self.take_for_noise(outcome.earlier, outcome.view)
        known = len(self.graph.nodes)
        if attempt.source is None:
            node = self._observe_load(outcome)
        elif attempt.key is None:
            found_noise = outcome.view is not None and self.take_for_noise(attempt.source.view.pieces, outcome.view)
            self._yields.record(self._classes.second_look(attempt.source), NEW * found_noise, Patience.LOW, cost=cost)
            return None
        else:
            node = self._observe_action(attempt.source, attempt.key, outcome, cost, gain)
        is_fresh = node and node.number >= known and cost and not node.foreign_id
        if node and is_fresh and may_show_clock_or_seed(outcome, node.entry.footprint if node.entry else None):
            self._plan_second_look(node)
        return node

    def _mask_viewers(self, view: View) -> None:
        """Where a map has been moved to, and how far a film has played, tell no states apart."""
        masks = [*Viewports(view).masks, *player_masks(view.pieces)]
        if new := [mask for mask in masks if mask not in self.graph.masks.lines]:
            self.graph.adopt_masks(new)

    def take_for_noise(self, pieces: tuple[Piece, ...], view: View) -> bool:
        """Mask what differs between two sights of one state. Returns whether there is a new mask."""
        is_new = self.options.masking and self.graph.mask(pieces, view.pieces)
        if is_new:
            self._classes.note_seen(self.graph.masks.apply(view.pieces))
        return is_new

    def _observe_load(self, outcome: Outcome) -> Node | None:
        self.first_load = outcome
        if outcome.view is None:
            self.omissions.add(OmissionKind.FAILURE, outcome.failure)
            return None
        self._word = typical_word(outcome.view.pieces)
        self._classes.note_first_view(outcome.view)
        self._classes.note_seen([*outcome.view.pieces, *self.graph.masks.apply(outcome.view.pieces)], outcome.payloads)
        return self._add_state(outcome.view, None, outcome)

    def _observe_action(self, source: Node, key: Key, outcome: Outcome, cost: int, gain: float) -> Node | None:
        control, view, work = source.controls[key], outcome.view, self._classes.work(source, key)
        result = Result(source, key, control, work, gain=gain, captures=outcome.captures, opened=outcome.opened)
        result.fetched, result.withheld, result.stored = bool(outcome.payloads), outcome.withheld, outcome.stored
        source.results[key] = result
        if outcome.failure == GONE and control.guess:  # Nothing says that it would have reacted.
            result.failed = True
            self.omissions.add(OmissionKind.SKIPPED, GONE, control.action.label or str(control.action))
        elif outcome.failure:
            result.failed, source.cut_reason = True, outcome.failure
            self.omissions.add(OmissionKind.FAILURE, outcome.failure, control.action.label or str(control.action))
        elif view:
            self._place(result, view, outcome)
        else:
            result.gain = max(gain, self._classes.gain(result, (), outcome, is_repeat=False))
        self._credit(result, cost)
        self._conclude(result)
        return result.target

    def _place(self, result: Result, view: View, outcome: Outcome) -> None:
        """Find or add the state that the action led to."""
        graph, source = self.graph, result.source
        if self.options.masking and outcome.payloads and self._server_noise.mask(view, outcome.captures):
            self._classes.note_seen(graph.masks.apply(view.pieces))
        result.target = graph.identify(view)
        pieces = () if result.target else graph.masks.apply(view.pieces)
        is_repeat = outcome.captures in self._server_noise
        result.gain = max(result.gain, self._classes.gain(result, pieces, outcome, is_repeat=is_repeat))
        if is_translation := result.target is None and self._language_pickers.translated(result, view):
            result.gain = 0
        if result.target is not graph.original(source):
            result.footprint = graph.footprint(source.view, view)
        if result.target is None and self._is_worth_keeping(result) and self._has_room(result):
            self._add_state(view, result, outcome, TRANSLATED * is_translation)
        if result.target:
            for node in graph.connect(source, result.control.action, result.target):
                if node.cut_reason == MAX_ACTION_DEPTH:
                    self._plan(node)

    def _is_worth_keeping(self, result: Result) -> bool:
        control = result.control
        if control.edits and not (control.group or result.fetched) and result.footprint <= {control.action.xpath}:
            result.footprint = frozenset()  # A value that nothing reads.
            return False
        return result.gain > 0 or not self.independence.is_probe(result.source, result.key)

    def _has_room(self, result: Result) -> bool:
        if len(self.graph.nodes) >= self.options.limits.max_states:
            self.ended = result.source.cut_reason = MAX_STATES
            self.omissions.add(OmissionKind.LIMIT, MAX_STATES, result.control.action.label)
            return False
        return True

    def _credit(self, result: Result, cost: int) -> None:
        """Tell the action's classes what it brought, and plan again what a class that is live once more left out."""
        self.revived += self._classes.record(result, cost)
        if result.gain < NEW:
            return
        for name, actions in self.left_out.items():
            if actions and not self._yields.classes[name].is_retired:
                self._take_back(name, actions)

    def _take_back(self, name: str, actions: list[tuple[Node, Key]]) -> None:
        live = [action for action in actions if not self._yields.is_retired(self._classes.work(*action))]
        actions[:] = [action for action in actions if self._yields.is_retired(self._classes.work(*action))]
        self._yields.note_taken_back(name, len(live))
        self._plan_actions(live)

    def _conclude(self, result: Result) -> None:
        self._plan_actions(self.independence.learn(result))
        if result.control.dismisses_wall and not (result.target and result.target.entry is result):
            self._open(result.source, despite_wall=True)

    def _add_state(self, view: View, entry: Result | None, outcome: Outcome, cut_reason: str = "") -> Node:
        node = self.graph.add(view, entry)
        if entry:
            entry.target, node.detour = node, outcome.history
        self._server_noise.add(node)
        node.foreign_id = self.options.known_elsewhere(view.url, node.digest) or ""
        node.cut_reason = STOP_RULE if self.options.stop(node) else cut_reason
        if not (node.foreign_id or node.cut_reason):
            self._plan(node)
        return node

    def _plan_second_look(self, node: Node) -> None:
        """Once a page for each class of action, where the way is short. Restores find the noise that this does not."""
        work = self._classes.second_look(node)
        is_wanted = (
            self.options.masking
            and work.name not in self._second_looks
            and len(node.trail) <= _LONGEST_WAY_TO_A_SECOND_LOOK
        )
        if is_wanted and self._yields.should_try(work):
            self._second_looks.add(work.name)
            self._urgent.append(Attempt(node))

    def _plan(self, node: Node) -> None:
        is_too_deep = node.view.controls and depth_with_repeats(node) >= self.options.limits.max_action_depth
        node.cut_reason = MAX_ACTION_DEPTH if is_too_deep else ""
        if not is_too_deep:
            self._open(node)

    def _open(self, node: Node, *, despite_wall: bool = False) -> None:
        """Plan the state's actions. Where a consent wall stands, that is at first only the one that dismisses it."""
        usable = Viewports(node.view).without_moves(node.view.controls)
        offered = with_repeats(usable, node, self.options.limits.max_action_depth)
        controls = [with_value(control, self._word) for control in offered]
        dismissals = [control for control in controls if control.dismisses_wall]
        node.controls = keyed(dismissals if dismissals and not despite_wall else controls)
        self._classes.note_links(node)
        self._plan_actions(_first_guesses_last(self.independence.plan(node)))

    def _plan_actions(self, actions: list[tuple[Node, Key]]) -> None:
        for node, key in actions:
            if key not in node.results:
                self.skipped.pop((node, key), None)
                node.todo[key] = node.controls[key]
                self.graph.open[node] = None


def _first_guesses_last(actions: list[tuple[Node, Key]]) -> list[tuple[Node, Key]]:
    """The first of a row of tabs or options is usually the chosen one, which does nothing. It is a poor sample."""
    firsts = {node.controls[key].pattern: key for node, key in reversed(actions) if node.controls[key].guess}
    poor = set(firsts.values())
    return sorted(actions, key=lambda action: action[1] in poor)


def _way_back(node: Node) -> tuple[Node, Key] | None:
    """What folds a page up tends to unfold it too. Finding that out at once saves a load each time a tab is here."""
    if node.exits or node.entry is None or node.entry.gain:
        return None
    came_by = node.entry.control.action
    alike = (key for key, control in node.todo.items() if control.action.xpath == came_by.xpath)
    return next(((node, key) for key in alike if node.todo[key].action.event is came_by.event), None)
