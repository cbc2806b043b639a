"""The coalescer behind every hop: send what gathered while the last send was in flight."""

import asyncio
import time
from bisect import bisect_left
from collections.abc import Awaitable, Callable, Sequence
from itertools import accumulate
from typing import Generic, TypeVar

ItemT = TypeVar("ItemT")

MAX_BATCH_BYTES = 1 << 20
# While urgent items wait, the other ranks still move, but too little to hold them up.
_SHARE_BESIDE_URGENT = 32
# An urgent item's next step is usually close behind, and must not find a long batch under way.
_URGENCY_SECONDS = 0.05


class Coalescer(Generic[ItemT]):
    """Hands items to `flush` in batches, one batch at a time, never waiting to fill one.

    `shares` caps what each rank adds to a batch; rank 0 is the urgent one. `flush` must not raise.
    """

    def __init__(
        self, flush: Callable[[list[ItemT]], Awaitable[None]], shares: Sequence[int] = (512,)
    ) -> None:
        self._flush = flush
        self._shares = shares
        self._ranks: list[list[ItemT]] = [[] for _ in shares]
        self._sizes: list[list[int]] = [[] for _ in shares]
        self._draining: asyncio.Task[None] | None = None
        self._taken = asyncio.Event()
        self._urgent_until = 0.0

    def add(self, item: ItemT, size: int = 0, rank: int = 0) -> None:
        self._ranks[rank].append(item)
        self._sizes[rank].append(size)
        if self._draining is None:
            self._draining = asyncio.create_task(self._drain())

    @property
    def idle(self) -> bool:
        return self._draining is None

    async def room(self, rank: int) -> None:
        """Wait until no more than one batch of this rank is queued."""
        while len(self._ranks[rank]) > self._shares[rank]:
            self._taken.clear()
            await self._taken.wait()

    async def drained(self) -> None:
        if self._draining:
            await asyncio.shield(self._draining)

    def cancel(self) -> None:
        if self._draining:
            self._draining.cancel()

    async def _drain(self) -> None:
        try:
            while batch := self._take():
                self._taken.set()
                await self._flush(batch)
        finally:
            self._draining = None

    def _take(self) -> list[ItemT]:
        batch: list[ItemT] = []
        now = time.monotonic()
        if self._ranks[0]:
            self._urgent_until = now + _URGENCY_SECONDS
        urgent = now < self._urgent_until
        for rank, (items, sizes) in enumerate(zip(self._ranks, self._sizes, strict=True)):
            share = _SHARE_BESIDE_URGENT if urgent and rank else self._shares[rank]
            count = min(share, bisect_left([*accumulate(sizes[:share])], MAX_BATCH_BYTES) + 1)
            batch += items[:count]
            del items[:count], sizes[:count]
        return batch
