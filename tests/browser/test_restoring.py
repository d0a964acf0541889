"""A restore brings back the very state, and costs the server nothing."""

import json
from collections import Counter
from contextvars import ContextVar
from itertools import count
from urllib.parse import parse_qs, urlsplit
from uuid import uuid4

import pytest
from browsing import app, explore
from sites import Page

from statewarc.browser.input import Input
from statewarc.browser.session import Session

ONE_WAY_DOORS = "".join(f"<button onclick=\"leave('{name}')\">{name}</button>" for name in ("ant", "bee", "cat"))
LEAVE = "const leave = (name) => { document.querySelectorAll('button').forEach((b) => b.remove()); show(name); %s };"


def test_restores_ask_the_server_nothing_again(tmp_path):
    page = app(ONE_WAY_DOORS, LEAVE % "" + "fetch('/query', {method: 'POST', body: 'all'})")
    crawled = explore(tmp_path, {"/": page, "/query": Page("[]", "application/json")})
    assert len(crawled.states) == 4
    assert set(Counter(crawled.asked).values()) == {1}


@pytest.mark.parametrize(
    ("write", "read"),
    [
        ("document.cookie = 'been=1'", "document.cookie"),
        ("fetch('/cookie')", "document.cookie"),
        ("localStorage.been = 1", "localStorage.been"),
        ("sessionStorage.setItem('been', 1)", "sessionStorage.been"),
    ],
)
def test_a_restore_forgets_what_an_action_stored(tmp_path, write, read):
    page = app(ONE_WAY_DOORS, LEAVE % write + f"if ({read}) document.body.textContent = 'Welcome back'")
    crawled = explore(tmp_path, {"/": page, "/cookie": Page(headers={"Set-Cookie": "been=1"})}, tabs=1)
    assert all(crawled.shows(f"content of {name}") for name in ("ant", "bee", "cat"))


@pytest.mark.parametrize(
    "listen",
    [
        "addEventListener('beforeunload', note, true)",
        "onbeforeunload = note",
        "document.body.setAttribute('onbeforeunload', 'note(event)')",
        "addEventListener('pagehide', note)",
    ],
)
def test_a_restore_is_not_taken_for_a_reader_leaving(tmp_path, listen):
    note = "const note = (event) => { if (event.isTrusted) localStorage.left = 1 };"
    script = f"{LEAVE % ''}{note}{listen}; if (localStorage.left) document.body.textContent = 'Welcome back'"
    crawled = explore(tmp_path, app(ONE_WAY_DOORS, script), tabs=1)
    assert all(crawled.shows(f"content of {name}") for name in ("ant", "bee", "cat"))


@pytest.mark.parametrize(
    "noise",
    [
        "setInterval(() => $('#n').textContent = new Date().toLocaleTimeString(), 1000)",
        "(function spin() { $('#n').textContent = 'Advert ' + Math.random(); setTimeout(spin, 2000) })()",
        "addEventListener('click', () => $('#n').textContent = 'Asked at ' + Date.now())",
    ],
)
def test_noise_makes_no_states(tmp_path, noise):
    tabs = "".join(f"<button onclick=\"show('{name}')\">{name}</button>" for name in ("ant", "bee", "cat"))
    crawled = explore(tmp_path, app(f"<pre id=n></pre>{tabs}", noise))
    assert sorted(state["text"].count("content of") for state in crawled.states) == [0, 1, 1, 1]


@pytest.mark.parametrize(("equivalence", "is_masked"), [("masked", True), ("exact", False)])
def test_the_time_at_which_a_state_was_reached_is_no_part_of_it_but_other_times_are(tmp_path, equivalence, is_masked):
    buttons = "".join(f"<button onclick='tell({hour})'>Sailing {hour}</button>" for hour in (7, 8))
    script = """const tell = (hour) => setTimeout(() => $('#out').textContent =
        `Sails ${new Date(Date.UTC(2001, 1, 1, hour)).toISOString()}. ${"Calm sea. ".repeat(30)} As of
        ${new Date().toISOString()}`, 1000)"""
    crawled = explore(tmp_path, app(buttons, script), equivalence=equivalence, max_states=10, strategy="bfs")
    assert crawled.shows("T07:00:00.000Z")
    assert crawled.shows("T08:00:00.000Z")
    assert (len(crawled.states) == 3) is is_masked


@pytest.mark.parametrize(
    "reply",
    [
        lambda name, n: f"<p>About {name}, served in {n} ms</p>",
        lambda name, n: f"<p>About {name}</p><i>Request {uuid4()}</i>",
        lambda name, n: f"<p>About {name}</p><i>Buy {'la' * n}</i>",
    ],
    ids=["timing", "request id", "advert"],
)
def test_noise_in_every_answer_makes_few_states_and_merges_none(tmp_path, reply):
    names, counter = ("ant", "bee", "cat"), count(1)
    script = (
        "const get = (name) => fetch('/about/' + name).then((r) => r.text()).then((html) => $('div').innerHTML = html)"
    )
    page = app("<div></div>" + "".join(f"<button onclick=\"get('{name}')\">{name}</button>" for name in names), script)
    crawled = explore(
        tmp_path, {"/": page, "/about/*": lambda hit: Page(reply(hit.target[-3:], next(counter)))}, max_states=30
    )
    assert all(crawled.shows(f"About {name}") for name in names)
    assert len(crawled.states) == 4


def test_a_cursor_on_the_server_is_followed_to_its_end(tmp_path):
    batches = iter(["first batch", "second batch", "third batch"])
    page = app("<button>Load more</button>", "$('button').onclick = () => show('next')")
    crawled = explore(tmp_path, {"/": page, "/data/next": lambda _: Page(next(batches, "the end"), "text/plain")})
    assert crawled.shows("third batch")


def test_a_table_that_counts_its_requests_gets_each_page_under_any_count(tmp_path):
    def rows(hit):
        query = parse_qs(urlsplit(hit.target).query)
        return Page(json.dumps({"draw": int(query["draw"][0]), "rows": f"rows {query['p'][0]}"}), "application/json")

    script = """let draw = 0; for (const b of document.querySelectorAll('button')) b.onclick = async () => {
        const answer = await (await fetch(`/rows?draw=${++draw}&p=${b.textContent}`)).json();
        if (answer.draw == draw) $('#out').textContent = answer.rows }"""
    names = ("ant", "bee", "cat", "doe", "elk")
    crawled = explore(tmp_path, {"/": app("".join(f"<button>{n}</button>" for n in names), script), "/rows*": rows})
    assert len(crawled.states) == 6
    assert len(crawled.asked) < 15 < len(crawled.edges)


def test_a_kept_path_leads_to_its_state_though_the_page_hides_some_of_its_own(tmp_path):
    markup = "<button id=arm>Mode</button><button id=go>Go</button>"
    script = "let mode = 'plain'; $('#arm').onclick = () => mode = 'armed'; $('#go').onclick = () => show(mode)"
    (state,) = (s for s in explore(tmp_path, app(markup, script), tabs=1).states if "content of armed" in s["text"])
    assert state["path"].endswith("/html/body/button[1]/{click}/html/body/button[2]/{click}")


def test_a_date_picker_is_sampled(tmp_path):
    days = "".join(f"<button>{day}</button>" for day in range(1, 31))
    script = "$('div').onclick = (e) => $('input').value = '2031-03-' + e.target.textContent"
    assert 1 < len(explore(tmp_path, app(f"<input><div>{days}</div>", script), max_states=30).states) < 15


def test_an_endless_calendar_is_cut_and_reported(tmp_path):
    months = count(1)
    page = app("<button>Next</button>", "let n = 0; $('button').onclick = () => show('month' + ++n)")
    crawled = explore(
        tmp_path, {"/": page, "/data/*": lambda _: Page(f"Nothing in month {next(months)}", "text/plain")}
    )
    assert len(crawled.states) < 25
    assert "only new numbers or dates" in str(crawled.report)


def test_an_app_is_not_explored_again_under_each_address_that_it_gives_itself(tmp_path):
    script = """for (const a of document.links) a.onclick = (e) => {
        e.preventDefault(); history.pushState(0, '', a.href); route() }
        function route() { location.search == '?tab=bee' ? show('bee') : $('#out').textContent = 'Home' } route()"""
    page = app("<a href='/?tab=bee'>Bee</a> <a href='/?tab=home'>Home</a>", script)
    crawled = explore(
        tmp_path,
        {
            "/": app("<button>Enter</button>", "$('button').onclick = () => location = '/app'"),
            "/app*": page.replace("/?", "/app?"),
        },
        connections=1,
        tabs=1,
    )
    assert sorted(state["text"].split()[0] for state in crawled.states) == ["Enter", "Home", "content"]


def test_what_lies_behind_a_modal_dialog_is_not_multiplied_with_it(tmp_path):
    tabs = "".join(f"<button onclick=\"show('{name}')\">{name}</button>" for name in ("ant", "bee", "cat"))
    dialog = """<button onclick="out.textContent = 'Help is open'; help.hidden = false">Help</button>
        <div id=help hidden style='position: fixed; inset: 0'>Advice</div>"""
    crawled = explore(tmp_path, app(tabs + dialog))
    assert sum("Advice" in state["text"] for state in crawled.states) == 1


def test_frames_are_drawn_while_the_mouse_leaves_before_a_load(tmp_path, monkeypatch):
    """Chromium holds a mouse event until the next frame, or for five seconds."""
    is_drawing, moves = ContextVar("is_drawing", default=False), []
    unless_hung, move_away = Session.unless_hung, Input.move_mouse_away

    async def drawing(session, work):
        token = is_drawing.set(True)
        try:
            return await unless_hung(session, work)
        finally:
            is_drawing.reset(token)

    async def noted(mouse):
        moves.extend([is_drawing.get()] * mouse.is_mouse_on_page)
        await move_away(mouse)

    monkeypatch.setattr(Session, "unless_hung", drawing)
    monkeypatch.setattr(Input, "move_mouse_away", noted)
    menus = "".join(f"<div onmouseenter=\"leave('{name}')\"><button>{name}</button></div>" for name in ("ant", "bee"))
    explore(tmp_path, app(menus, LEAVE % ""))
    assert set(moves) == {True}
