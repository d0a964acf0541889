"""A whole crawl on this machine, from opening the collection to recording how the crawl ended."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import AsyncExitStack, closing, suppress
from pathlib import Path
from time import monotonic

from statewarc.catalog.batch import Batch
from statewarc.catalog.crawls import COMPLETE, MAX_DEPTH, MAX_PAGES, MAX_TIME, UNANSWERED, latest_crawl, next_crawl_id
from statewarc.catalog.database import Catalog
from statewarc.catalog.folder import MARKER
from statewarc.catalog.rows import SENT
from statewarc.crawl.exploration import Exploration, NoBrowsers, PageExplorer
from statewarc.crawl.intake import Intake
from statewarc.crawl.log import logger, one_line
from statewarc.crawl.plan import plan_crawl
from statewarc.crawl.records import Records
from statewarc.crawl.recovery import recover, requeue_failures
from statewarc.crawl.schedule import Schedule
from statewarc.crawl.shift import Worker
from statewarc.crawl.visit import Visitor
from statewarc.gateway import Gateway
from statewarc.model.captures import Fate
from statewarc.model.errors import InputError, StatewarcError
from statewarc.model.graphs import Omission, OmissionKind
from statewarc.model.hooks import NO_HOOKS, Hooks
from statewarc.model.links import Visit
from statewarc.model.progress import Progress
from statewarc.model.settings import Settings
from statewarc.rules.scope import Scope
from statewarc.rules.urls import seed_url

_TICK_SECONDS = 0.5
"""Between commits, and so the most work that a crash can undo."""
_GRACE_SECONDS = 5
"""For the visits that are under way when the time is up."""


async def run_crawl(
    folder: Path,
    seeds: Sequence[str],
    settings: Settings,
    watch: Callable[[Progress], None] | None = None,
    retry_failed: bool = False,
    hooks: Hooks = NO_HOOKS,
) -> int:
    """Resume the collection's unfinished crawl, or else make its next one. Returns the crawl's id.

    The settings that are set override the saved ones. If this is cancelled or fails, the crawl can be resumed.
    """
    urls = list(dict.fromkeys(map(seed_url, seeds)))
    if not urls and not (folder / MARKER).exists():
        raise InputError(f"{folder} is not a collection yet; give a URL to crawl")
    with Catalog.create(folder) as catalog, closing(Batch(catalog)) as batch:
        last = latest_crawl(batch)
        crawl, settings = plan_crawl(last, next_crawl_id(batch), urls, settings, reopen=retry_failed)
        records = Records(catalog, batch, crawl, alone=settings.full)
        with closing(records.files):
            if last and last.finished is None:
                logger.info("resuming crawl %d", crawl.id)
            recover(records)
            if retry_failed:
                requeue_failures(records)
            await _Run(records, crawl.seeds, settings, watch).to_the_end(hooks)
    return crawl.id


class _Run:
    def __init__(
        self, records: Records, seeds: Sequence[str], settings: Settings, watch: Callable[[Progress], None] | None
    ) -> None:
        self._records = records
        self._ledger = records.ledger
        self._seeds = seeds
        self._settings = settings
        self._watch = watch
        self._began = monotonic()
        self._scope = Scope(settings, [*seeds, *self._ledger.anchors])
        self._intake = Intake(settings, self._scope, records)

    async def to_the_end(self, hooks: Hooks) -> None:
        try:
            async with AsyncExitStack() as stack:
                gateway = Gateway(self._settings, self._ledger, self._records.warcs, self._seeds, self._scope.excludes)
                await stack.enter_async_context(gateway)
                gateway.keep_cookies(self._ledger.cookies.lines())
                await self._work(gateway, await self._browsers(gateway, hooks, stack))
        except BaseException:
            with suppress(StatewarcError):  # whatever stopped the crawl may stop this too
                self._ledger.commit()
            raise
        ending = self._tidy_up()
        self._records.finish(ending)
        self._report(0)
        if ending == UNANSWERED:
            miss = self._ledger.requests.first_miss()
            cause = f"{miss.request.url}: {miss.reason}" if miss else f"{self._seeds[0]} led to no page"
            raise StatewarcError(f"no seed answered ({one_line(cause)}); check the URL, the network and the settings")

    async def _browsers(self, gateway: Gateway, hooks: Hooks, stack: AsyncExitStack) -> PageExplorer:
        if self._settings.mode == "static":
            return NoBrowsers()
        from statewarc.crawl.browse import Browsers  # slow to import

        browsers = Browsers(self._settings, gateway, self._records, self._intake.explore_again, hooks)
        await stack.enter_async_context(browsers)
        return browsers

    async def _work(self, gateway: Gateway, browsers: PageExplorer) -> None:
        settings, records = self._settings, self._records
        visitor = Visitor(settings, gateway, records, self._scope, self._intake)
        exploration = Exploration(browsers, gateway, records, self._scope, self._intake)
        schedule = Schedule(
            self._ledger.frontier,
            Worker(records, visitor.visit, settings.connections, level_by_level=settings.max_depth is not None),
            Worker(records, exploration.visit, max(settings.tabs, settings.connections)),
        )
        for seed in self._seeds:
            self._intake.add(Visit(seed, seed=True))
        self._ledger.commit()
        deadline = self._began + (settings.max_time or float("inf"))
        shifts = asyncio.create_task(schedule.run())
        try:
            while not shifts.done() and monotonic() < deadline + _GRACE_SECONDS:
                self._report(exploration.states_under_way)
                if monotonic() >= deadline and not schedule.stopped:
                    schedule.stopped = True
                    browsers.wind_up(MAX_TIME)
                pause = _TICK_SECONDS if schedule.stopped else min(_TICK_SECONDS, deadline - monotonic())
                await asyncio.wait([shifts], timeout=pause)
                self._ledger.commit()
        finally:
            shifts.cancel()
            await asyncio.wait([shifts])
            error = None if shifts.cancelled() else shifts.exception()
        if error:
            raise error

    def _tidy_up(self) -> str:
        """List what there was no time for, and tell how the crawl ended."""
        ledger = self._ledger
        out_of_time = len(ledger.frontier) > 0 or MAX_TIME in {left.reason for _, left in ledger.pages.omissions()}
        for job in ledger.frontier.abandon():
            if job.lane.browser:
                self._records.omitted(job.visit.url, [Omission(OmissionKind.LIMIT, MAX_TIME)])
            else:
                self._records.missed(job.visit, Fate.FOUND, MAX_TIME)
        ledger.requests.strike_superseded()
        if out_of_time:
            return MAX_TIME
        if not (ledger.pages.count or ledger.frontier.counted()):
            return UNANSWERED
        return next(filter(ledger.requests.has_miss, (MAX_TIME, MAX_PAGES, MAX_DEPTH)), COMPLETE)

    def _report(self, states_under_way: int) -> None:
        if self._watch:
            ledger, totals = self._ledger, self._ledger.requests.totals
            progress = Progress(
                crawl=ledger.crawl,
                elapsed=monotonic() - self._began,
                urls=totals[SENT],
                pages=ledger.pages.count,
                states=ledger.pages.state_count + states_under_way,
                queued=len(ledger.frontier),
                failed=totals[Fate.FAILED],
                withheld=totals[Fate.WITHHELD],
                downloaded=totals["downloaded"],
                stored=totals["stored"],
            )
            self._watch(progress)
