"""Watchers pull pages of the log by position, so a slow one costs the core nothing."""

import asyncio
import contextlib
from datetime import UTC, datetime

from reach_contracts.errors import ReachError, suggest
from reach_contracts.requests.operating import ReadTransitions
from reach_core.db.pool import Connection, Pool
from reach_core.domain.callers import Caller
from reach_core.domain.unit import no_such_task
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_PAGE = 1000
_SCANNED = 20_000  # log positions, so that a filter which matches little still answers promptly
_HOLD_SECONDS = 1.5  # less than a sender waits before it resends


class Watchers:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules
        self._advanced = asyncio.Event()

    def log_advanced(self) -> None:
        self._advanced.set()
        self._advanced = asyncio.Event()

    async def next_entry(self, within: float) -> None:
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._advanced.wait(), within)

    async def read(self, request: ReadTransitions, _: Caller) -> object:
        types = self._types(request.state)
        if request.after is None:
            return {"transitions": [], "position": await self._start(request)}
        advanced = self._advanced
        head = await self._pool.fetchval(SQL["head"])
        if head <= request.after:
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(advanced.wait(), _HOLD_SECONDS)
            head = await self._pool.fetchval(SQL["head"])
        until = head if request.task_id else min(head, request.after + _SCANNED)
        rows = await self._pool.fetch(
            SQL["transitions"], request.after, until, request.task_id, types, _PAGE
        )
        # Asked after the read, so that a deletion during it is noticed too.
        if not request.task_id and request.after < await self._pool.fetchval(SQL["pruned"]):
            raise ReachError("pruned", "retention has deleted part of the log since that position")
        position = rows[-1]["position"] if len(rows) == _PAGE else max(until, request.after)
        return {"transitions": [dict(row) for row in rows], "position": position}

    def _types(self, state: str | None) -> list[str] | None:
        """`shipped` in any workflow, or `order.shipped`."""
        if state is None:
            return None
        known = self._rules.current.config.state_events
        if types := [type for type, (_, name) in known.items() if state in (type, name)]:
            return types
        hint = suggest(state, {name for _, name in known.values()})
        raise ReachError("not_found", f"no workflow has a state {state!r}; {hint}")

    async def _start(self, request: ReadTransitions) -> int:
        if request.task_id and not await self._pool.fetchval(SQL["exists"], request.task_id):
            raise no_such_task(request.task_id)
        head: int = await self._pool.fetchval(SQL["head"])
        if request.since:
            return await position_before(self._pool, request.since.astimezone(UTC))
        return 0 if request.task_id else head


async def position_before(database: Pool | Connection, moment: datetime) -> int:
    """Times rise with positions, so bisection does the work of a costly index."""
    low: int = await database.fetchval(SQL["pruned"])
    high: int = await database.fetchval(SQL["head"])
    while low < high:
        middle = (low + high + 1) // 2
        at = await database.fetchval(SQL["time_at"], middle)
        low, high = (middle, high) if at and at < moment else (low, middle - 1)
    return low
