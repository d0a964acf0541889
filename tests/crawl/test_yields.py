"""URLs are fetched in order of what their class brings, and endless ones are given up."""

import calendar
import random
import sys

import pytest
from crawling import SCRIPT, OneButtonBrowsers, browse_module, captured, crawl, links, missed, table
from explore.played import word
from sites import Page, serve

from statewarc.catalog import schema
from statewarc.curate.reindex import reindex
from statewarc.rules.yields import RETIRED

RUSSIAN = "января,февраля,марта,апреля,мая,июня,июля,августа,сентября,октября,ноября,декабря"


def pager(rows, last=10**9):
    def page(hit):
        n = int(hit.target.partition("page=")[2] or 0)
        return Page(rows(n) + f"<a href='/?list=a&page={min(n + 1, last)}'>Next</a>", "text/html; charset=utf-8")

    return {"/": page, "/*": page}


def month(names):
    def rows(n):
        year, index = 2026 + n // 12, n % 12
        days = "".join(f"<td>{day}" for day in calendar.Calendar().itermonthdays(year, index + 1) if day)
        return f"<h1>{names[index]} {year}</h1><table>{days}</table><p>—"

    return rows


def pages(folder):
    return {target for target in captured(folder) if target.startswith("/?")}


async def test_an_endless_calendar_is_given_up_as_soon_in_one_language_as_in_another(tmp_path):
    counts = []
    for number, names in enumerate((calendar.month_name[1:], RUSSIAN.split(","), [f"{n}月" for n in range(1, 13)])):
        with serve(pager(month(names))) as site:
            await crawl(tmp_path / str(number), site.url)
        counts.append(len(pages(tmp_path / str(number))))
        assert list(missed(tmp_path / str(number)).values()) == [RETIRED]
    assert counts[0] == counts[1] >= counts[2] >= 40
    assert counts[0] < 80


async def test_a_link_header_does_not_make_known_rows_new(tmp_path):
    def rows(hit):
        following = f"</rows?after={int(hit.target.partition('=')[2]) + 1}>; rel=next"
        return Page('["The same row"]', "application/json", headers={"Link": following})

    with serve({"/": links("/rows?after=0"), "/rows*": rows}) as site:
        await crawl(tmp_path, site.url, max_pages=200)
    assert list(missed(tmp_path).values()) == [RETIRED]


async def test_a_feed_that_names_its_own_sorted_list_does_not_make_known_rows_new(tmp_path):
    def listing(hit):
        n = int(hit.target.partition("order=")[2].partition("&")[0])
        if hit.target.endswith("rss"):
            channel = f"<link>{site.url}list?all=1&amp;order={n}</link><item><title>A row</title></item>"
            return Page(f"<rss><channel>{channel}</channel></rss>", "application/rss+xml")
        return f"<p>A row</p><a href='?all=1&order={n + 1}'>Sort</a><a href='?all=1&order={n}&format=rss'>Feed</a>"

    with serve({"/": links("/list?all=1&order=0"), "/list*": listing}) as site:
        await crawl(tmp_path, site.url, max_pages=300)
    assert set(missed(tmp_path).values()) == {RETIRED}


async def test_a_calendar_is_followed_while_it_has_events(tmp_path):
    with serve(pager(lambda n: month(calendar.month_name[1:])(n) + word(n) * (n % 30 == 0), last=150)) as site:
        await crawl(tmp_path, site.url)
    assert len(pages(tmp_path)) == 150


@pytest.mark.parametrize(
    "rows",
    [
        lambda n: "".join(f"<li>Item {n * 10 + row}" for row in range(10)),
        lambda n: "".join(f"<li>{score}" for score in random.Random(n).choices(range(9), k=48)),
        lambda n: f"<a href='/item/{n}'>Open</a>",
        lambda n: f"Photo {n}<img src='/files/{n}.jpg'>",
        lambda n: f"<a href='/files/{1900 + n}.pdf'>{1900 + n}</a>",
    ],
    ids=["numbered rows", "small numbers", "links", "photos", "dated files"],
)
async def test_a_pager_with_new_rows_runs_to_its_end(tmp_path, rows):
    behind = {
        "/item/*": lambda hit: word(int(hit.target.rpartition("/")[2])),
        "/files/*": lambda hit: Page(hit.target.encode(), "application/octet-stream"),
    }
    with serve(behind | pager(rows, last=100)) as site:
        await crawl(tmp_path, site.url)
    assert len(pages(tmp_path)) == 100


async def test_a_pager_of_shells_runs_to_its_end_if_the_browser_finds_something_in_them(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, *browse_module(OneButtonBrowsers).popitem())
    with serve(pager(lambda n: SCRIPT, last=150)) as site:
        await crawl(tmp_path, site.url, mode="auto")
    assert len(pages(tmp_path)) >= 150


async def test_every_plain_link_of_a_page_with_new_content_is_fetched(tmp_path):
    with serve({"/": links(*(f"/item/{n}" for n in range(150))), "/item/*": "The same"}) as site:
        await crawl(tmp_path, site.url)
    assert len(captured(tmp_path)) == 151


@pytest.mark.parametrize("steps", [0, 100], ids=["while it waits", "after it was left out"])
async def test_a_link_from_new_content_is_fetched_though_an_empty_page_named_it_first(tmp_path, steps):
    items = "".join(f"<a href=/item/{n}></a>" for n in range(150))

    def step(hit):
        n = int(hit.target.rpartition("/")[2])
        return word(n) + (links(f"/step/{n + 1}") if n < steps else items)

    start = "The same<a href=/list></a><a href=/step/0></a>"
    with serve({"/": start, "/list": items, "/item/*": "The same", "/step/*": step}) as site:
        await crawl(tmp_path, site.url, connections=1)
    assert (sum(target.startswith("/item/") for target in captured(tmp_path)), missed(tmp_path)) == (150, {})


def views(text=lambda n: "The same"):
    """A page with 200 links that each have two parameters."""
    index = links(*(f"/view?id={n}&sort=up" for n in range(200)))
    return {"/": index, "/view*": lambda hit: text(int(hit.target.partition("=")[2].partition("&")[0]))}


async def test_views_that_bring_nothing_are_sampled_and_the_rest_are_listed(tmp_path):
    with serve(views()) as site:
        await crawl(tmp_path, site.url, connections=1)
    left_out = missed(tmp_path)
    assert (len(captured(tmp_path)), set(left_out.values())) == (1 + 41 + 3, {RETIRED})
    (row,) = (row for row in table(tmp_path, schema.yields) if row.name == "/view?id&sort")
    assert (row.tries, row.finds, row.left_out) == (44, 1, len(left_out))


async def test_a_sample_that_finds_something_brings_back_what_was_left_out(tmp_path):
    with serve(views(lambda n: word(n) if n > 100 else "The same")) as site:
        await crawl(tmp_path, site.url, connections=1)
    assert (len(captured(tmp_path)), missed(tmp_path)) == (201, {})


async def test_exhaustive_retires_no_link(tmp_path):
    with serve(views()) as site:
        await crawl(tmp_path, site.url, exhaustive=True)
    assert len(captured(tmp_path)) == 201


async def test_links_that_bring_something_come_before_those_that_do_not_and_forms_come_last(tmp_path):
    form = "<form action=/find><select name=in><option>a<option>b</select></form>"
    index = form + links(*(f"/print/{n}" for n in range(20)), *(f"/story/{n}" for n in range(20)))
    routes = {"/": index, "/story/*": lambda hit: word(int(hit.target[7:])), "/print/*": "Print", "/find*": "None"}
    with serve(routes) as site:
        await crawl(tmp_path, site.url, connections=1)
    kinds = [hit.target[1:5] for hit in site.hits if hit.target[1:5] in ("prin", "stor", "find")]
    assert kinds == ["prin"] * 2 + ["stor"] * 20 + ["prin"] * 18 + ["find"] * 2


async def test_a_page_with_several_parameters_waits_for_the_plain_links(tmp_path):
    routes = {"/": links("/tool?do=edit&id=1", "/one"), "/one": word(1) + links("/two"), "/two": word(2), "/tool*": ""}
    with serve(routes) as site:
        await crawl(tmp_path, site.url, connections=1)
    assert [hit.target for hit in site.hits][-3:] == ["/one", "/two", "/tool?do=edit&id=1"]


async def test_pages_that_the_site_marks_nofollow_do_not_keep_their_class_alive(tmp_path):
    marked = pager(lambda n: f"<meta name=robots content='noindex, nofollow'>{word(n)}", last=150)
    with serve(marked | {"/start": links("/?list=a&page=0")}) as site:
        await crawl(tmp_path / "some", site.url + "start")
        await crawl(tmp_path / "all", site.url)
    assert len(pages(tmp_path / "some")) < 60
    assert len(pages(tmp_path / "all")) == 150


async def test_the_counts_survive_a_resume_and_a_reindex(tmp_path):
    def stop_midway(progress):
        if progress.urls > 25:
            raise InterruptedError

    with serve(views()) as site:
        with pytest.raises(InterruptedError):
            await crawl(tmp_path, site.url, connections=1, delay=0.02, watch=stop_midway)
        await crawl(tmp_path, delay=0)
    assert len(captured(tmp_path)) <= 1 + 41 + 3 + 1
    before = table(tmp_path, schema.yields)
    reindex(tmp_path)
    assert sorted(table(tmp_path, schema.yields)) == sorted(before)
