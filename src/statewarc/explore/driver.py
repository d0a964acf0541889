"""Carrying out the explorer's attempts in one tab, which means first getting the tab to the right state."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from statewarc.explore.explorer import Attempt, Explorer
from statewarc.explore.nodes import Node
from statewarc.explore.panning import Viewports
from statewarc.explore.paths import Actions
from statewarc.explore.routes import Router, undoing_action
from statewarc.model.protocols import Tab
from statewarc.model.views import BROWSER_LOST, Outcome, Step
from statewarc.rules.yields import Patience
from statewarc.text.novelty import NEW

UNREACHABLE = "the state could not be restored"

_LONGEST_DETOUR = 30
"""Actions. A tab that has wandered further loads the page again, so that trails stay short enough to replay."""
_CHECKS_THAT_CONVINCE = 5


@dataclass(slots=True)
class Cost:
    """The page loads and events that exploring has taken, those of restores included."""

    loads: int = 0
    events: int = 0


class TabDriver:
    """Takes attempts from an explorer, restores the state of each in its tab, fires the action, and reports back."""

    def __init__(self, tab: Tab, explorer: Explorer, cost: Cost) -> None:
        self._tab = tab
        self._explorer = explorer
        self._cost = cost
        self._history: Actions = ()
        self._address = ""
        self._steps = 0
        """The loads and events of the attempt under way."""
        self.at: Node | None = None

    async def advance(self) -> bool:
        """Carry out the next attempt, and say whether there was one."""
        attempt = self._explorer.next_attempt(self.at)
        if attempt is None:
            return False
        self._steps = 0
        try:
            outcome = await self._attempt_twice(attempt)
        except BaseException:
            self._explorer.give_back(attempt)
            raise
        node = self._explorer.observe(attempt, outcome, cost=self._steps)
        # A map that has moved is in the same state, but its markers may be out of reach.
        has_moved = node and outcome.view and Viewports(node.view).has_moved(node.view, outcome.view)
        self._stand(None if has_moved else node)
        return True

    async def check_paths(self, doubts: Iterable[tuple[Node, Actions]]) -> None:
        """Walk paths to see that they lead to their states. A few are enough, unless a route has ever gone astray."""
        graph, classes = self._explorer.graph, self._explorer.options.classes
        for count, (node, path) in enumerate(doubt for doubt in doubts if hash(doubt[1]) not in doubt[0].checked):
            is_due = graph.has_misled or (
                count < _CHECKS_THAT_CONVINCE and classes.yields.should_try(classes.path_check())
            )
            if not is_due:
                break
            for position, action in enumerate(path):  # One at a time, which checks the shorter paths on the way.
                view = (await self._perform(Step(load=not position, actions=(action,)))).view
                self._stand(graph.identify(view) if view else None)
                if view is None:
                    break
            is_good = node.checked[hash(path)] = self.at is node
            graph.has_misled |= not is_good
            classes.yields.record(classes.path_check(), NEW * (not is_good), Patience.MEDIUM)

    async def _attempt_twice(self, attempt: Attempt) -> Outcome:
        """Try again if the browser is lost. An action that loses two browsers is fired in no other state."""
        fatal = self._explorer.fatal_actions
        if attempt.key in fatal:
            return Outcome(None, fatal[attempt.key])
        outcome = await self._attempt(attempt)
        if outcome.failure in BROWSER_LOST:
            outcome = await self._attempt(attempt)
        if outcome.failure in BROWSER_LOST and attempt.key:
            fatal[attempt.key] = outcome.failure
        return outcome

    async def _attempt(self, attempt: Attempt) -> Outcome:
        if attempt.source is None:
            return await self._perform(Step(load=True))
        if attempt.key is None:
            return await self._perform(Step(load=True, actions=attempt.source.trail, other_clock_and_seed=True))
        if not await self._restore(attempt.source):
            return Outcome(None, UNREACHABLE)
        is_detour, address = self._history != attempt.source.trail, self._address
        outcome = await self._perform(Step(load=False, actions=(attempt.source.controls[attempt.key].action,)))
        if is_detour and outcome.view and outcome.view.url == address:
            # The address is what the detour left there, and would make the action look like a move to another route.
            outcome = replace(outcome, view=replace(outcome.view, url=attempt.source.view.url))
        if as_link := self._explorer.options.as_link:
            outcome = await as_link(attempt.source.view, outcome)
        return replace(outcome, history=self._history) if is_detour else outcome

    async def _restore(self, node: Node) -> bool:
        """By the cheapest route; failing that, by the very actions that first led there."""
        has_strayed = self._explorer.may_restore and len(self._history) > node.depth + _LONGEST_DETOUR
        at = None if has_strayed else self.at
        if at is node:
            return True
        route, trail = Router(at).route(node), Step(load=True, actions=node.trail)
        if at and route.load and await self._try_undoing(at, node):
            if self.at is node:
                return True
            route = Router(self.at).route(node)
        if route.step != trail:
            if await self._go(route.step, node):
                return True
            self._explorer.graph.disconnect(route.stops)
        return await self._go(trail, node, is_trail=True) or await self._go(trail, node)

    async def _try_undoing(self, at: Node, goal: Node) -> bool:
        """Try to spare a load by a control that may lead one state back. Returns whether one was fired."""
        graph, entry, action = self._explorer.graph, at.entry, undoing_action(at)
        if not (entry and action) or entry.control.pattern in graph.irreversible:
            return False
        if Router(entry.source).route(goal).load:
            return False
        if await self._go(Step(load=False, actions=(action,)), entry.source):
            graph.connect(at, action, entry.source)
        else:
            graph.irreversible.add(entry.control.pattern)
        return True

    async def _go(self, step: Step, node: Node, *, is_trail: bool = False) -> bool:
        """Whether the step leads to the state. Where the trail itself shows something else, that is noise."""
        outcome = await self._perform(step)
        if step.load and outcome.failure in BROWSER_LOST:  # That says nothing about the path.
            outcome = await self._perform(step)
        graph, view = self._explorer.graph, outcome.view
        if view and is_trail and graph.identify(view) is None:
            self._explorer.take_for_noise(node.view.pieces, view)
        has_arrived = view is not None and graph.identify(view) is graph.original(node)
        self._stand(node if has_arrived else None)
        return has_arrived

    def _stand(self, node: Node | None) -> None:
        self.at = node
        if node and len(self._history) <= node.depth:
            node.checked[hash(self._history)] = True

    async def _perform(self, step: Step) -> Outcome:
        self.at = None
        self._history = step.actions if step.load else self._history + step.actions
        self._cost.loads += step.load
        self._cost.events += len(step.actions)
        self._steps += step.load + len(step.actions)
        outcome = await self._tab.perform(step)
        self._address = outcome.view.url if outcome.view else ""
        if outcome.failure in BROWSER_LOST:
            self._explorer.note_lost_browser()
        return outcome
