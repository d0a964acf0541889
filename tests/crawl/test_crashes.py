"""Crawls that are broken in a process of their own, then resumed. `--kills N` says how many."""

import asyncio
import json
import random
import subprocess
import sys
import threading
import time

import crawling
import pytest
from crawling import SCRIPT, browse_module, crawl, endings, graph, links, missed, payloads
from sites import Page, serve
from warcio.archiveiterator import ArchiveIterator

from statewarc.archive.reindex import reindex

PAGES = 40


def answer(hit):
    if hit.target.startswith("/img"):
        return Page(random.Random(hit.target).randbytes(30_000), "image/png")
    if hit.target == "/more":
        return Page(f"More of {hit.body.decode()}", "text/plain")
    number = int(hit.target[1:]) if hit.target[1:].isdigit() else 0
    children = links(*(f"/{n}" for n in range(3 * number + 1, min(3 * number + 4, PAGES))), f"/out{number}")
    return f'Page {hit.target}<img src="/img{number}">{children}' + SCRIPT * (number % 3 == 0)


@pytest.fixture(scope="module")
def site():
    with serve({"/robots.txt": Page("User-agent: *\nDisallow: /out", "text/plain"), "/*": answer}) as site:
        yield site


@pytest.fixture(scope="module")
def unbroken(site, tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert start(folder, site).wait() == 0
    return folder


@pytest.fixture(autouse=True)
def browsers(monkeypatch):
    monkeypatch.setitem(sys.modules, *browse_module().popitem())


def start(folder, site, tick=0.02, *limit):
    site.hits.clear()
    command = [sys.executable, crawling.__file__, folder, site.url, tick, *limit]
    return subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE, text=True)


def kill_when(process, is_time):
    while process.poll() is None and not is_time():
        time.sleep(0.001)
    process.kill()
    process.communicate()


def assert_resumes_to_the_same_archive(folder, site, unbroken):
    if not (folder / "catalog.sqlite").exists() or not any(folder.glob("warcs/*")) or endings(folder) != ["complete"]:
        asyncio.run(crawl(folder, site.url, mode="auto"))
    for file in folder.glob("warcs/*"):
        with file.open("rb") as stream:
            assert all(
                record.content_stream().read() is not None for record in ArchiveIterator(stream, check_digests="raise")
            )
    assert all(json.loads(line) for line in (folder / "crawl.jsonl").read_text().splitlines())
    expected = (payloads(unbroken), graph(unbroken), missed(unbroken), ["complete"])
    assert (payloads(folder), graph(folder), missed(folder), endings(folder)) == expected
    reindex(folder)
    assert (payloads(folder), graph(folder), missed(folder), endings(folder)) == expected


def test_a_killed_crawl_resumes_to_the_same_archive(tmp_path, site, unbroken, kill_seed):
    luck = random.Random(kill_seed)
    hits = luck.randrange(2 * PAGES)
    process = start(tmp_path, site, luck.choice([0.002, 0.02, 60]))
    kill_when(process, lambda: len(site.hits) >= hits and (tmp_path / "writer.lock").exists())
    for file in tmp_path.glob("warcs/*") if hits else ():
        with file.open("ab") as stream:  # a kill seldom lands inside a write; a power cut does
            stream.write(luck.choice([b"", bytes(500), file.read_bytes()[:90]]))
    assert_resumes_to_the_same_archive(tmp_path, site, unbroken)


def test_a_crawl_that_fills_the_disk_says_so_and_resumes_to_the_same_archive(tmp_path, site, unbroken, kill_seed):
    luck = random.Random(kill_seed)
    process = start(tmp_path, site, luck.choice([0.002, 60]), luck.randrange(PAGES * 30_000))
    _, errors = process.communicate()
    assert process.returncode == 1
    assert errors.startswith("cannot write to") and errors.count("\n") == 1
    assert_resumes_to_the_same_archive(tmp_path, site, unbroken)


def test_a_post_that_reached_the_warcs_but_not_the_catalog_is_not_sent_again(tmp_path):
    killed = threading.Event()
    routes = {"/": SCRIPT, "/more": Page("More", "text/plain"), "/behind": lambda _: str(killed.wait(20))}
    with serve(routes) as site:
        kill_when(start(tmp_path, site, 60), lambda: site.asked("/behind"))
        killed.set()
        assert payloads(tmp_path) == []
        asyncio.run(crawl(tmp_path, mode="auto"))
    assert len(site.asked("/more")) == 1
    assert ("POST", site.url + "more", 200, b"More") in payloads(tmp_path)
