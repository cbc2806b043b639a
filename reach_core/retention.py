"""Deleting what is past its retention, a batch at a time, and forgetting one task's data."""

import time
from datetime import UTC, datetime, timedelta
from typing import Any

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import Forget
from reach_core.callers import Caller
from reach_core.db.pool import Pool
from reach_core.db.queries import queries_beside
from reach_core.rules import RuleBook
from reach_core.store.unit import no_such_task

SQL = queries_beside(__file__)
# Each statement takes a cutoff and a cursor, and returns the next cursor or, at the end, none.
_SWEEPS: dict[str, tuple[str, Any]] = {
    "tasks": ("tasks", ""),
    "lone_calls": ("tasks", datetime.fromtimestamp(0, UTC)),
    "events": ("events", 0),
    "results": ("results", datetime.fromtimestamp(0, UTC)),
    "audit": ("audit", 0),
}
_LONGEST_REST_SECONDS = 3600


class Retention:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules
        self._cursors: dict[str, Any] = {}
        self._swept_at: dict[str, float] = {}

    async def prune(self) -> bool:
        """One batch of each sweep that is due. Returns whether any has more to do."""
        for sweep, (setting, start) in _SWEEPS.items():
            age = getattr(self._rules.current.config.retention, setting)
            rested = time.monotonic() - self._swept_at.get(sweep, -_LONGEST_REST_SECONDS)
            cursor = self._cursors.pop(sweep, start)
            if age is None or rested < min(age / 10, _LONGEST_REST_SECONDS):
                continue
            cutoff = datetime.now(UTC) - timedelta(seconds=age)
            if (cursor := await self._pool.fetchval(SQL[sweep], cutoff, cursor)) is None:
                self._swept_at[sweep] = time.monotonic()
            else:
                self._cursors[sweep] = cursor
        return bool(self._cursors)

    async def forget(self, request: Forget, caller: Caller) -> list[str]:
        async with self._pool.acquire() as connection, connection.transaction():
            family = await connection.fetch(SQL["lock_family"], request.task_id)
            if not (task := next((row for row in family if row["id"] == request.task_id), None)):
                raise no_such_task(request.task_id)
            if parent := task["parent_id"]:
                raise ReachError("invalid_request", f"its parent has its data too; forget {parent}")
            if busy := [row["id"] for row in family if not row["quiet"]]:
                raise ReachError(
                    "in_use", f"task {busy[0]} still needs its data; let it finish, or cancel it"
                )
            ids = [row["id"] for row in family]
            await connection.execute(SQL["forget"], ids, caller.label)
        return [row["id"] for row in family if row["workflow"]]
