"""The changes between two crawls as users see them: first of URLs, then of states."""

from collections.abc import Iterator
from typing import TypedDict

from statewarc.archive.state_changes import state_changes
from statewarc.archive.url_changes import Verdict, url_changes
from statewarc.catalog.database import Catalog
from statewarc.catalog.rows import state_of

KINDS = ("added", "removed", "changed", "trivial")


class Change(TypedDict):
    kind: str
    url: str
    method: str | None
    state: str | None
    path: str | None
    detail: str
    diff: str


def changes_between(catalog: Catalog, new: int, old: int) -> Iterator[Change]:
    for url, method, verdict in url_changes(catalog, old, new):
        yield _change(verdict, url, method=method)
    for row, verdict in state_changes(catalog, old, new):
        yield _change(verdict, row.url, state=row.id, path=str(state_of(row).path))


def _change(
    verdict: Verdict, url: str, method: str | None = None, state: str | None = None, path: str | None = None
) -> Change:
    return Change(
        kind=verdict.kind, url=url, method=method, state=state, path=path, detail=verdict.detail, diff=verdict.diff
    )
