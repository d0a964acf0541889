"""Large pages are read in other processes, which changes nothing but the time that it takes."""

import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest
from breaking import wait_until
from crawling import crawl, links, omissions, texts
from sites import serve

from statewarc.crawl import readers

PAGES = {f"/{n}": f"<p>页 {n}</p>{links(f'/{n + 1}') * (n < 9)}<!--{'x' * 300_000}-->" for n in range(10)}
TEXTS = [(f"/{n}", f"页 {n}" + f"\n/{n + 1}" * (n < 9)) for n in range(10)]


@pytest.fixture
def started(monkeypatch):
    """The readers' processes, which are used from the first page on."""
    processes = []

    class Watched(subprocess.Popen):
        def __init__(self, *arguments, **options):
            super().__init__(*arguments, **options)
            processes.append(self)

    monkeypatch.setattr(subprocess, "Popen", Watched)
    monkeypatch.setattr(readers, "SECONDS_ALONE", 0)
    monkeypatch.setattr(readers, "cores", lambda: 2)
    return processes


async def test_large_pages_are_read_apart_by_a_process_that_ends_with_the_crawl(tmp_path, started, monkeypatch):
    monkeypatch.delattr(readers, "read_content")
    with serve(PAGES) as site:
        await crawl(tmp_path, site.url + "0", scope="host")
    assert texts(tmp_path) == TEXTS
    assert [process.poll() for process in started] == [-signal.SIGKILL]


@pytest.mark.parametrize("python", ["/no/such/python", "/usr/bin/false"])
async def test_pages_are_read_all_the_same_if_a_reader_cannot_start_or_dies(tmp_path, started, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    with serve(PAGES) as site:
        await crawl(tmp_path, site.url + "0", scope="host")
    assert (texts(tmp_path), omissions(tmp_path)) == (TEXTS, {})


def test_a_reader_does_not_outlive_a_crawl_that_is_killed():
    program = "from statewarc.crawl.readers import _Reader as R; r = R(); print(r._process.pid, flush=True); input()"
    with subprocess.Popen([sys.executable, "-c", program], stdin=subprocess.PIPE, stdout=subprocess.PIPE) as parent:
        command_line = Path(f"/proc/{int(parent.stdout.readline())}/cmdline")
        assert wait_until(lambda: b"statewarc.crawl.reader" in command_line.read_bytes())
        os.kill(parent.pid, signal.SIGKILL)
    assert wait_until(lambda: not (command_line.exists() and command_line.read_bytes()))
