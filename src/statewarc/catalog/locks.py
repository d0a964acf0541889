"""PostgreSQL's advisory locks, held by the very session that a worker commits through.

That is the fence. A lock is lost only with its session, and a lost session commits nothing: a Batch never reconnects.
"""

import asyncio
from collections.abc import Callable
from time import monotonic
from typing import Any, TypeVar

from sqlalchemy import TextClause, text

from statewarc.catalog.batch import Batch
from statewarc.catalog.postgres import lock_key

T = TypeVar("T")

_HERE = """FROM pg_locks WHERE locktype = 'advisory' AND granted
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())"""
_TAKE = text("SELECT pg_try_advisory_lock(:key)")
_SHARE = text("SELECT pg_try_advisory_lock_shared(:key)")
_RELEASE = text("SELECT pg_advisory_unlock(key) FROM unnest(CAST(:keys AS bigint[])) AS key")
_EVICT = text(f"SELECT pg_terminate_backend(pid) {_HERE} AND ((classid::bigint << 32) | objid::bigint) = :key")
_COUNT = text(f"SELECT count(*) {_HERE} AND classid::bigint = :family")
_LIMIT = text("""SELECT set_config('idle_session_timeout', :idle, false),
    set_config('idle_in_transaction_session_timeout', :idle, false), set_config('lock_timeout', :wait, false)""")


async def eventually(attempt: Callable[[], T | None]) -> T:
    """Try until there is a result, less often as time passes."""
    began = monotonic()
    while (result := attempt()) is None:
        await asyncio.sleep(min(max((monotonic() - began) / 8, 0.004), 0.2))
    return result


class Locks:
    """A session can take a lock twice, so its own tasks must keep out of each other's way by other means."""

    def __init__(self, batch: Batch, collection: str) -> None:
        self._batch = batch
        self._collection = collection

    def key(self, *words: object) -> int:
        return lock_key(self._collection, *words)

    def let_lapse(self, heartbeat: float) -> None:
        """Have the server end the session once it falls silent, so that a frozen worker holds nobody up."""
        self._batch.read(_LIMIT, {"idle": f"{heartbeat * 2000:.0f}", "wait": f"{heartbeat * 500:.0f}"})

    def take(self, key: int) -> int | None:
        return key if self._ask(_TAKE, key=key) else None

    def share(self, key: int) -> int | None:
        return key if self._ask(_SHARE, key=key) else None

    async def seize(self, key: int, patience: float = 0) -> None:
        """Take a lock that Temporal has given to us, ending the session of an attempt that it gave up on."""
        end = monotonic() + patience
        while self.take(key) is None:
            if monotonic() >= end:
                self._batch.read(_EVICT, {"key": key})
            await asyncio.sleep(0.02)

    def release(self, *keys: int) -> None:
        if keys:
            self._batch.read(_RELEASE, {"keys": list(keys)})

    def count(self, family: int) -> int:
        """The locks that all sessions hold whose keys have these upper 32 bits."""
        return int(self._ask(_COUNT, family=family))

    def _ask(self, query: TextClause, **values: int) -> Any:
        return self._batch.read(query, values)[0][0]
