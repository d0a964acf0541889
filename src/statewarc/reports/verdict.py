"""Says whether a crawl, and each of its seeds, is complete, incomplete or failed; why; and what would mend it.

To add a cause, write a function that yields `Loss` values, and list it in SOURCES.
"""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TypedDict

from statewarc.catalog.crawls import Crawl
from statewarc.catalog.database import Catalog
from statewarc.catalog.queries.crawls import crawl_by_id
from statewarc.catalog.queries.graphs import page_urls
from statewarc.model.urls import without_fragment
from statewarc.reports.blocks import BLOCKED, answers_to, blocks, redirect_targets
from statewarc.reports.formats import counted
from statewarc.reports.losses import (
    CRAWL_AGAIN,
    Loss,
    Problem,
    Unit,
    command_for,
    media_losses,
    page_losses,
    request_losses,
)
from statewarc.reports.seeds import SeedFinder

COMPLETE, INCOMPLETE, FAILED = "complete", "incomplete", "failed"
MAX_CAUSES = 5

SOURCES: tuple[Callable[[Catalog, Crawl], Iterable[Loss]], ...] = (request_losses, page_losses, media_losses)

_UNFINISHED = Problem("unfinished", "unfinished", "the crawl has not ended", CRAWL_AGAIN)
_SEED_COST = 10**12
"""A seed that is lost costs more than any number of pages, since nobody knows how many lie behind it."""


class CauseEntry(TypedDict):
    """One reason why content is missing. `remedy` is the shell command that mends it."""

    kind: str
    reason: str
    count: int
    description: str
    example: str
    remedy: str


class Judgement(TypedDict):
    """How a crawl or a seed ended, with the causes that cost a reader most. `pages_missed` counts the known ones."""

    outcome: str
    pages: int
    pages_missed: int
    causes: list[CauseEntry]
    more_causes: int


class SeedVerdict(Judgement):
    """The verdict on one seed and all that the crawl found through it."""

    url: str


class Verdict(Judgement):
    """The verdict on a whole crawl. It has failed if every seed has."""

    seeds: list[SeedVerdict]


class _Tally:
    """Adds up the losses of one crawl or seed by problem."""

    def __init__(self) -> None:
        self._counts: defaultdict[Problem, Counter[Unit]] = defaultdict(Counter)
        self._costs = Counter[Problem]()
        self._examples: dict[Problem, tuple[int, str]] = {}

    def add(self, loss: Loss, cost: int) -> None:
        self._counts[loss.problem][loss.unit] += loss.count
        self._costs[loss.problem] += cost
        if cost > self._examples.get(loss.problem, (-1,))[0]:
            self._examples[loss.problem] = cost, loss.url

    def judgement(self, catalog: Catalog, pages: int, *, has_failed: bool) -> Judgement:
        return Judgement(
            outcome=FAILED if has_failed else INCOMPLETE if self._costs else COMPLETE,
            pages=pages,
            pages_missed=sum(counts[Unit.PAGE] for counts in self._counts.values()),
            causes=[self._entry(catalog, problem) for problem, _ in self._costs.most_common(MAX_CAUSES)],
            more_causes=max(len(self._costs) - MAX_CAUSES, 0),
        )

    def _entry(self, catalog: Catalog, problem: Problem) -> CauseEntry:
        counts, example = self._counts[problem], self._examples[problem][1]
        amounts = ", ".join(counted(counts[unit], unit.noun) for unit in Unit if counts[unit])
        return CauseEntry(
            kind=problem.kind,
            reason=problem.reason,
            count=counts.total(),
            description=f"{amounts}: {problem.words}" if amounts else problem.words,
            example=example,
            remedy=command_for(problem, catalog, example),
        )


def verdict_on(catalog: Catalog, crawl_id: int) -> Verdict:
    crawl, targets = crawl_by_id(catalog, crawl_id), redirect_targets(catalog, crawl_id)
    ends = {seed: targets.get(without_fragment(seed), without_fragment(seed)) for seed in crawl.seeds}
    finder = SeedFinder(crawl.seeds, ends)
    entrances = {*ends.values(), *map(without_fragment, ends)}
    whole, tallies = _Tally(), {seed: _Tally() for seed in crawl.seeds}
    lost: dict[str, Problem] = {}
    not_content: set[str] = set()
    for loss in _losses(catalog, crawl, ends):
        is_seed = loss.url in entrances and loss.unit is Unit.PAGE and loss.problem.kind not in ("limit", "truncated")
        if is_seed:
            lost[loss.url] = loss.problem
        if loss.problem.kind == BLOCKED:
            not_content.add(targets.get(loss.url, loss.url))
        seed = finder.seed_of(loss.url) or finder.seed_of(loss.via)
        for tally in (whole, tallies[seed]) if seed else (whole,):
            tally.add(loss, _SEED_COST if is_seed or loss.problem is _UNFINISHED else loss.count * loss.unit.cost)
    pages = Counter(finder.seed_of(url) for url in page_urls(catalog, crawl_id) if url not in not_content)

    def has_failed(seed: str) -> bool:
        problem = lost.get(without_fragment(seed)) or lost.get(ends[seed])
        return bool(crawl.finished and problem and (problem.kind == BLOCKED or not pages[seed]))

    seeds: list[SeedVerdict] = [
        {"url": seed, **tally.judgement(catalog, pages[seed], has_failed=has_failed(seed))}
        for seed, tally in tallies.items()
    ]
    all_failed = bool(seeds) and all(map(has_failed, crawl.seeds))
    return {**whole.judgement(catalog, pages.total(), has_failed=all_failed), "seeds": seeds}


def verdict_words(verdict: Judgement) -> str:
    """Give a verdict in words that follow "Crawl 3" or a seed's URL."""
    if verdict["outcome"] == COMPLETE:
        return "is complete: no loss of content is known"
    if verdict["outcome"] == FAILED:
        return "failed: " + ("it was blocked" if verdict["causes"][0]["kind"] == BLOCKED else "it archived no page")
    pages, found = verdict["pages"], verdict["pages"] + verdict["pages_missed"]
    return "is incomplete" + (f": it holds {pages:,} of the {found:,} pages that it found" if found > pages else "")


def _losses(catalog: Catalog, crawl: Crawl, ends: Mapping[str, str]) -> Iterator[Loss]:
    """Every loss, once. A block explains the errors that it caused, and at a seed even a 404 is a loss."""
    if not crawl.finished:
        yield from (Loss(_UNFINISHED, Unit.PART, seed, count=0) for seed in crawl.seeds)
    blocked = {loss.url: loss for loss in blocks(catalog, crawl)}
    yield from blocked.values()
    unexplained = set(ends.values()) - blocked.keys()
    for loss in (loss for source in SOURCES for loss in source(catalog, crawl) if loss.url not in blocked):
        unexplained.discard(loss.url)
        yield loss
    for url in sorted(unexplained) if crawl.finished else ():
        statuses = [each.status for each in answers_to(catalog, crawl.id, url)]
        is_app = 404 in statuses and url in map(without_fragment, page_urls(catalog, crawl.id))
        if not (is_app or any(200 <= status < 300 for status in statuses)):
            reason = f"HTTP {statuses[-1]}" if statuses else "not requested"
            words = f"the seed led to no page ({reason}), so check its address and the settings"
            yield Loss(Problem("error", reason, words, "statewarc crawl URL --collection {folder}"), Unit.PAGE, url)
