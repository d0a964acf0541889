"""One visit from an HTTP queue: fetch a URL, follow its redirects, extract its links, and queue them."""

from dataclasses import replace

from statewarc.catalog.crawls import MAX_PAGES
from statewarc.catalog.frontier import QueuedVisit
from statewarc.crawl.cookie_retries import AWAITS_COOKIE, CookieRetries
from statewarc.crawl.extractor_pool import ExtractorPool
from statewarc.crawl.links import ESCAPED_FRAGMENT, MAX_HOPS, LinkFilter
from statewarc.crawl.media import MediaCollector
from statewarc.crawl.scheduler import Quota
from statewarc.crawl.seed_redirects import seed_redirect_to
from statewarc.crawl.store import CrawlStore, cause_for, request_for
from statewarc.extract import Extracted, is_pdf
from statewarc.fetch import LiveFetcher
from statewarc.model.captures import Capture, Fate, Miss, Reply
from statewarc.model.graphs import Omission, OmissionKind
from statewarc.model.http import REDIRECTS
from statewarc.model.links import Link, Provenance, Role, Visit, VisitOutcome, as_nofollow
from statewarc.model.settings import Settings
from statewarc.model.urls import host_of, normalise, origin_of
from statewarc.rules import url_classes
from statewarc.rules.refusals import REFUSING_STATUSES, is_refusal
from statewarc.rules.scope import Scope
from statewarc.rules.served import served_graph, with_header_links
from statewarc.rules.traps import TrapWatch
from statewarc.rules.yields import RETIRED, Work
from statewarc.text.novelty import HINT, NEW

_STATUSES_RUN = REFUSING_STATUSES | {404}
"""A page with one of these and with scripts may be an app or a waiting page. See `error_pages`."""


class HttpVisitor:
    """Makes the visits that need no browser, and puts the pages that may need one into the browser queue."""

    def __init__(
        self,
        settings: Settings,
        fetcher: LiveFetcher,
        store: CrawlStore,
        scope: Scope,
        link_filter: LinkFilter,
        quota: Quota,
        extractors: ExtractorPool,
        media: MediaCollector,
    ) -> None:
        self._quota = quota
        self._settings = settings
        self._fetcher = fetcher
        self._store = store
        self._scope = scope
        self._link_filter = link_filter
        self._extractors = extractors
        self._media = media
        self._cookie_retries = CookieRetries(fetcher, store)
        self._traps = TrapWatch()
        self._origins_seen: set[str] = set()
        self._hosts_with_unmarked_pages: set[str] = set()

    async def visit(self, queued: QueuedVisit) -> VisitOutcome:
        """Make the visit, unless its class is retired, other classes promise more, or the limit on pages is reached."""
        visit = queued.visit
        if self._scope.excludes(visit.url) and not visit.seed:  # It was queued before the exclusion was added.
            self._store.add_miss(visit, Fate.FOUND, "excluded")
            return VisitOutcome()
        is_repeat = self._cookie_retries.was_refused(visit)  # It has been judged and counted before.
        if is_repeat or visit.role.is_embedded:
            return await self._archive(queued, None, is_repeat=is_repeat)
        yields, work = self._store.yields.on(queued.queue_key.host), url_classes.work_of(visit)
        expected = url_classes.expected_of(visit, work, yields)
        priority = self._link_filter.ranked(queued.priority, url_classes.rank_of(visit.provenance, expected))
        if priority > queued.priority and not visit.seed:
            return VisitOutcome(postponed_to=priority)
        if yields.is_retired(work) and not self._is_always_fetched(queued) and not yields.should_try(work):
            self._store.add_miss(visit, Fate.FOUND, RETIRED)
            return VisitOutcome(left_out_by=yields.note_left_out(work))
        if visit.role is not Role.PAGE or visit.provenance is Provenance.PATCH:
            return await self._archive(queued, work)
        if not await self._quota.reserve():
            self._store.add_miss(visit, Fate.FOUND, MAX_PAGES)
            return VisitOutcome()
        outcome = VisitOutcome()
        try:
            outcome = await self._archive(queued, work)
        finally:
            self._quota.settle(counted=outcome.counted)
        return outcome

    def _is_always_fetched(self, queued: QueuedVisit) -> bool:
        """Whether the visit is made even if its class is retired."""
        visit = queued.visit
        is_asked_for = visit.seed or visit.provenance is Provenance.PATCH
        if is_asked_for or (self._settings.exhaustive and not visit.provenance.is_invented):
            return True
        return url_classes.is_plain(visit.url) and (
            visit.is_linked_from_new_content or self._store.frontier.is_linked_from_new_content(queued)
        )

    async def _archive(self, queued: QueuedVisit, work: Work | None, *, is_repeat: bool = False) -> VisitOutcome:
        fetched = await self._fetch_with_redirects(queued.visit, queued.priority, with_tab_cookies=is_repeat)
        if fetched and not is_repeat and is_refusal(fetched[1].capture, queued.visit.url):
            fetched = await self._fetch_with_redirects(queued.visit, queued.priority, with_tab_cookies=True)
        if fetched is None:
            return VisitOutcome()
        visit, reply = fetched
        content = await self._extractors.content_of(reply, visit.role)
        if visit.seed and visit.url != queued.visit.url and not self._scope.is_near(visit.from_seed, visit.url):
            width = self._scope.width(visit.from_seed)
            redirect = await seed_redirect_to(visit.url, queued.visit.url, width, content, self._fetcher)
            self._link_filter.add_seed_redirect(redirect)
        if visit.role is Role.PAGE:
            await self._queue_sitemaps(visit)
        if content.reload_seconds and not self._settings.no_media:
            await self._media.record_live(visit, content)
            return VisitOutcome(counted=visit.role is Role.PAGE)
        was_stored = self._store.pages.has(visit.url)
        self._take_in(queued, work, visit, reply, content)
        if is_repeat and not was_stored and self._store.pages.has(visit.url):
            self._link_filter.repeat_in_browser(visit.url)  # All that the browser has seen is the refusal.
        awaits = is_refusal(reply.capture, queued.visit.url) and self._cookie_retries.has_tries_left(reply.capture)
        counted = visit.role is Role.PAGE and not (was_stored and visit.hops)
        return VisitOutcome(counted, left_out_by=AWAITS_COOKIE if awaits else None)

    def _take_in(self, queued: QueuedVisit, work: Work | None, visit: Visit, reply: Reply, content: Extracted) -> None:
        """Credit the reply to the visit's last hop, store it if it is a page, and queue its links."""
        body, content = content, with_header_links(content, reply, visit.role)
        is_side_page = self._is_side_page(visit, content)
        # Only the body counts, since a `Link` header names a next page even for rows that are known.
        is_new = work is None or self._credit(queued, work, reply, body, HINT if is_side_page else NEW)
        if is_side_page:
            content = replace(content, links=as_nofollow(content.links))
        if visit.provenance is not Provenance.PATCH or self._scope.contains(visit.url):
            visit = replace(visit, provenance=Provenance.NOFOLLOW if is_side_page else Provenance.LINK)
        self._store_and_follow(visit, reply.capture, content, queued.priority, is_new)

    def _is_side_page(self, visit: Visit, content: Extracted) -> bool:
        """Whether the site sets the page apart from its content. One that marks all its pages `nofollow` does not."""
        if content.is_html and not content.nofollow:
            self._hosts_with_unmarked_pages.add(host_of(visit.url))
        return content.nofollow and not visit.seed and host_of(visit.url) in self._hosts_with_unmarked_pages

    def _credit(self, queued: QueuedVisit, work: Work, reply: Reply, content: Extracted, most: float) -> bool:
        """Tell the visit's class what it brought, which counts for `most` at most. Returns whether that was new."""
        crawl_yields, visit = self._store.yields, queued.visit
        yields = crawl_yields.on(queued.queue_key.host)
        gain = min(url_classes.gain_of(crawl_yields.served, visit, reply, content), most)
        patience = url_classes.patience_with(visit)
        crawl_yields.take_back(yields, yields.record(work, gain, patience, size=reply.capture.size))
        if gain >= NEW and not visit.via_new_content:
            crawl_yields.credit_url(visit.via)
        return gain >= NEW or visit.seed

    async def _fetch_with_redirects(
        self, visit: Visit, priority: int, *, with_tab_cookies: bool
    ) -> tuple[Visit, Reply] | None:
        """Return the last hop and its reply, or None if there is nothing to extract.

        Redirects are followed here rather than queued, since one that sets a cookie may lead back to a URL already
        visited.
        """
        chain: list[str] = []
        has_cookie = False
        fetch = self._cookie_retries.fetch if with_tab_cookies else self._fetch
        while True:
            reply = self._media.held(visit) or await fetch(visit)
            if isinstance(reply, Miss):
                return None
            if (target := _redirect_target(visit, reply.capture)) is None:
                return visit, reply
            chain.append(visit.url)
            has_cookie = has_cookie or bool(reply.capture.headers.get("Set-Cookie"))
            if not target.url:
                self._omit(visit, OmissionKind.FAILURE, "redirect to no http(s) URL")
                return None
            if chain.count(target.url) > has_cookie or target.hops > MAX_HOPS:
                self._omit(visit, OmissionKind.TRAP, "redirect loop")
                return None
            if not (has_cookie or visit.seed) and host_of(target.url) != host_of(visit.url):
                self._link_filter.add(target, priority)  # If that host is slow, it holds up only its own queue.
                return None
            visit = target

    async def _fetch(self, visit: Visit) -> Reply | Miss:
        return await self._fetcher.fetch(request_for(visit), cause_for(visit))

    async def _queue_sitemaps(self, visit: Visit) -> None:
        # A sitemap lists pages at any depth, so it would undo a limit on depth.
        if self._scope.width(visit.from_seed) == "page" or self._scope.max_depth(visit.from_seed) is not None:
            return
        origin = origin_of(visit.url)
        if origin not in self._origins_seen and self._scope.contains(visit.url):
            self._origins_seen.add(origin)
            robots = Visit(f"{origin}/robots.txt", Role.INDEX, visit.depth, from_seed=visit.from_seed)
            self._link_filter.follow(robots, [Link(url, Role.INDEX) for url in await self._fetcher.sitemaps(visit.url)])

    def _store_and_follow(
        self, visit: Visit, capture: Capture, content: Extracted, priority: int, is_new: bool
    ) -> None:
        if content.is_html and visit.role is Role.INDEX:
            return  # an error page in place of a sitemap or feed
        is_document = content.is_html or _is_readable_pdf(capture, content)
        is_page = is_document and capture.status == 200 and self._link_filter.is_page(visit)
        if is_page and not self._store.pages.has(visit.url):
            self._store.add_served_page(served_graph(visit.url, content, capture.digest, self._scope), capture)
        if content.problem and (is_page or 200 <= capture.status < 300):
            self._omit(visit, OmissionKind.FAILURE, content.problem)
        if content.limit:
            self._omit(visit, OmissionKind.LIMIT, content.limit)
        if content.is_html and (trap := self._traps.judge(visit.url, capture.status, content)):
            self._omit(visit, OmissionKind.TRAP, trap)
            self._link_filter.follow(visit, [link for link in content.links if link.role is Role.RESOURCE])
            return
        self._link_filter.follow(visit, content.links, f"{content.title} {content.text}", is_new=is_new)
        may_hide_page = content.scripted and capture.status in _STATUSES_RUN and self._scope.contains(visit.url)
        if (is_page or may_hide_page) and content.is_html and self._may_need_browser(visit, content):
            self._link_filter.add(replace(visit, role=Role.PAGE, via_new_content=is_new), priority, browser=True)

    def _may_need_browser(self, visit: Visit, content: Extracted) -> bool:
        mode = self._settings.mode
        if mode == "static" or ESCAPED_FRAGMENT.search(visit.url):
            return False
        return mode != "auto" or content.scripted or any(site.url.search(visit.url) for site in self._settings.sites)

    def _omit(self, visit: Visit, kind: OmissionKind, reason: str) -> None:
        self._store.add_omissions(visit.url, [Omission(kind, reason)])


def _is_readable_pdf(capture: Capture, content: Extracted) -> bool:
    """Whether it is a PDF with text. That is stored as a page with one state, so that search finds it."""
    is_here = not capture.original.location.is_outside
    return bool(content.text) and is_here and is_pdf(capture.media_type, capture.request.url)


def _redirect_target(visit: Visit, capture: Capture) -> Visit | None:
    """The next hop, whose URL is empty if it cannot be fetched; None if the response is no redirect."""
    if capture.status not in REDIRECTS or not (location := capture.headers.get("Location")):
        return None
    url = normalise(location, capture.request.url) or ""
    if url and "#" in visit.url and "#" not in url:
        url += visit.url[visit.url.index("#") :]  # as in a browser, the route outlives the redirect
    return replace(visit, url=url, hops=visit.hops + 1, via=capture.request.url)
