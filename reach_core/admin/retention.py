"""Deleting what is past its retention, a batch at a time."""

import math
import time
from collections.abc import Awaitable, Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from reach_contracts.payloads import decode
from reach_core.admin.belongings import root_of
from reach_core.db.pool import Connection, Pool
from reach_core.domain.pseudonyms import pseudonym
from reach_core.domain.tasks.history import CORE
from reach_core.store import census, task_index
from reach_core.store.audit import record_in
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_LONGEST_REST_SECONDS = 3600

# Prunes one batch of what is older than a cutoff, going on from a cursor, which at first is None.
# Returns the next cursor, or None at the end.
Sweep = Callable[[Connection, datetime, Any], Awaitable[Any]]


class Retention:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules
        self._cursors: dict[Sweep, Any] = {}
        self._swept_at: dict[Sweep, float] = {}

    async def prune(self) -> bool:
        """One batch of each sweep that is due. Returns whether any has more to do."""
        keep, users = self._rules.current.config.retention, self._rules.current.config.users
        periods = [user.budget.per for user in users.values() if user.budget]
        for sweep, age in (
            (_tasks, keep.tasks),
            (_calls_without_a_task, keep.tasks),
            (_events, keep.events),
            (_results, keep.results),
            # It holds what both events and results do, so it goes with the first of them.
            (_output, min((t for t in (keep.events, keep.results) if t is not None), default=None)),
            (_audit, keep.audit),
            (_user_accounts, max(periods, default=keep.tasks)),
        ):
            cursor = self._cursors.pop(sweep, None)
            rested = time.monotonic() - self._swept_at.get(sweep, -math.inf)
            if age is None or rested < min(age / 10, _LONGEST_REST_SECONDS):
                continue
            async with self._pool.acquire() as connection, connection.transaction():
                await take_turn(connection)
                cursor = await sweep(connection, datetime.now(UTC) - timedelta(seconds=age), cursor)
            if cursor is None:
                self._swept_at[sweep] = time.monotonic()
            else:
                self._cursors[sweep] = cursor
        return bool(self._cursors)


async def take_turn(connection: Connection) -> None:
    """Erasures touch the same rows in different orders, so two at once could deadlock."""
    await connection.execute(SQL["take_turn"])


async def _tasks(connection: Connection, cutoff: datetime, cursor: str | None) -> str | None:
    old: list[str] = await connection.fetchval(SQL["old_tasks"], cutoff, cursor)
    if finished := await connection.fetchval(SQL["lock_finished_tasks"], old, cutoff):
        users = await connection.fetch(SQL["users"], finished)
        hashed = await _hashed(connection, [(id, decode(user)["id"]) for id, user in users])
        await connection.execute(SQL["keep_lineage"], finished, *hashed)
        await _mark_gap(connection, await connection.fetchval(SQL["delete_tasks"], finished))
        await census.remove(connection, finished)
        await task_index.remove(connection, finished)
        await _drop_lineage(connection, finished)
    return old[-1] if old else None


async def _calls_without_a_task(
    connection: Connection, cutoff: datetime, cursor: datetime | None
) -> datetime | None:
    old = await connection.fetch(SQL["old_calls"], cutoff, cursor)
    await connection.execute(SQL["delete_calls"], [c["id"] for c in old if not c["task_id"]])
    return old[-1]["finished_at"] if old else None


async def _events(connection: Connection, cutoff: datetime, cursor: int | None) -> int | None:
    if old := await connection.fetchval(SQL["old_events"], cutoff, cursor):
        await _mark_gap(connection, await connection.fetchval(SQL["delete_events"], old))
    return old[-1] if old else None


async def _results(
    connection: Connection, cutoff: datetime, cursor: datetime | None
) -> datetime | None:
    old = await connection.fetch(SQL["old_calls"], cutoff, cursor)
    await connection.execute(SQL["empty_results"], [call["id"] for call in old])
    return old[-1]["finished_at"] if old else None


async def _output(connection: Connection, cutoff: datetime, cursor: str | None) -> str | None:
    last: str | None = await connection.fetchval(SQL["delete_output"], cutoff, cursor)
    return last


async def _user_accounts(
    connection: Connection, cutoff: datetime, cursor: str | None
) -> str | None:
    last: str | None = await connection.fetchval(SQL["delete_user_accounts"], cutoff, cursor)
    return last


async def _audit(connection: Connection, cutoff: datetime, _: int | None) -> int | None:
    last: int | None = await connection.fetchval(SQL["end_of_old_seals"], cutoff)
    if last:
        [(task_ids, details)] = await connection.fetch(SQL["cut_audit"], last)
        await _drop_lineage(connection, task_ids)
        calls = [each for each in map(decode, details) if each.get("call") and each.get("user")]
        hashed = await _hashed(connection, [(root_of(c["call"]), c["user"]) for c in calls])
        await connection.execute(SQL["keep_users"], *hashed)
        await record_in(connection, CORE, "prune", str(last))
    return last


async def _hashed(
    connection: Connection, users: list[tuple[str, str]]
) -> tuple[list[str], list[str]]:
    """Rows' ids and their users, as two columns, the users under their pseudonyms."""
    salt = await connection.fetchval(SQL["salt"])
    return [id for id, _ in users], [pseudonym(salt, user) for _, user in users]


async def _drop_lineage(connection: Connection, ids: list[str]) -> None:
    """Of the pruned tasks that no longer lead `forget` to anything, and then of their parents."""
    while ids:
        ids = await connection.fetchval(SQL["drop_lineage"], ids)


async def _mark_gap(connection: Connection, position: int | None) -> None:
    """So that a watcher who resumes from before it is told that it has missed something."""
    await connection.execute(SQL["mark_gap"], position)
