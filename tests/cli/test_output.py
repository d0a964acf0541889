import csv
import io
import json
import re
from xml.etree import ElementTree

import networkx
import pytest
from crawling import links
from sites import Page, serve

HOSTILE = '=cmd|[bold red]\x1b]0;owned\x07\x9b2J\u202e"\\</data>;@SUM(1)'
ESCAPED = HOSTILE.replace("<", "&lt;")
OBEYED = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]")


@pytest.fixture
def hostile(crawl, tmp_path):
    """Two crawls of a site that would steer a terminal, Rich or a spreadsheet if it could."""
    home = f'<title>{ESCAPED}</title><p>{ESCAPED}</p><a href="/[red]/x">{ESCAPED}</a><a href="/no">{ESCAPED}</a>'
    routes = {
        "/": home,
        "/[red]/x": Page("x", "[/bold]/x"),
        "/robots.txt": Page("User-agent: *\nDisallow: /no", "text/plain"),
    }
    with serve(routes) as site:
        crawl(site.url)
        site.routes["/"] += ESCAPED + '<a href="/">' + ESCAPED
        assert not OBEYED.search(crawl("-vv").stderr)
    return site.url


def test_no_output_lets_a_site_steer_the_terminal(hostile, statewarc, tmp_path):
    for name, *flags in (
        *(["graph", "--format", form] for form in ("json", "graphml", "dot")),
        *(["requests", "--format", form] for form in ("jsonl", "csv", "har")),
        *(["report", "--format", form] for form in ("table", "json", "csv")),
        ["changes", "--diff"],
        ["changes", "--format", "json"],
        ["state", hostile],
        ["status"],
    ):
        assert not OBEYED.search(statewarc(name, tmp_path / "c", *flags).stdout), (name, flags)
    assert "type [/bold]/x" in statewarc("report", tmp_path / "c").stdout


def test_no_cell_is_a_formula_whichever_way_a_spreadsheet_parts_columns(hostile, statewarc, tmp_path):
    text = statewarc("requests", tmp_path / "c", "--format", "csv").stdout
    assert "cmd|" in text
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.startswith(("=", "+", "-", "@"))]


def test_graphml_and_dot_hold_the_graph_that_json_does(hostile, statewarc, tmp_path):
    def graph(form):
        return statewarc("graph", tmp_path / "c", "--format", form).stdout

    (state,), (edge,) = json.loads(graph("json"))["states"], json.loads(graph("json"))["edges"]
    parsed = networkx.parse_graphml(graph("graphml"))
    assert parsed.nodes[state["id"]]["explored"] is True
    assert parsed.nodes[state["id"]]["path"] == state["path"]
    assert json.loads(parsed.edges[edge["from"], edge["to"]]["attributes"]) == {"href": "/"}
    assert "</data>" in "".join(ElementTree.fromstring(graph("graphml")).itertext())
    statements = re.sub(r'"(?:[^"\\]|\\.)*"', "S", graph("dot")).splitlines()[3:]
    assert statements == ["  S [label=S, tooltip=S];", "  S -> S [label=S, style=dotted];", "}"]


def test_har_holds_the_bodies_even_of_revisits_and_names_what_was_not_sent(crawl, statewarc, tmp_path):
    routes = {
        "/": links("/no") + '<img src="/i.png?size=2">',
        "/i.png?size=2": Page(b"\x89PNG\0", "image/png"),
        "/robots.txt": Page("User-agent: *\nDisallow: /no", "text/plain"),
    }
    with serve(routes) as site:
        crawl(site.url)
        crawl()
    log = json.loads(statewarc("requests", tmp_path / "c", "--format", "har").stdout)["log"]
    entries = {entry["request"]["url"].removeprefix(site.url): entry for entry in log["entries"]}
    assert entries[""]["response"]["content"]["text"] == routes["/"]
    image = entries["i.png?size=2"]
    assert image["request"]["queryString"] == [{"name": "size", "value": "2"}]
    assert image["response"]["content"] == {
        "mimeType": "image/png",
        "size": 5,
        "text": "iVBORwA=",
        "encoding": "base64",
    }
    assert (entries["no"]["response"]["status"], entries["no"]["response"]["_error"]) == (0, "withheld: robots.txt")


def test_state_shows_path_and_text_or_the_dom_in_the_pages_own_encoding(crawl, statewarc, tmp_path):
    with serve({"/": Page("<title>馆</title><p>图书".encode("gbk"), "text/html; charset=gbk")}) as site:
        crawl(site.url)
    shown = statewarc("state", tmp_path / "c", site.url).stdout
    assert f'path      doc("{site.url}")\n' in shown
    assert shown.endswith("\n图书\n")
    assert statewarc("state", tmp_path / "c", shown.split()[1], "--dom").stdout == "<title>馆</title><p>图书\n"


def test_changes_can_be_narrowed_to_a_kind_and_to_any_two_crawls(crawl, statewarc, tmp_path):
    with serve({"/": "<p>One", "/new": "New"}) as site:
        crawl(site.url)
        assert "crawl it again first" in statewarc("changes", tmp_path / "c", status=2).stderr
        site.routes["/"] = "<p>Two</p>" + links("/new")
        crawl()
        crawl()
    assert json.loads(statewarc("changes", tmp_path / "c", "--format", "json").stdout) == {"changes": []}
    lines = statewarc("changes", tmp_path / "c", "--from", 1, "--kind", "changed", "--diff").stdout.splitlines()
    assert (lines[0], lines[-2]) == (f"changed GET {site.url}", "URLs: 1 changed")
    assert {"-One", "+Two"} <= {line.strip() for line in lines}
    assert "has no crawl 9" in statewarc("changes", tmp_path / "c", "--to", 9, status=2).stderr
