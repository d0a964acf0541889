"""The benchmarks. Each runs statewarc and its peers on one site, and compares the results with a target."""

import random
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from pathlib import Path

from bench.apps import mediawiki as wiki
from bench.apps import mkdocs as material
from bench.apps import pydocs
from bench.apps import wordpress as blog
from bench.apps.php import Application
from bench.contenders import (
    COLLECTION,
    answered_in_warcs,
    classic,
    playwright,
    scrapy,
    states_in_collection,
    statewarc,
    urls_in_catalog,
    wget,
)
from bench.measure import ENVIRONMENT, BenchError, Contender, Measurement, run, run_in_turn
from bench.serving import generated
from bench.sites import HOSTS
from statewarc import Collection, Settings
from statewarc.fetch.pace import BURST_REQUESTS
from statewarc.model.http import Request
from statewarc.rules.keys import request_key

_UNPACED = ("--delay", "0")
_STATIC = (*_UNPACED, "--mode", "static")
_SAMPLED_PAGES = 30
_SECONDS_A_SAMPLED_PAGE = 20

Result = Measurement | BenchError


@dataclass(frozen=True)
class TargetResult:
    """One row of the table of targets: a workload, its target, and what was measured."""

    work: str
    target: str
    measured: str


@dataclass(frozen=True)
class Bench:
    """The options of one benchmark run, and the measurements made so far."""

    runs: int
    scale: float
    pydocs: str | None
    scratch: Path
    measurements: list[tuple[str, str, Result]]
    """The work, the contender and its result, for every comparison so far."""

    def sized(self, size: int) -> int:
        return max(round(size * self.scale), 2)

    def run_in_turn(self, work: str, *contenders: Contender) -> list[Result]:
        results = run_in_turn(contenders, self.runs, self.scratch)
        self.measurements.extend((work, each.name, result) for each, result in zip(contenders, results, strict=True))
        return results

    def python_manual(self) -> AbstractContextManager[str]:
        return nullcontext(self.pydocs) if self.pydocs else pydocs.served()


def _ratio(one: Result, other: Result, figure: str = "seconds") -> str:
    for result in (one, other):
        if isinstance(result, BenchError):
            return f"failed: {result}"
    return f"{getattr(one, figure) / getattr(other, figure):.2f}"


def _explorer(url: str, engine: str, name: str) -> Contender:
    return statewarc(url, *_UNPACED, "--engine", engine, "--tabs", "2", reached=states_in_collection, name=name)


def catalogue(bench: Bench) -> Iterator[TargetResult]:
    work = f"A tree of {bench.sized(271)} states"
    with generated("states", bench.sized(271)) as (url,):
        ours = _explorer(url, "chromium", "statewarc, Chromium"), _explorer(url, "light", "statewarc, light engine")
        chromium, light, recipe = bench.run_in_turn(work, *ours, classic(url))
    yield TargetResult(
        f"{work}, Chromium", "at least 15 times faster than the classic recipe", _ratio(recipe, chromium)
    )
    yield TargetResult(
        f"{work}, light engine", "at least 30 times faster than the classic recipe", _ratio(recipe, light)
    )


def pydocs_static(bench: Bench) -> Iterator[TargetResult]:
    work = "`pydocs`, `--mode static`"
    with bench.python_manual() as url:
        ours, theirs = bench.run_in_turn(work, statewarc(url, *_STATIC), wget(url))
    yield TargetResult(work, "at most 0.5 of wget's time", _ratio(ours, theirs))
    yield TargetResult(work, "WARCs at most 1.25 times the size of wget's", _ratio(ours, theirs, "stored"))


def pydocs_auto(bench: Bench) -> Iterator[TargetResult]:
    work = "`pydocs`, default mode"
    with bench.python_manual() as url:
        ours, theirs, browser = bench.run_in_turn(work, statewarc(url, *_UNPACED), wget(url), playwright(url))
        yield TargetResult(work, "at most 3 times wget's time", _ratio(ours, theirs))
        yield TargetResult(work, "(no target) times faster than the Playwright crawler", _ratio(browser, ours))
        if isinstance(ours, Measurement):
            yield _nothing_lost(bench, work, Collection(bench.scratch / "0" / COLLECTION))


def _nothing_lost(bench: Bench, work: str, default: Collection) -> TargetResult:
    pages = sorted({state["url"].partition("#")[0] for state in default.graph().states})
    sample = random.Random(1).sample(pages, min(bench.sized(_SAMPLED_PAGES), len(pages)))
    flags = ["--mode", "states", "--scope", "page", "--max-page-time", str(_SECONDS_A_SAMPLED_PAGE)]
    run(statewarc(*sample, *_UNPACED, *flags), bench.scratch / "sample")
    found, held = _requests(Collection(bench.scratch / "sample" / COLLECTION)), _requests(default)
    lost = [url for fact, url in found.items() if fact not in held]
    for url in lost:
        print(f"missing in default mode: {url}", file=sys.stderr)
    target = f"every request that `--mode states` finds on {len(sample)} sampled pages"
    return TargetResult(work, target, f"{len(lost)} of {len(set(found.values())):,} missing" if lost else "all")


def _requests(collection: Collection) -> dict[tuple[str, str], str]:
    """The URL behind each fact: that a request is listed, and that it was sent."""
    facts = {}
    for entry in collection.requests():
        key = request_key(Request(entry["url"], entry["method"], body=entry["body"].encode(errors="replace")))
        facts[key, "sent" if entry["fate"] == "sent" else "listed"] = facts[key, "listed"] = entry["url"]
    return facts


def small_pages(bench: Bench) -> Iterator[TargetResult]:
    work = f"{bench.sized(12_000):,} small pages"
    with generated("pages", bench.sized(12_000)) as (url,):
        ours, by_wget, by_scrapy = bench.run_in_turn(work, statewarc(url, *_STATIC), wget(url), scrapy(url))
    yield TargetResult(work, "at most 0.9 of wget's time", _ratio(ours, by_wget))
    yield TargetResult(work, "at least 6 times faster than Scrapy", _ratio(by_scrapy, ours))


def _every_article(bench: Bench, name: str, application: Application) -> TargetResult:
    def archived(folder: Path) -> int:
        if missing := application.articles - answered_in_warcs(folder):
            raise BenchError(f"{min(missing)} was served, but is in no WARC file")
        return len(application.articles)

    work = f"{name}, default mode, until all {len(application.articles)} articles are archived"
    crawlers = statewarc(application.url, *_UNPACED), wget(application.url)
    ours, theirs = bench.run_in_turn(
        work, *(replace(each, reached=archived, goal=application.all_served_at) for each in crawlers)
    )
    return TargetResult(work, "at most wget's time", _ratio(ours, theirs))


def wordpress(bench: Bench) -> Iterator[TargetResult]:
    with blog.served() as application:
        yield _every_article(bench, "WordPress", application)


def mediawiki(bench: Bench) -> Iterator[TargetResult]:
    with wiki.served() as application:
        yield _every_article(bench, "MediaWiki", application)


def mkdocs(bench: Bench) -> Iterator[TargetResult]:
    pages = bench.sized(material.PAGES)
    work = f"MkDocs Material, {pages} pages with all their states"
    with material.served(pages) as url:
        ours, theirs = bench.run_in_turn(work, statewarc(url, *_UNPACED, reached=states_in_collection), playwright(url))
    yield TargetResult(work, "at most 3 times the Playwright crawler's time", _ratio(ours, theirs))


def unchanged(bench: Bench) -> Iterator[TargetResult]:
    work = f"An unchanged tree of {bench.sized(271)} states"
    with generated("states", bench.sized(271)) as (url,):
        crawl = _explorer(url, "chromium", "first crawl")
        again = replace(crawl, name="second crawl", collection=bench.scratch / "0" / COLLECTION)
        first, second = bench.run_in_turn(work, crawl, again)
    yield TargetResult(work, "the second crawl in at most 0.1 of the first's time", _ratio(second, first))


def many_hosts(bench: Bench) -> Iterator[TargetResult]:
    work, pages = f"{HOSTS} hosts, 100 ms latency, default politeness", bench.sized(200)
    with generated("hosts", pages) as urls:
        (ours,) = bench.run_in_turn(work, statewarc(*urls))
    requests = pages + len(("robots.txt", "style.css"))
    fastest = Measurement(max(requests - BURST_REQUESTS, 1) * Settings().delay, 0, 0, 0, 0)
    yield TargetResult(work, "at least 0.9 of the rate that politeness allows", _ratio(fastest, ours))


def _tenfold(
    bench: Bench, kind: str, size: int, contender: Callable[[str, str], Contender]
) -> tuple[str, Result, Result]:
    """The name of the work, and the results at that size and at ten times that size."""
    work = f"Ten times the {kind} ({10 * size:,})"
    with generated(kind, size) as (few,), generated(kind, 10 * size) as (many,):
        small, large = bench.run_in_turn(
            work, contender(few, f"{size:,} {kind}"), contender(many, f"{10 * size:,} {kind}")
        )
    return work, small, large


def _memory(result: Result) -> str:
    return f"failed: {result}" if isinstance(result, BenchError) else f"{result.memory / 1e6:.0f} MB"


def more_pages(bench: Bench) -> Iterator[TargetResult]:
    def crawler(url: str, name: str) -> Contender:
        return statewarc(url, *_STATIC, reached=urls_in_catalog, name=name)

    work, small, large = _tenfold(replace(bench, runs=1), "pages", bench.sized(100_000), crawler)
    yield TargetResult(work, "at most 11 times the time", _ratio(large, small))
    yield TargetResult(work, "our own memory under 300 MB", _memory(large))


def more_states(bench: Bench) -> Iterator[TargetResult]:
    work, small, large = _tenfold(bench, "states", bench.sized(270), lambda url, name: _explorer(url, "chromium", name))
    yield TargetResult(work, "at most 12 times the time", _ratio(large, small))
    yield TargetResult(work, "our own memory at most doubled", _ratio(large, small, "memory"))
    yield TargetResult(work, "our own memory under 400 MB", _memory(large))


def film(bench: Bench) -> Iterator[TargetResult]:
    work = f"A film of {bench.sized(1000):,} segments"
    with generated("film", bench.sized(1000)) as (url,):
        segments = (f"{url}{number}.ts" for number in range(bench.sized(1000)))
        ours, theirs = bench.run_in_turn(work, statewarc(url, *_UNPACED), wget(url, *segments))
    yield TargetResult(work, "at most 1.5 times wget's time for the list of their URLs", _ratio(ours, theirs))


def large_file(bench: Bench) -> Iterator[TargetResult]:
    work = f"A file of {bench.sized(2000):,} MB"
    with generated("large_file", bench.sized(2000)) as (url,):
        (ours,) = bench.run_in_turn(work, statewarc(url, *_UNPACED))
    if isinstance(ours, BenchError):
        raise ours
    is_whole = ours.stored >= bench.sized(2000) * 10**6
    yield TargetResult(work, "our own memory under 250 MB", _memory(ours) if is_whole else "cut short")


def start_up(_: Bench) -> Iterator[TargetResult]:
    command = [sys.executable, "-X", "importtime", "-m", "statewarc", "--help"]
    log = subprocess.run(command, env=ENVIRONMENT, capture_output=True, text=True, check=True).stderr
    heavy = {line.rpartition(" ")[2] for line in log.splitlines()} & {"aiohttp", "sqlalchemy", "pydantic"}
    target = "imports none of aiohttp, SQLAlchemy and pydantic"
    yield TargetResult("`statewarc --help`", target, ", ".join(sorted(heavy)) or "none")


BENCHMARKS: Sequence[Callable[[Bench], Iterator[TargetResult]]] = (
    catalogue, pydocs_static, pydocs_auto, small_pages, wordpress, mediawiki, mkdocs, unchanged, many_hosts,
    more_pages, more_states, film, large_file, start_up,
)  # fmt: skip
