"""Pages that change by themselves, and tabs that do not end up where they should."""

from dataclasses import replace
from itertools import count

import pytest
from explore.played import STRATEGIES, Button, PlayedTab, Site, Text, explore, graph_site, options, tree, word

from statewarc.explore.driver import UNREACHABLE
from statewarc.explore.explorer import SET_ASIDE
from statewarc.explore.masks import Masks
from statewarc.model.graphs import OmissionKind
from statewarc.model.views import CRASHED, GONE, HUNG, Outcome

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def prices(noise) -> Site:
    def show(branch):
        yield Text("aside", noise())
        yield from (Button(f"button[{n}]", f"Branch {word(n)}", n) for n in range(1, 5))
        yield Text("b", f"Price {word(branch)}")

    return Site(0, show)


class Ticking(PlayedTab):
    async def perform(self, step):
        outcome = await super().perform(step)
        return replace(outcome, earlier=outcome.view.pieces, view=self.site.view(self.state))


@every_strategy
def test_a_clock_makes_no_states_while_one_word_does(strategy):
    ticks = count()
    graph = explore(prices(lambda: f"It is 12:{next(ticks)}"), options(strategy), tab=Ticking).graph
    assert sorted(state.text.split()[-1] for state in graph.states) == sorted(map(word, range(5)))
    assert len(graph.masks) == 1


@every_strategy
def test_an_advert_drawn_at_random_is_masked_after_a_load_with_other_luck(strategy):
    class Lucky(PlayedTab):
        def load(self, step):
            super().load(step)
            draws[0] = 500 if step.other_clock_and_seed else 0

        async def perform(self, step):
            draws[0] += len(step.actions)
            return replace(await super().perform(step), drew_random=True)

    draws = [0]
    assert len(explore(prices(lambda: f"Buy {word(draws[0])}"), options(strategy), tab=Lucky).graph.states) == 5


def test_exact_identity_masks_nothing():
    ticks = count()
    how = options(masking=False, limits={"max_states": 8})
    graph = explore(prices(lambda: f"It is 12:{next(ticks)}"), how, tab=Ticking).graph
    assert graph.masks == ()
    assert len({state.text.split()[-1] for state in graph.states}) < len(graph.states)


def test_a_mask_hides_the_noise_but_not_other_content_in_its_element():
    masks = Masks()
    masks.learn([("/p", "Updated 3 seconds ago")], [("/p", "Updated 4 seconds ago")])
    for again in masks, Masks(masks.lines):
        assert not again.apply([("/p", "Updated 59 seconds ago")])
        assert again.apply([("/p", "Withdrawn 3 seconds ago")])
        assert again.apply([("/h1", "Updated 3 seconds ago")])


def test_shuffled_main_content_is_not_taken_for_noise():
    stories = [" ".join(word(n * 100 + at) for at in range(80)) for n in range(2)]
    assert not Masks().learn([("/main", stories[0])], [("/main", stories[1])])


@every_strategy
def test_a_shortcut_that_leads_elsewhere_falls_back_on_the_first_path(strategy):
    class Forgetful(PlayedTab):
        """Going back works the first time only."""

        async def perform(self, step):
            if not step.load and step.actions[0].label in self.clicked and self.state:
                self.state = 13
                return Outcome(self.site.view(13))
            return await super().perform(step)

    targets = [children + [0] * bool(state) for state, children in enumerate(tree(13, 3))]
    run = explore(graph_site([*targets, []]), options(strategy), tab=Forgetful)
    assert {f"about {word(n)}" for n in range(13)} <= run.lines
    assert UNREACHABLE not in run.omitted


@every_strategy
def test_a_state_that_cannot_be_restored_is_kept_and_reported(strategy):
    class OnceOnly(PlayedTab):
        async def perform(self, step):
            if any(action.label == f"{word(0)} {word(1)}" in self.clicked for action in step.actions):
                return Outcome(None, "the element is gone")
            return await super().perform(step)

    run = explore(graph_site(tree(13, 3)), options(strategy), tab=OnceOnly)
    assert {f"about {word(n)}" for n in (*range(4), *range(7, 13))} <= run.lines
    assert run.omitted[UNREACHABLE] == 13 - len(run.graph.states)
    assert [state.text.split()[1] for state in run.graph.states if not state.explored] == [word(1)]


@pytest.mark.parametrize("failure", [CRASHED, HUNG])
def test_one_lost_browser_costs_nothing(failure):
    class Crashing(PlayedTab):
        async def perform(self, step):
            return Outcome(None, failure) if next(steps) == unlucky else await super().perform(step)

    for unlucky in range(10):  # noqa: B007
        steps = count()
        run = explore(graph_site(tree(7, 2)), tab=Crashing)
        assert (len(run.graph.states), run.omitted) == (7, {})


def test_an_action_that_hangs_costs_that_action_alone():
    hang = {"view": None, "failure": "the page hung"}
    site = Site(
        0, lambda n: [Text("p", word(n)), Button("a", "Loop", n, outcome=hang), Button("b", "On", min(n + 1, 3))]
    )
    run = explore(site)
    assert len(run.graph.states) == 4
    failure = next(omission for omission in run.graph.omissions if omission.kind is OmissionKind.FAILURE)
    assert (failure.reason, failure.examples) == ("the page hung", ("Loop",))


def test_an_action_that_loses_two_browsers_is_fired_in_no_other_state():
    hang = {"view": None, "failure": HUNG}
    site = Site(
        0, lambda n: [Text("p", word(n)), Button("a", "Loop", n, outcome=hang), Button("b", "On", min(n + 1, 9))]
    )
    run = explore(site)
    assert (len(run.graph.states), run.clicked.count("Loop")) == (10, 2)


@pytest.mark.parametrize("failure", [CRASHED, HUNG])
def test_a_page_that_keeps_losing_browsers_is_set_aside_and_says_what_was_not_tried(failure):
    fatal = {"view": None, "failure": failure}
    run = explore(Site(0, lambda _: [Button(f"button[{n}]", word(n), 0, outcome=fatal) for n in range(1, 21)]))
    assert (len(run.graph.states), len(run.clicked), run.omitted) == (1, 6, {failure: 3, SET_ASIDE: 17})


def test_a_page_that_does_not_load_has_no_states_and_says_why():
    class Dead(PlayedTab):
        async def perform(self, step):
            return Outcome(None, "no answer")

    run = explore(graph_site([[]]), tab=Dead)
    assert (run.graph.root, run.graph.states, run.omitted) == ("", (), {"no answer": 1})


@pytest.mark.parametrize(("guess", "kind"), [(True, OmissionKind.SKIPPED), (False, OmissionKind.FAILURE)])
def test_an_element_that_is_gone_is_a_failure_only_if_it_was_known_to_react(guess, kind):
    gone = Button("mark", "Highlight", 0, {"guess": guess}, {"view": None, "failure": GONE})
    (omission,) = explore(Site(0, lambda _: [gone])).graph.omissions
    assert (omission.kind, omission.reason) == (kind, GONE)
