"""Sites played by a function from a state to what it shows, and explorations of them with no browser."""

import asyncio
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, get_args

from hypothesis import settings
from hypothesis import strategies as st

from statewarc.explore.action_classes import ActionClasses
from statewarc.explore.driver import Cost, TabDriver
from statewarc.explore.explorer import ExploreOptions, Explorer
from statewarc.explore.finish import finished_graph
from statewarc.explore.paths import doubtful_paths
from statewarc.explore.strategies import strategy_named
from statewarc.model.actions import Action, Event
from statewarc.model.graphs import PageGraph
from statewarc.model.settings import Exploring, PageLimits
from statewarc.model.views import Control, Outcome, Step, View
from statewarc.rules.yields import Yields
from statewarc.text.novelty import SeenContent

STRATEGIES = get_args(Exploring.model_fields["strategy"].annotation)
URL = "http://played.example/"


def word(number: int) -> str:
    """A different word for each number, since figures alone do not count as news."""
    return "w" + "".join("bcdfghklpq"[int(digit)] for digit in str(number))


@dataclass(frozen=True)
class Text:
    place: str
    words: str


@dataclass(frozen=True)
class Button(Text):
    to: Any
    control: Mapping[str, Any] = field(default_factory=dict)
    """Fields of its Control."""
    outcome: Mapping[str, Any] = field(default_factory=dict)
    """Fields of the Outcome of clicking it."""


@dataclass
class Site:
    start: Any
    show: Callable[[Any], Iterable[Text]]

    def view(self, state: Any) -> View:
        shown = [element for element in self.show(state) if element.words]
        pieces = tuple((_xpath(element), element.words) for element in shown)
        controls = tuple(_control(element) for element in shown if isinstance(element, Button))
        return View(URL, pieces, controls, text="\n".join(element.words for element in shown))

    def button(self, state: Any, action: Action) -> Button | None:
        buttons = (element for element in self.show(state) if isinstance(element, Button))
        return next((button for button in buttons if _xpath(button) == action.xpath), None)

    def text_after(self, actions: Iterable[Action]) -> str:
        state = self.start
        for action in actions:
            state = self.button(state, action).to
        return self.view(state).text


def _xpath(element: Text) -> str:
    return f"/html/body/{element.place}"


def _control(button: Button) -> Control:
    pattern = "".join(letter for letter in button.place if letter not in "[0123456789]")
    return Control(
        **{"action": Action(Event.CLICK, _xpath(button), button.words), "pattern": pattern, **button.control}
    )


def graph_site(targets: Sequence[Sequence[int]] | Mapping[int, Sequence[int]]) -> Site:
    """State n has a button for each of `targets[n]`. No two buttons say the same."""

    def show(state: int) -> Iterable[Text]:
        yield Text("p", f"about {word(state)}")
        for number, target in enumerate(targets[state], 1):
            yield Button(f"button[{number}]", f"{word(state)} {word(number)}", target)

    return Site(0, show)


def _graphs_of(size: int):
    return st.lists(st.lists(st.integers(0, size - 1), max_size=4), min_size=size, max_size=size)


graphs = st.integers(1, 12).flatmap(_graphs_of)
"""With more states, the edges that bring nothing could use up the allowance of their class."""
quickly = settings(max_examples=30, deadline=None, database=None)


def tree(size: int, fan_out: int) -> list[list[int]]:
    return [list(range(fan_out * n + 1, min(fan_out * (n + 1) + 1, size))) for n in range(size)]


class PlayedTab:
    def __init__(self, site: Site) -> None:
        self.site = site
        self.state = site.start
        self.clicked: list[str] = []

    def load(self, step: Step) -> None:
        self.state = self.site.start

    async def perform(self, step: Step) -> Outcome:
        fields: Mapping[str, Any] = {}
        if step.load:
            self.load(step)
        for action in step.actions:
            if not (button := self.site.button(self.state, action)):
                return Outcome(None, "the element is gone")
            self.clicked.append(button.words)
            self.state, fields = button.to, button.outcome
        return Outcome(**{"view": self.site.view(self.state), **fields})


class _Slow:
    def __init__(self, tab: PlayedTab, dice: random.Random) -> None:
        self._tab, self._dice = tab, dice

    async def perform(self, step: Step) -> Outcome:
        for _ in range(self._dice.randint(1, 5)):
            await asyncio.sleep(0)
        return await self._tab.perform(step)


@dataclass
class Run:
    graph: PageGraph
    cost: Cost
    clicked: list[str]

    @property
    def lines(self) -> set[str]:
        return {line for state in self.graph.states for line in state.text.splitlines()}

    @property
    def omitted(self) -> dict[str, int]:
        return {omission.reason: omission.count for omission in self.graph.omissions}


@dataclass
class Host:
    """What the pages of one host share."""

    yields: Yields = field(default_factory=lambda: Yields("played.example"))
    seen: SeenContent = field(default_factory=SeenContent)


def options(
    strategy="best-first", *, relevance=None, host=None, limits=None, known_text=None, is_side_page=False, **others
) -> ExploreOptions:
    host = host or Host()
    classes = ActionClasses(host.yields, host.seen, known_text=known_text, is_side_page=is_side_page)
    order = strategy_named(strategy, classes, relevance)
    return ExploreOptions(PageLimits(**limits or {}), order, classes, **others)


def explore(
    site: Site, how: ExploreOptions | None = None, *, tabs=1, seed=0, tab=PlayedTab, kind=Explorer, url=URL
) -> Run:
    """With several tabs, `seed` decides how their steps interleave."""
    explorer, cost, dice = kind(url, how or options()), Cost(), random.Random(seed)
    played = [tab(site) for _ in range(tabs)]
    asyncio.run(_drive(explorer, [TabDriver(_Slow(one, dice) if tabs > 1 else one, explorer, cost) for one in played]))
    return Run(finished_graph(explorer), cost, [label for one in played for label in one.clicked])


async def _drive(explorer: Explorer, drivers: list[TabDriver]) -> None:
    busy = set(drivers)

    async def work(driver: TabDriver) -> None:
        while busy:
            busy.add(driver)
            if not await driver.advance():
                busy.remove(driver)
                await asyncio.sleep(0)

    await asyncio.gather(*map(work, drivers))
    if explorer.may_restore and not explorer.ended:
        await drivers[0].check_paths(doubtful_paths(explorer.graph))
