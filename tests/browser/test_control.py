"""Modes, limits, and the user's rules."""

import pytest
from browsing import app, explore

from statewarc import InputError

NAMES = ("ant", "bee", "cat")
TABS = "".join(f"<button id={name} onclick=\"show('{name}')\">{name}</button>" for name in NAMES)
CHAIN = app("<button>Next</button>", "let n = 0; $('button').onclick = () => show('abcdefgh'[n++ % 8].repeat(3))")


def fetched(crawled) -> set[str]:
    return {target.removeprefix("/data/") for target in crawled.asked if target.startswith("/data/")}


@pytest.mark.parametrize(
    ("mode", "expected"), [("static", set()), ("script", {"ant"}), ("states", {"ant", "bee", "cat"})]
)
def test_each_mode_goes_as_far_as_it_says(tmp_path, mode, expected):
    page = app(f"<nav>{TABS}</nav>", "for (const b of $('nav').children) b.onmouseup = () => $('nav').hidden = true")
    assert fetched(explore(tmp_path, page, mode=mode)) == expected


@pytest.mark.parametrize(
    ("limit", "states"), [({"max_states": 3}, 3), ({"max_action_depth": 4}, 5), ({"max_action_depth": 0}, 1)]
)
def test_a_limit_holds_and_is_reported(tmp_path, limit, states):
    crawled = explore(tmp_path, CHAIN, **limit)
    assert len(crawled.states) == states
    assert next(iter(limit)).replace("_", "-") in str(crawled.report)


@pytest.mark.parametrize("limit", ["max_page_time", "max_time"])
def test_a_limit_on_time_ends_an_endless_page_cleanly(tmp_path, limit):
    script = """let n = 1e6; const word = () => (n++).toString(26).replace(/\\d/g, (d) => 'qrstuvwxyz'[d]);
        $('button').onclick = () => $('#out').textContent = word()"""
    crawled = explore(
        tmp_path, app("<button>Next</button>", script), max_states=10**6, max_action_depth=10**6, **{limit: 4}
    )
    assert limit.replace("_", "-") in str(crawled.report)
    assert crawled.collection.crawls()[0]["finished"]


@pytest.mark.parametrize(
    ("rules", "expected"),
    [
        ({"reject": [{"css": "#bee"}]}, {"ant", "cat"}),
        ({"reject": [{"xpath": "//button[1]"}, {"label": "^c"}]}, {"bee"}),
        ({"reject": [{"event": "hover"}]}, {"ant", "bee", "cat"}),
        ({"accept": [{"label": "ant|cat"}], "reject": [{"css": "#cat"}]}, {"ant"}),
    ],
)
def test_rules_accept_and_reject_actions(tmp_path, rules, expected):
    assert fetched(explore(tmp_path, app(TABS), sites=[{"url": "."} | rules])) == expected


def test_a_site_can_mark_what_to_avoid(tmp_path):
    crawled = explore(tmp_path, app(f"<div data-statewarc=avoid>{TABS}</div>"))
    assert fetched(crawled) == set()
    assert "marked by the site" in str(crawled.report)


def test_given_values_are_typed(tmp_path):
    page = app("<input id=q>", "$('#q').onchange = (e) => show(e.target.value)")
    assert fetched(explore(tmp_path, page, sites=[{"url": ".", "values": {"#q": ["ant", "bee"]}}])) == {"ant", "bee"}


def test_fixed_steps_run_before_the_first_view_and_conditions_are_waited_for(tmp_path):
    script = f"""$('input').onchange = (e) => e.target.value == '1970' &&
        setTimeout(() => document.body.insertAdjacentHTML('beforeend', `{TABS}`), 9000)"""
    rules = {"url": ".", "steps": [{"css": "input", "event": "type", "value": "1970"}], "wait_for": ["#cat"]}
    crawled = explore(tmp_path, app("<input>", script), sites=[rules])
    assert "ant bee cat" in crawled.states[0]["text"]
    assert fetched(crawled) == set(NAMES)


def test_an_allowed_write_is_sent_once(tmp_path):
    page = app("<form method=post action=/list><button>Send</button></form>")
    crawled = explore(tmp_path, {"/": page, "/list": app(TABS)}, sites=[{"url": ".", "allow_writes": ["POST .*/list"]}])
    assert [hit.method for hit in crawled.site.asked("/list")] == ["POST"]
    assert fetched(crawled) == set(NAMES)


def test_an_ignored_region_tells_no_states_apart(tmp_path):
    assert len(explore(tmp_path, app(TABS), ignore_regions=["#out"]).states) == 1


@pytest.mark.parametrize("rules", [{"reject": [{"css": "##"}]}, {"accept": [{"xpath": "//["}]}, {"wait_for": ["p >"]}])
def test_a_selector_that_is_none_is_named(tmp_path, rules):
    with pytest.raises(InputError, match=r'"(##|//\[|p >)" is not a'):
        explore(tmp_path, app(TABS), sites=[{"url": "."} | rules])


def test_a_stop_rule_keeps_a_state_without_exploring_it(tmp_path):
    crawled = explore(tmp_path, CHAIN, hooks={"stop": lambda state: "ccc" in state["text"]})
    assert fetched(crawled) == {"aaa", "bbb", "ccc"}


def test_a_strategy_of_ones_own_orders_the_actions(tmp_path):
    hooks = {"strategy": lambda state, action: ord(action["label"][0]) - 1000 * state["depth"]}
    crawled = explore(tmp_path, app(TABS), hooks=hooks, tabs=1)
    assert [target for target in crawled.asked if "data" in target][:3] == ["/data/cat", "/data/bee", "/data/ant"]


def test_an_equivalence_of_ones_own_merges_states(tmp_path):
    crawled = explore(tmp_path, app(TABS), hooks={"equivalence": lambda state: "content" in state["text"]})
    assert len(crawled.states) == 2
