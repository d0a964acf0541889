"""Knowing when to stop, and what not to multiply."""

import calendar
from dataclasses import replace

import pytest
from explore.played import STRATEGIES, URL, Button, Host, Site, Text, explore, options, word

from statewarc.explore.explorer import STOP_RULE
from statewarc.explore.translations import TRANSLATED
from statewarc.model.actions import Action, Event
from statewarc.model.graphs import ONLY_FIGURES, OmissionKind
from statewarc.model.views import NON_TEXT
from statewarc.model.yields import Sort
from statewarc.rules.yields import RETIRED, Patience, Work, Yields

every_strategy = pytest.mark.parametrize("strategy", STRATEGIES)


def pager(text, last=10**9) -> Site:
    return Site(0, lambda n: [Text("p", text(n)), Button("button", "Next", min(n + 1, last))])


def month(n: int) -> str:
    return f"{calendar.month_name[n % 12 + 1]} {2020 + n // 12}"


@every_strategy
@pytest.mark.parametrize("text", [month, "Clicked {} times".format, lambda n: f"{2020 + n // 12}年{n % 12 + 1}月"])
def test_a_calendar_or_a_counter_is_cut_and_reported_as_a_trap(strategy, text):
    run = explore(pager(text), options(strategy))
    assert len(run.graph.states) <= 50
    assert [(o.kind, o.reason) for o in run.graph.omissions] == [(OmissionKind.TRAP, ONLY_FIGURES)]
    assert [state.explored for state in run.graph.states].count(False) == 1


@every_strategy
@pytest.mark.parametrize("text", [word, lambda n: " ".join(f"Order {n * 10 + row}" for row in range(10))])
def test_a_pager_with_new_rows_runs_to_its_end(strategy, text):
    run = explore(pager(text, last=399), options(strategy))
    assert len(run.graph.states) == 400
    assert run.cost.loads == 1


def test_a_calendar_goes_on_while_it_has_entries():
    run = explore(pager(lambda n: f"{month(n)} {word(n) if n % 6 == 0 and n <= 60 else ''}"))
    assert f"{month(60)} {word(60)}" in run.lines


def panels(count: int) -> Site:
    def show(opened):
        for n in range(count):
            yield Button(f"section[{n + 1}]/h3", f"About {word(n)}", opened ^ {n})
            yield Text(f"section[{n + 1}]/p", f"Inside {word(n)}" if n in opened else "")

    return Site(frozenset(), show)


@every_strategy
def test_fourteen_panels_cost_about_fourteen_states(strategy):
    run = explore(panels(14), options(strategy))
    assert {f"Inside {word(n)}" for n in range(14)} <= run.lines
    assert len(run.graph.states) <= 20
    assert any("tried in another state" in reason for reason in run.omitted)


@every_strategy
@pytest.mark.parametrize("tabs", [1, 2])
def test_a_button_that_reads_a_choice_made_elsewhere_is_tried_with_every_choice(strategy, tabs):
    def show(state):
        town, report = state
        yield Text("h2", f"Chosen: {word(town)}")
        yield from (Button(f"nav/button[{n + 1}]", f"Town {word(n)}", (n, report)) for n in range(6))
        yield Button("aside/button", "Show report", (town, town))
        yield Text("aside/p", "" if report is None else f"Report on {word(report)}")

    run = explore(Site((0, None), show), options(strategy), tabs=tabs)
    assert {f"Report on {word(n)}" for n in range(6)} <= run.lines


@every_strategy
@pytest.mark.parametrize("tabs", [1, 2])
def test_every_tab_is_seen_with_every_choice_of_a_dropdown(strategy, tabs):
    def show(state):
        region, tab, is_open = state
        fetched = lambda *view: {"payloads": frozenset({str(view)})}  # noqa: E731
        yield Button("button", f"Region {word(region)}", (region, tab, not is_open))
        for n in range(6 * is_open):
            yield Button(f"ul/li[{n + 1}]", f"Choose {word(n)}", (n, tab, False), {"guess": True}, fetched(n, tab))
        for n in range(3):
            yield Button(f"nav/a[{n + 1}]", f"Tab {word(n)}", (region, n, False), outcome=fetched(region, n))
        yield Text("p", word(100 + 10 * region + tab))

    run = explore(Site((0, 0, False), show), options(strategy), tabs=tabs)
    assert {word(100 + 10 * region + tab) for region in range(6) for tab in range(3)} <= run.lines


@every_strategy
@pytest.mark.parametrize("size", [3, 5])
@pytest.mark.parametrize("tabs", [1, 2])
def test_two_rows_of_tabs_that_are_built_alike_are_multiplied(strategy, size, tabs):
    def show(pair):
        for row in range(2):
            for n in range(size):
                to = (pair[0], n) if row else (n, pair[1])
                fetched = {"payloads": frozenset({str(to)})}
                yield Button(f"nav[{row + 1}]/button[{n + 1}]", word(10 * row + n), to, outcome=fetched)
        yield Text("p", word(100 + 10 * pair[0] + pair[1]))

    assert len(explore(Site((0, 0), show), options(strategy), tabs=tabs).graph.states) == size * size


def test_panels_that_put_their_name_in_the_address_are_not_taken_for_pages_and_multiplied():
    class DeepLinked(Site):
        def view(self, state):
            return replace(super().view(state), url=f"{URL}#/{max(state, default='')}")

    def show(opened):
        for n in range(20):
            yield Button(f"section[{n + 1}]/button", word(n), opened ^ {n})
            yield Text(f"section[{n + 1}]/p", word(100 + n) * (n in opened))

    run = explore(DeepLinked(frozenset(), show))
    assert {word(100 + n) for n in range(20)} <= run.lines
    assert len(run.graph.states) < 30


@every_strategy
def test_a_button_that_does_nothing_until_a_box_is_ticked_is_tried_again(strategy):
    def show(state):
        yield Button("label", "Agree", state or "agreed")
        yield Text("p", "Thank you" if state else "")
        yield Button("footer/button", "Continue", state and "inside")
        yield Text("main", "The report" if state == "inside" else "")

    assert "The report" in explore(Site("", show), options(strategy)).lines


def cells(count: int, *, guess: bool, working: int | None = None) -> Site:
    def show(found):
        for n in range(count):
            yield Button(f"td[{n + 1}]", word(n), found or n == working, {"guess": guess})
        yield Text("p", "Found" if found else "")

    return Site(False, show)


def test_elements_that_only_might_react_are_sampled_once_their_kind_proves_useless():
    run = explore(cells(200, guess=True))
    assert len(run.clicked) < Patience.MEDIUM + 5
    assert run.omitted == {RETIRED: 200 - len(run.clicked)}


def test_a_sample_that_reacts_brings_back_those_passed_over():
    sampled = explore(cells(30, guess=True)).clicked[-1]
    run = explore(cells(30, guess=True, working=[word(n) for n in range(30)].index(sampled)))
    assert "Found" in run.lines
    assert set(run.clicked) == {word(n) for n in range(30)}


def test_tabs_that_may_not_react_are_found_among_many_dead_elements_though_the_first_is_already_chosen():
    def show(chosen):
        yield from (Button(f"{word(n)}/span", word(n), chosen, {"guess": True}) for n in range(60))
        yield from (Button(f"li[{n + 1}]", f"Tab {word(n)}", n, {"guess": True}) for n in range(3))
        yield Text("p", f"Panel {word(100 + chosen)}")

    assert {f"Panel {word(100 + n)}" for n in range(3)} <= explore(Site(0, show)).lines


def test_what_a_templates_first_pages_teach_spares_its_later_ones():
    host, site = Host(), cells(20, guess=False)
    runs = [explore(site, options(host=host), url=f"http://played.example/{n}") for n in range(6)]
    assert len(runs[0].clicked) == 20
    assert len(runs[-1].clicked) <= 1


def test_a_sites_menu_is_opened_on_a_few_of_its_pages():
    def page(n):
        return Site(False, lambda is_open: [
            Button("header/button", "Menu", not is_open), Text("nav", "Home About" * is_open), Text("main", word(n)),
        ])  # fmt: skip

    host = Host()
    runs = [explore(page(n), options(host=host)) for n in range(15)]
    assert [bool(run.clicked) for run in runs] == [True] * 3 + [False] * 12


def test_comments_are_asked_for_on_every_page_though_several_have_none():
    def page(n):
        fetched = {"payloads": frozenset({f"comments {n}" if n == 9 else "none"}), "captures": (f"capture {n}",)}
        return Site(False, lambda is_open: [
            Button("button", "Comments" * (not is_open), True, outcome=fetched),
            Text("aside", ("Well said" if n == 9 else "No comments") * is_open), Text("main", word(n)),
        ])  # fmt: skip

    host = Host()
    assert "Well said" in [explore(page(n), options(host=host)) for n in range(10)][-1].lines


def test_a_page_that_brought_nothing_samples_the_controls_that_other_pages_have_tried():
    def table(order):
        return Site(None, lambda opened: [
            *(Button(f"th[{n + 1}]", word(n), n) for n in order), Text("aside", "" if opened is None else "Sort"),
        ])  # fmt: skip

    host, other_order = Host(), table(range(29, -1, -1))
    assert len(set(explore(table(range(30)), options(host=host)).clicked)) == 30
    run = explore(other_order, options(host=host, known_text=other_order.view(None).text))
    assert 0 < len(set(run.clicked)) < 20


def test_a_counter_does_not_retire_the_buttons_that_are_built_like_it():
    host = Host()
    explore(Site(0, lambda n: [Button("button", f"Likes {n}", n + 1)]), options(host=host))
    page = Site("", lambda shown: [Button("button", "Read", "The article"), Text("p", shown)])
    assert "The article" in explore(page, options(host=host)).lines


def test_a_useless_button_is_known_again_wherever_it_stands_but_only_by_its_label():
    def page(place):
        return Site(None, lambda state: [
            *(Button(f"{place}[{n}]/span", "Copy", None) for n in range(20)),
            Button(f"{place}-aside/span", f"Open {place}", "open"),
            Text("p", "Found" * (state == "open")),
        ])  # fmt: skip

    host = Host()
    runs = [explore(page(word(n)), options(host=host), url=f"http://played.example/{n}") for n in range(6)]
    assert runs[0].clicked.count("Copy") >= 20
    assert runs[-1].clicked.count("Copy") <= 3
    assert all("Found" in run.lines for run in runs)


def test_the_users_stop_rule_keeps_a_state_without_exploring_it():
    run = explore(pager(word), options(stop=lambda node: word(3) in node.view.text))
    assert [state.explored for state in run.graph.states] == [True, True, True, False]
    assert run.omitted == {STOP_RULE: 1}


def app_entered_at(route: str, answer) -> Site:
    def show(opened):
        yield Text("h1", route)
        yield Button("a", f"all about {route}", "own")
        yield Text("aside", f"the story of {route}" * (opened == "own"))
        for n in range(20):
            yield Button(f"div[{n}]/button", word(n), n)
            yield Text(f"div[{n}]/p", answer(n) * (opened == n))

    return Site(None, show)


def test_deep_links_into_an_explored_app_soon_cost_only_what_is_new_behind_them():
    host = Host()
    runs = [explore(app_entered_at(word(n), lambda n: f"answer {word(n)}"), options(host=host)) for n in range(50, 56)]
    assert all(f"the story of {word(n)}" in run.lines for n, run in enumerate(runs, 50))
    assert len(runs[-1].graph.states) <= 4 < 20 < len(runs[0].graph.states)
    assert runs[-1].omitted[RETIRED] >= 18


def test_controls_that_show_something_else_under_another_route_are_all_fired_there():
    host = Host()
    explore(app_entered_at("home", lambda n: f"answer {word(n)}"), options(host=host))
    second = explore(app_entered_at("unlisted", lambda n: f"riddle {word(n)}"), options(host=host))
    assert {f"riddle {word(n)}" for n in range(20)} <= second.lines


def test_each_of_many_like_forms_is_sent_though_the_way_to_it_brings_no_new_words():
    def show(state):
        opened, step, tab = state
        for n in range(20):
            yield Button(f"div[{n}]/h2", word(n), (n, "open", 0))
        if opened is None:
            return
        form = f"div[{opened}]/form"
        yield Text(f"{form}/p", f"about {word(opened)}")
        yield Text(f"{form}/pre", f"format {word(tab)}")
        for n in range(1, 5):
            yield Button(f"{form}/nav/a[{n}]", f"{word(opened)} as {word(n)}", (opened, step, n))
        yield Button(f"{form}/button", "Edit", (opened, "editing", tab))
        if step != "open":
            yield Button(f"{form}/input", "Send", (opened, "sent", tab))
        yield Text(f"{form}/output", ("Found" if opened == 19 else "Refused") * (step == "sent"))

    assert "Found" in explore(Site((None, "", 0), show)).lines


def test_the_pages_that_a_site_marks_nofollow_share_one_allowance():
    host = Host()
    runs = [explore(cells(60, guess=False), options(host=host, is_side_page=True)) for _ in range(5)]
    assert len(runs[0].clicked) >= Patience.HIGH
    assert sum(len(run.clicked) for run in runs[1:]) < 5
    next_crawl = Host(Yields("played.example", given_up=dict.fromkeys(host.yields.classes, 1000)))
    assert len(explore(cells(60, guess=False), options(host=next_crawl, is_side_page=True)).clicked) < 20


def test_nested_boxes_that_repeat_known_text_are_opened_in_a_few_of_the_panels_that_hold_them():
    def show(state):
        panel, depth = state
        for n in range(12):
            yield Button(f"div[{n}]/h2", word(n), (n, 0))
        if panel is not None:
            yield Text(f"div[{panel}]/p", f"about {word(100 + panel)}")
            for level in range(min(depth + 1, 6)):
                yield Button(f"div[{panel}]/{'span/' * level}button", "Box", (panel, level + 1))
            yield Text(f"div[{panel}]/pre", f"field {word(200 + depth)}" * bool(depth))

    run = explore(Site((None, 0), show))
    assert {f"about {word(100 + n)}" for n in range(12)} <= run.lines
    assert len(run.graph.states) < 60  # of 85


def test_a_button_that_asks_for_data_is_fired_for_each_record_that_puts_one_in_the_same_place():
    def show(state):
        record, step = state
        for n in range(8):
            yield Button(f"nav/a[{n + 1}]", word(n), (n, "shown")) if record is None else Text("nav", "")
        if record is not None:
            yield Text("p", f"about {word(100 + record)}")
            yield Button(f"div[{record}]/h2", f"Edit {word(record)}" * (step == "shown"), (record, "editing"))
            sent = {"payloads": frozenset({"accepted"}), "captures": (f"request {record}",)}
            yield Button("form/button", "Send" * (step == "editing"), (record, "sent"), outcome=sent)

    host = Host()
    for family in "combinations that may read a choice", "other combinations":
        while not host.yields.is_retired(used_up := Work(Sort.ACTION, family)):
            host.yields.record(used_up, 0, Patience.MEDIUM)
    run = explore(Site((None, ""), show), options(host=host))
    assert len({key for edge in run.graph.edges for key in edge.captures}) == 8


def test_an_address_that_an_idle_click_has_changed_does_not_make_the_next_state_a_page_of_its_own():
    class Anchored(Site):
        def view(self, state):
            return replace(super().view(state), url=URL + "#/top" * state[1])

    def show(state):
        unit, is_at_top = state
        yield Button("a", "Top", (unit, True))
        yield Button("label", "Unit", (1 - unit, is_at_top))
        yield Text("p", ("miles", "leagues")[unit])

    assert {state.url for state in explore(Anchored((0, False), show), options("bfs")).graph.states} == {URL}


def test_the_sites_search_box_is_tried_on_a_few_pages_though_each_pages_word_has_other_hits():
    def page(n):
        typing = {"action": Action(Event.TYPE, "/html/body/header/input", "Search", word(n))}
        return Site(False, lambda has_typed: [
            Button("header/input", "Search", True, typing), Text("aside", f"{n} hits" * has_typed), Text("p", word(n)),
        ])  # fmt: skip

    host = Host()
    assert sum(bool(explore(page(n), options(host=host)).clicked) for n in range(15)) <= 3


def tabs_of(n: int) -> Site:
    return Site(
        0,
        lambda tab: [
            *(Button(f"li[{t + 1}]", word(9 * n + t), t) for t in range(4)),
            Text("p", word(999 + 9 * n + tab)),
        ],
    )


def test_the_tab_that_was_chosen_serves_as_the_way_back_and_later_pages_need_one_load():
    host = Host()
    runs = [explore(tabs_of(n), options(host=host)) for n in range(30)]
    assert {len(run.graph.states) for run in runs} == {4}
    assert sum(run.cost.loads for run in runs[10:]) < 25
    assert all(len(state.path.actions) <= 1 for run in runs for state in run.graph.states)


def in_languages(count: int, *, renames_links: bool = True) -> Site:
    def show(state):
        language, is_open = state
        for n in range(count):
            yield Button(f"footer/button[{n + 1}]", word(n), (n, False), outcome={"stored": True})
        for n in range(4):
            yield Text(f"nav/a[{n + 1}]", f"{word(100 + n + 10 * language * renames_links)}{NON_TEXT}/{n}")
        yield Button("main/button", f"Show {word(language)}", (language, True))
        yield Text("p", word(500 + language) * is_open + word(600 + language))

    return Site((0, False), show)


@pytest.mark.parametrize(("count", "renames_links", "explored"), [(3, True, 3), (8, True, 1), (8, False, 8)])
def test_a_page_is_explored_in_a_few_languages_but_only_shown_in_each_of_many(count, renames_links, explored):
    run = explore(in_languages(count, renames_links=renames_links))
    assert {word(600 + n) for n in range(count)} <= run.lines
    assert sum(word(500 + n) + word(600 + n) in run.lines for n in range(count)) == explored
    assert (TRANSLATED in run.omitted) == (explored < count)
