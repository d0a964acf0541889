"""In `auto` mode the browser sees a sample of the pages that are built alike, and nothing is lost by it."""

import json

import pytest
from browsing import again, crawled_once, explore
from crawling import links, omissions
from explore.played import word
from sites import Page

from statewarc.catalog.folder import LOG
from statewarc.crawl.browse import SPARED

SCRIPT = """const ask = (name) => fetch('/data/' + name).then((r) => r.text()).then((text) => out.textContent = text);
for (const more of document.querySelectorAll('.extra')) more.onclick = () => ask('extra');"""


def manual(pages: int, markup=lambda n: "", script: str = "") -> dict:
    def page(n: int) -> str:
        name = f"{n:03}".translate(str.maketrans("0123456789", "aeioubdfgh"))
        return f"<h1>Chapter {name}</h1><p id=out></p>{markup(n)}<script src=/app.js></script>"

    routes = {f"/{n}": page(n) for n in range(pages)}
    return routes | {"/": links(*routes), "/app.js": Page(SCRIPT + script, "text/javascript")}


def spared(crawled, crawl: int = 1) -> set[str]:
    return {page for page, reasons in omissions(crawled.collection.folder, crawl).items() if SPARED in reasons}


def test_the_one_page_in_a_hundred_with_an_extra_control_is_explored(tmp_path):
    crawled = explore(tmp_path, manual(100, lambda n: "<span class=extra>More</span>" * (n == 77)))
    assert crawled.shows("content of extra")
    assert len(spared(crawled)) > 80
    assert len(crawled.states) == 102


def test_pages_that_each_load_their_own_data_are_all_explored(tmp_path):
    crawled = explore(tmp_path, manual(25, script="ask(location.pathname.slice(1))"))
    assert all(f"/data/{n}" in crawled.asked for n in range(25))


def test_a_counter_pixel_with_each_pages_address_does_not_keep_a_template_alive(tmp_path):
    routes = manual(25, script="new Image().src = '/pixel?page=' + location.pathname")
    assert len(spared(explore(tmp_path, routes | {"/pixel*": Page("GIF89a", "image/gif")}))) > 15


@pytest.mark.parametrize(
    "markup",
    [
        "<details><summary>Note</summary>%s</details>",
        "<input type=radio onclick='b.hidden = false'><b id=b hidden>%s</b>",
    ],
)
def test_every_page_with_a_folded_note_is_opened_though_the_note_is_in_its_markup(tmp_path, markup):
    crawled = explore(tmp_path, manual(12, lambda n: markup % word(n)))
    assert len(crawled.states) == 1 + 2 * 12
    assert not spared(crawled)


def test_search_results_that_repeat_our_word_are_sampled_like_a_forms_urls(tmp_path):
    script = """q.oninput = () => out.innerHTML =
        Array.from({length: 80}, (_, n) => `<a href="/0?h=${q.value}${n}">Hit</a>`).join(" ")"""
    routes = {"/": f"<h1>Manual</h1><input id=q type=search><p id=out></p><script>{script}</script>", "/0*": "Chapter"}
    assert 30 < sum("?h=" in target for target in explore(tmp_path, routes).asked) < 60


def test_a_new_page_waits_for_those_that_are_carried_over(tmp_path):
    routes = manual(6, script="ask(location.pathname.slice(1))")
    with crawled_once(tmp_path, routes | {"/": links("/new", *list(routes)[:6]) + "<script></script>"}) as crawled:
        crawled.site.routes["/new"] = routes["/0"].replace("Chapter", "Preface")
        again(crawled)
    log = [json.loads(line) for line in (crawled.collection.folder / LOG).read_text().splitlines()]
    assert [entry["url"] for entry in log if entry["event"] == "explored"][-1].endswith("/new")


def test_a_sample_that_finds_something_sends_the_spared_pages_back(tmp_path):
    script = "const n = +location.pathname.slice(1); if (n > 12) ask(n)"
    crawled = explore(tmp_path, manual(45, script=script), connections=1)
    assert all(f"/data/{n}" in crawled.asked for n in range(13, 45))
    assert all(crawled.shows(f"content of {n}") for n in range(13, 45))


def test_states_mode_spares_none(tmp_path):
    assert explore(tmp_path, manual(12), mode="states").report["totals"]["pages_in_browser"] == 13


def test_the_next_crawl_spares_the_same_pages(tmp_path):
    with crawled_once(tmp_path, manual(30)) as crawled:
        again(crawled, browser="/no/browser/is/needed")
    assert spared(crawled, 2) == spared(crawled, 1) != set()
