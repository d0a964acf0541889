"""The limit on pages, kept exactly while many are being fetched at once."""

import asyncio
from typing import Protocol


class Quota(Protocol):
    """Only an answer counts, so a page that robots.txt forbids, or a redirect, uses up nothing."""

    async def reserve(self) -> bool:
        """False if the limit is reached. After True, call `settle`."""

    def settle(self, *, counted: bool) -> None: ...


class LocalQuota:
    def __init__(self, limit: int | None, used: int) -> None:
        self.used = used
        self._limit = float("inf") if limit is None else limit
        self._reserved = 0
        self._settled = asyncio.Event()

    async def reserve(self) -> bool:
        while self.used < self._limit <= self.used + self._reserved:
            self._settled.clear()
            await self._settled.wait()
        if self.used >= self._limit:
            return False
        self._reserved += 1
        return True

    def settle(self, *, counted: bool) -> None:
        self._reserved -= 1
        self.used += counted
        self._settled.set()
