"""Crawls on workers, with real Temporal and PostgreSQL servers on this machine. Linux only.

PYTHONPATH=tests python -m bench.workers scale    four workers against one, on many slow hosts
PYTHONPATH=tests python -m bench.workers costs    processor time and catalog bytes, per URL and per state
PYTHONPATH=tests python -m bench.workers same     whether workers find the same states on MkDocs as a local crawl
"""

import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

from crawling import links, table, tree_app
from fleet import PROGRAM, Fleet
from servers import PASSWORD, Postgres, Temporal
from sites import Hit, Page, serve
from sqlalchemy import text

from bench.apps import mkdocs
from bench.measure import cpu_seconds
from statewarc.catalog import rows, schema
from statewarc.catalog.database import Catalog

HOSTS, HOSTS_PER_WORKER, PAGES_PER_HOST, SECONDS_PER_ANSWER = 32, 8, 80, 2
URLS = 3000
APP = tree_app("abcdefghijklmn")


@contextmanager
def workers(count: int, postgres: Postgres, temporal: Temporal) -> Iterator[tuple[Fleet, Path]]:
    with (
        tempfile.TemporaryDirectory() as folder,
        Fleet(Path(folder), temporal.address, postgres.new_database()) as fleet,
    ):
        fleet.hire(count, "--hosts", HOSTS_PER_WORKER)
        yield fleet, Path(folder) / "collection"


def scale(postgres: Postgres, temporal: Temporal) -> None:
    def slow(hit: Hit) -> str:
        time.sleep(SECONDS_PER_ANSWER)
        return links(*map(str, range(PAGES_PER_HOST))) if hit.target == "/" else hit.target

    seconds = {}
    with ExitStack() as stack:
        seeds = [stack.enter_context(serve({"/*": slow})).url for _ in range(HOSTS)]
        for count in (4, 1):
            with workers(count, postgres, temporal) as (fleet, folder):
                began = time.monotonic()
                fleet.crawl(folder, *seeds, "--mode", "static")
                seconds[count] = time.monotonic() - began
                print(
                    f"{count} workers: {len(table(folder, schema.pages))} pages in {seconds[count]:.1f} s", flush=True
                )
    print(f"four are {seconds[1] / seconds[4]:.2f} times as fast as one")


def costs(postgres: Postgres, temporal: Temporal) -> None:
    def article(hit: Hit) -> str:
        number = int(hit.target[1:] or 0)
        return prose(2000) + links(*(str((number * 10 + step) % URLS) for step in range(1, 11)))

    sites = {
        "URL": ({"/*": article, "/robots.txt": ""}, "static"),
        "state": ({"/": APP, "/node/*": lambda _: Page(prose(1000), "text/plain")}, "states"),
    }
    for unit, (routes, mode) in sites.items():
        with serve(routes) as site, workers(1, postgres, temporal) as (fleet, folder):
            processes = {"worker": fleet.workers[0], "PostgreSQL": postgres.process, "Temporal": temporal.process}
            before = {name: processor_seconds(process.pid) for name, process in processes.items()}
            running, spent = fleet.start(folder, site.url, "--delay", 0, "--mode", mode), dict.fromkeys(before, 0.0)
            while running.poll() is None:  # A browser takes its account with it when it is closed.
                time.sleep(0.2)
                for name, process in processes.items():
                    spent[name] = max(spent[name], processor_seconds(process.pid) - before[name])
            fleet.wait(running)
            count = len(table(folder, schema.states))
            figures = ", ".join(f"{name} {seconds / count * 1000:.2f} ms" for name, seconds in spent.items())
            print(f"per {unit}, of {count}: {figures}, catalog {catalog_bytes(folder) // count} B", flush=True)


def same(postgres: Postgres, temporal: Temporal) -> None:
    with mkdocs.served() as url, tempfile.TemporaryDirectory() as scratch:
        subprocess.run([*PROGRAM, "crawl", "--collection", scratch, url, "--delay", "0"], check=True)
        local = states_of(Path(scratch))
        with workers(2, postgres, temporal) as (fleet, folder):
            fleet.crawl(folder, url, "--delay", 0)
            on_workers = states_of(folder)
    print(f"{len(local)} states locally, {len(on_workers)} on two workers")
    for where, these, others in (("locally", local, on_workers), ("on workers", on_workers, local)):
        for address, words in sorted(these.keys() - others.keys()):
            print(f"only {where}: {address} after {these[address, words]}")
        for line in sorted(lines_in(these) - lines_in(others)):
            print(f"text only {where}: {line}")
    if local.keys() != on_workers.keys():
        sys.exit("the states differ")
    print("the states are the same")


def lines_in(states: dict[tuple[str, str], list[str]]) -> set[str]:
    return {line for _, words in states for line in words.splitlines()}


def states_of(folder: Path) -> dict[tuple[str, str], list[str]]:
    """The labels of the actions that lead to each state, by the state's address and text."""
    found = map(rows.state_of, table(folder, schema.states))
    return {(state.url, state.text): [action.label for action in state.path.actions] for state in found}


def prose(letters: int) -> str:
    return os.urandom(letters // 3).hex(" ", 4)


def processor_seconds(pid: int) -> float:
    return sum(cpu_seconds(pid, with_ended_children=True).values())


def catalog_bytes(folder: Path) -> int:
    size = text("SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables")
    with Catalog.open(folder) as catalog, catalog.engine.connect() as connection:
        return int(connection.scalar(size))


if __name__ == "__main__":
    if not (measure := {"scale": scale, "costs": costs, "same": same}.get(sys.argv[-1])):
        sys.exit(__doc__)
    os.environ["PGPASSWORD"] = PASSWORD
    with Postgres() as postgres, Temporal() as temporal:
        measure(postgres, temporal)
