"""The pages table, with each page's states, edges and saved exploration."""

from collections.abc import Iterable, Iterator, Mapping, Sequence

from sqlalchemy import Text, bindparam, cast, func, or_, select

from statewarc.catalog.batch import Batch
from statewarc.catalog.rows import edge_row, location_of, page_row, state_row, storable
from statewarc.catalog.schema import edges, memories, pages, pictures, states
from statewarc.model.captures import Location
from statewarc.model.codec import omissions_from
from statewarc.model.graphs import Document, Omission, PageGraph, State
from statewarc.model.views import Picture

_p, _s = pages.c, states.c
_ADD_PAGE, _ADD_STATE, _ADD_EDGE = pages.insert(), states.insert(), edges.insert()


class PageStore:
    """Writes one crawl's pages. A page is stored as it was served, and replaced once a browser has explored it."""

    def __init__(self, batch: Batch, crawl: int, *, alone: bool = False) -> None:
        """With `alone`, no earlier crawl is referred to."""
        self._batch = batch
        self._crawl = crawl
        self._alone = alone
        self._key_filter = batch.key_filter()
        self.exploring: set[str] = set()
        """Pages whose rows are about to be replaced, and so must not be referred to."""
        self.count = self.state_count = 0

        page = bindparam("address", type_=Text)
        self._page = select(_p.root, _p.omissions, _p.luck, _p.loads, _p.events)
        self._page = self._page.where(_p.crawl == crawl, _p.url == page)
        self._amend = pages.update().where(_p.crawl == crawl, _p.url == page)
        self._drop_page = pages.delete().where(_p.crawl == crawl, _p.url == page)
        self._drop_states = states.delete().where(_s.crawl == crawl, _s.page == page).returning(_s.id)
        self._drop_edges = edges.delete().where(edges.c.crawl == crawl, edges.c.page == page)
        same_digest = select(_s.id, _s.page).where(_s.crawl == crawl, _s.digest == bindparam("digest"))
        self._same_state = same_digest.where(or_(_s.url == page, _s.page == bindparam("owner"))).limit(10)
        snapshot = select(_s.file, _s.offset, _s.length).where(_s.snapshot == bindparam("digest"))
        snapshot = snapshot.order_by(_s.crawl.desc()).limit(1)
        self._snapshot = snapshot.where(_s.crawl + 0 == crawl) if alone else snapshot
        if not batch.is_shared:
            self._load()

    def _load(self) -> None:
        batch, crawl = self._batch, self._crawl
        self.state_count = int(batch.read(select(func.count()).where(_s.crawl == crawl), after=states)[0][0])
        for url, root in batch.stream(select(_p.url, _p.root).where(_p.crawl == crawl)):
            self._key_filter.add(url)
            self.count += bool(root)
        for (digest,) in batch.stream(select(_s.digest).where(_s.crawl == crawl, _s.snapshot.is_not(None))):
            self._key_filter.add(digest)

    def has(self, url: str) -> bool:
        """Whether the page is stored with at least its first state."""
        return url in self._key_filter and any(
            row.root for row in self._batch.read(self._page, {"address": url}, after=pages)
        )

    def put(self, graph: PageGraph, places: Sequence[tuple[str | None, Location]]) -> None:
        """Replace what is held of the page. `places` has each state's snapshot digest and the record with its DOM."""
        state_rows = {
            state.id: state_row(self._crawl, graph.url, position, state, *place)
            for position, (state, place) in enumerate(zip(graph.states, places, strict=True))
        }
        if graph.url in self._key_filter and self._batch.read(self._page, {"address": graph.url}, after=pages):
            self._drop(graph.url)
        self._key_filter.add(graph.url)
        self._batch.add(_ADD_PAGE, page_row(self._crawl, graph))
        for row in state_rows.values():
            self._batch.add(_ADD_STATE, row)
            if row["snapshot"]:
                self._key_filter.add(row["digest"])
        for edge in graph.edges:
            self._batch.add(_ADD_EDGE, edge_row(self._crawl, graph.url, edge))
        self.count += bool(graph.root)
        self.state_count += len(state_rows)

    def drop_unless_explored(self, url: str) -> None:
        """Remove a page that no browser has opened. An explored one is costly, and stays until it is replaced."""
        if any(row.luck is None for row in self._batch.read(self._page, {"address": url}, after=pages)):
            self._drop(url)

    def _drop(self, url: str) -> None:
        self.count -= self.has(url)
        self.state_count -= len(self._batch.read(self._drop_states, {"address": url}, after=states))
        self._batch.execute(self._drop_edges, {"address": url})
        self._batch.execute(self._drop_page, {"address": url})

    def amend(self, url: str, omissions: Iterable[Omission]) -> None:
        """Add omissions to a page. A URL that is no page, such as a broken sitemap, gets a row with no states."""
        if rows := self._batch.read(self._page, {"address": url}, after=pages):
            merged = tuple(dict.fromkeys([*omissions_from(rows[0].omissions), *omissions]))
            self._batch.execute(self._amend, {"address": url, "omissions": merged})
        else:
            self.put(PageGraph(url, "", (), omissions=tuple(omissions)), ())

    def forget_omissions(self, limits: Sequence[str]) -> set[str]:
        """Remove the omissions that those limits caused. Returns the URLs of their pages."""
        prefixes = tuple(limits)
        urls = {url for url, omission in self.omissions() if omission.reason.startswith(prefixes)}
        for url in urls:
            omissions = omissions_from(self._batch.read(self._page, {"address": url}, after=pages)[0].omissions)
            kept = tuple(each for each in omissions if not each.reason.startswith(prefixes))
            self._batch.execute(self._amend, {"address": url, "omissions": kept})
        return urls

    def known_state(self, url: str, digest: str, owner: str = "") -> str | None:
        """The id of a state of this crawl with that digest, which has that URL or belongs to the page `owner`."""
        if digest not in self._key_filter:
            return None
        values = {"address": storable(url), "digest": digest, "owner": owner}
        rows = self._batch.read(self._same_state, values, after=states)
        return next((row.id for row in rows if row.page not in self.exploring), None)

    def cost_of(self, url: str) -> tuple[int, int]:
        """The loads and events that this crawl has spent on the page so far."""
        rows = self._batch.read(self._page, {"address": url}, after=pages)
        return (rows[0].loads, rows[0].events) if rows else (0, 0)

    def texts(self, host: str, most: int) -> Sequence[tuple[str, bool]]:
        """The texts of some of the host's states, each with whether a browser showed it."""
        origins = (f"{scheme}://{host}" for scheme in ("http", "https"))
        # PostgreSQL's BETWEEN takes no bound with a collation.
        on_host = or_(*((_s.page >= f"{origin}/") & (_s.page < f"{origin}0") for origin in origins))
        query = select(_s.text, _s.snapshot.is_not(None)).where(_s.crawl == self._crawl, on_host).limit(most)
        return self._batch.read(query, after=states)

    def find_snapshot(self, digest: str) -> Location | None:
        """Where the latest crawl that has a snapshot with that content keeps it."""
        return next(map(location_of, self._batch.read(self._snapshot, {"digest": digest}, after=states)), None)

    def saved_exploration(self, url: str) -> bytes | None:
        """What was last saved of the page's exploration, in this crawl or an earlier one."""
        rows = self._batch.read(select(memories.c.data, memories.c.crawl).where(memories.c.page == url))
        return next((row.data for row in rows if not self._alone or row.crawl == self._crawl), None)

    def has_saved_exploration(self, url: str) -> bool:
        rows = self._batch.read(select(memories.c.crawl).where(memories.c.page == url))
        return any(not self._alone or row.crawl == self._crawl for row in rows)

    def save_exploration(self, url: str, data: bytes) -> None:
        self._batch.execute(memories.delete().where(memories.c.page == url))
        self._batch.execute(memories.insert(), {"page": url, "crawl": self._crawl, "data": data})

    def save_pictures(self, shown: Iterable[State], taken: Mapping[Sequence[Document], Picture]) -> None:
        """Keep the pictures whose DOM is that of one of these states."""
        for state in shown:
            if picture := taken.get(state.dom):
                key = {"crawl": self._crawl, "state": state.id}
                self._batch.execute(pictures.delete().filter_by(**key))
                self._batch.execute(pictures.insert(), key | {"jpeg": picture.jpeg, "top": picture.top})

    def omissions(self) -> Iterator[tuple[str, Omission]]:
        """Every omission of the crawl, with the URL of its page."""
        query = select(_p.url, _p.omissions).where(_p.crawl == self._crawl, cast(_p.omissions, Text) != "[]")
        return ((url, omission) for url, data in self._batch.stream(query) for omission in omissions_from(data))
