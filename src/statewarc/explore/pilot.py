"""Carrying out the explorer's trials in one tab, which means first getting the tab to the right state."""

from dataclasses import dataclass

from statewarc.explore.explorer import Explorer, Trial
from statewarc.explore.nodes import Node
from statewarc.explore.routes import Router
from statewarc.model.protocols import Tab
from statewarc.model.views import CRASHED, Outcome, Step

UNREACHABLE = "the state could not be restored"


@dataclass(slots=True)
class Effort:
    loads: int = 0
    events: int = 0


class Pilot:
    def __init__(self, tab: Tab, explorer: Explorer, effort: Effort) -> None:
        self._tab = tab
        self._explorer = explorer
        self._effort = effort
        self.at: Node | None = None

    async def advance(self) -> bool:
        """Carry out the next trial, and say whether there was one."""
        trial = self._explorer.next_trial(self.at)
        if trial is None:
            return False
        try:
            outcome = await self._attempt(trial)
            if outcome.failure == CRASHED:  # Once is bad luck.
                outcome = await self._attempt(trial)
        except BaseException:
            self._explorer.give_back(trial)
            raise
        self.at = self._explorer.observe(trial, outcome)
        return True

    async def _attempt(self, trial: Trial) -> Outcome:
        if trial.source is None:
            return await self._perform(Step(load=True))
        if trial.key is None:
            return await self._perform(Step(load=True, actions=trial.source.trail, other_luck=True))
        if not await self._restore(trial.source):
            return Outcome(None, UNREACHABLE)
        return await self._perform(Step(load=False, actions=(trial.source.controls[trial.key].action,)))

    async def _restore(self, node: Node) -> bool:
        """By the cheapest route; failing that, by the very actions that first led there."""
        if self.at is node:
            return True
        chart, route, trail = self._explorer.chart, Router(self.at).route(node), Step(load=True, actions=node.trail)
        if route.step != trail:
            if self._shows(await self._perform(route.step), node):
                return True
            chart.disconnect(route.stops)
        outcome = await self._perform(trail)
        if outcome.failure == CRASHED:
            outcome = await self._perform(trail)
        if outcome.view and chart.identify(outcome.view) is None:
            self._explorer.take_for_noise(node.view.pieces, outcome.view)
        return self._shows(outcome, node)

    def _shows(self, outcome: Outcome, node: Node) -> bool:
        chart = self._explorer.chart
        return outcome.view is not None and chart.identify(outcome.view) is chart.original(node)

    async def _perform(self, step: Step) -> Outcome:
        self.at = None
        self._effort.loads += step.load
        self._effort.events += len(step.actions)
        return await self._tab.perform(step)
