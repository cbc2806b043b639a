"""How fast each sender may ask. A core counts only what comes to it, and keeps it in memory."""

import asyncio
from collections import Counter, defaultdict
from collections.abc import Awaitable, Coroutine
from typing import Any

from reach_contracts.errors import Failure, Pending, ReachError
from reach_contracts.requests import Request, working

BURST_SECONDS = 10
MOST_OPEN_QUERIES = 25_000
# Few enough that heartbeats and other senders soon get a connection; room for long polls too.
_QUERIES_AT_ONCE = 128
# These end work or keep it alive, so turning them away would only make more.
UNPACED = frozenset({working.Commit, working.Heartbeat, working.Withdraw})


class Pace:
    def __init__(self) -> None:
        self._rested_at: dict[str, float] = {}  # when each sender has its whole burst back
        self._open: Counter[str] = Counter()
        self._turns = defaultdict[str, asyncio.Semaphore](
            lambda: asyncio.Semaphore(_QUERIES_AT_ONCE)
        )

    def allows(self, sender: str, rate: float, now: float) -> bool:
        rested_at = max(self._rested_at.get(sender, now), now)
        if rested_at - now >= BURST_SECONDS:
            return False
        self._rested_at[sender] = rested_at + 1 / rate
        return True

    def in_turn(self, sender: str, query: Coroutine[Any, Any, object]) -> Awaitable[object]:
        """A sender's queries wait behind its own, and not in the pool's line with everyone's."""
        if self._open[sender] >= MOST_OPEN_QUERIES:
            query.close()
            message = f"try later: {sender} has {MOST_OPEN_QUERIES:,} queries still unanswered"
            raise ReachError("rate_limited", message, retryable=True)
        self._open[sender] += 1
        return self._run(sender, query)

    async def _run(self, sender: str, query: Awaitable[object]) -> object:
        try:
            async with self._turns[sender]:
                return await query
        finally:
            self._open[sender] -= 1


def slow_down(kind: type[Request[object]], sender: str, rate: float) -> Failure | Pending:
    message = (
        f"try later: {sender} sends more than {rate:,g} requests a second; "
        "slow down, or raise core.max_request_rate"
    )
    # This may be the resend of a write that is under way, which must not be reported as failed.
    if kind is working.Call:
        return Pending(reason=message, healthy=False)
    return Failure(code="rate_limited", message=message, retryable=True)
