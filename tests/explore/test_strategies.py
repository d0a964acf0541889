"""What sets each strategy apart."""

import cProfile
import pstats
from dataclasses import replace

import pytest
from explore.charted import charted
from explore.played import STRATEGIES, Button, Site, Text, explore, graph_site, options, tree, word

from statewarc.explore.nodes import Result
from statewarc.explore.strategies.forecast import Forecast
from statewarc.rules.topic import Topic


def found(run) -> set[int]:
    return {n for n in range(100) if f"about {word(n)}" in run.lines}


def test_bfs_takes_the_shallow_states_first_and_dfs_the_deep():
    site, limits = graph_site(tree(15, 2)), {"max_states": 5}
    assert found(explore(site, options("bfs", limits=limits))) == {0, 1, 2, 3, 4}
    assert found(explore(site, options("dfs", limits=limits))) == {0, 1, 3, 7, 8}


@pytest.mark.parametrize("strategy", ["dfs", "best-first", "hypercube", "postman"])
def test_a_site_with_ways_back_is_walked_and_not_reloaded(strategy):
    site = graph_site([[*children, max(n - 1, 0) // 3] for n, children in enumerate(tree(121, 3))])
    assert explore(site, options(strategy)).cost.loads < explore(site, options("bfs")).cost.loads / 8


def test_best_first_spends_a_limit_on_the_controls_that_bring_new_words():
    def show(state):
        votes, story = state
        yield from (Button(f"aside/a[{n}]", f"Rate {word(n)}", (n, story)) for n in range(1, 31))
        yield Text("aside/p", f"{votes} stars")
        yield from (Button(f"nav/a[{n}]", f"Read {word(n)}", (votes, n)) for n in range(1, 31))
        yield Text("main", f"Story {word(story)}")

    def stories(strategy):
        run = explore(Site((0, 0), show), options(strategy, limits={"max_states": 25}))
        return sum(line.startswith("Story") for line in run.lines)

    assert stories("best-first") >= 12
    assert stories("bfs") == 1


@pytest.mark.parametrize(("topic", "text"), [("glacier melt", "Glaciers of the north"), ("冰川", "北方的冰川研究")])
@pytest.mark.parametrize("in_labels", [True, False])
def test_with_a_topic_a_third_of_the_budget_finds_most_of_its_states(topic, text, in_labels):
    """Two of six sections are on the topic. A footer names it on every state."""

    def subject(path):
        return text if path[:1] in ((2,), (5,)) else "Other news"

    def show(path):
        yield Text("p", f"{subject(path)} story{''.join(map(word, path))}")
        for n in range(6 if len(path) < 3 else 0):
            label = f"{subject((*path, n)) * in_labels} {''.join(map(word, (*path, n)))}"
            yield Button(f"button[{n + 1}]", label, (*path, n))
        yield Text("footer", f"See also: {text}")

    def on_topic(strategy):
        how = options(strategy, relevance=Topic(topic).score, limits={"max_states": 259 // 3})
        return sum(state.text.startswith(text) for state in explore(Site((), show), how).graph.states)

    assert on_topic("bfs") <= 25
    assert on_topic("best-first") >= (80 if in_labels else 43)


def test_hypercube_covers_the_states_of_independent_actions_before_their_other_edges():
    def show(ticked):
        yield Text("p", "Showing " + "".join(map(word, sorted(ticked))))
        yield from (Button(f"button[{n + 1}]", f"Add {word(n)}", ticked | {n}) for n in range(4))

    class Watched:
        def choose(self, graph, at):
            sizes.append(len(graph.nodes))
            return hypercube.choose(graph, at)

    hypercube, sizes = options("hypercube").strategy, []
    run = explore(Site(frozenset(), show), replace(options(), strategy=Watched()))
    assert len(run.graph.states) == 16
    assert sizes.index(16) <= 20 < len(sizes)


def test_postman_predicts_from_the_results_that_the_graph_came_with():
    graph, nodes = charted([[1, 2], [3], [4], [], []])

    def note(key, *ends):
        for source, target in ends:
            nodes[source].results[key] = Result(nodes[source], key, nodes[0].view.controls[0], target=nodes[target])

    note(("back",), (3, 1), (1, 0))
    note(("help",), (1, 2), (3, 2))
    note(("dud",), (1, 1), (2, 2))
    note(("erratic",), (0, 3), (1, 4))
    forecast = Forecast(graph)
    targets = [forecast.target(nodes[4], (key,)) for key in ("back", "help", "dud", "erratic", "new")]
    assert targets == [nodes[2], nodes[2], nodes[4], None, None]


def test_postman_tours_a_row_of_tabs_with_fewer_events_than_the_others():
    def show(page):
        yield Text("p", word(page))
        yield from (Button(f"nav/a[{n + 1}]", f"Tab {word(n)}", n) for n in range(8))

    events = {strategy: explore(Site(0, show), options(strategy)).cost.events for strategy in STRATEGIES}
    assert events.pop("postman") < min(events.values()), events


def test_a_choice_costs_no_more_on_a_page_four_times_the_size():
    def calls_a_state(size):
        class Profiled:
            def choose(self, graph, at):
                return profile.runcall(strategy.choose, graph, at)

        profile, strategy = cProfile.Profile(), options().strategy
        site = graph_site([[*children, 0] for children in tree(size, 8)])
        assert len(explore(site, replace(options(), strategy=Profiled())).graph.states) == size
        return pstats.Stats(profile).total_calls / size

    assert calls_a_state(1600) < 2 * calls_a_state(400)


def test_a_catalogue_with_no_way_back_costs_one_load_for_each_leaf():
    targets = tree(271, 10)
    run = explore(graph_site(targets))
    assert len(run.graph.states) == 271
    assert run.cost.loads <= targets.count([])
    assert run.cost.events <= 648
