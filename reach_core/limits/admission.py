"""Grants waiting calls. It runs under `head`, so limits hold across all cores."""

import math
from collections import deque

from reach_contracts.config import Config
from reach_core.db.pool import Connection
from reach_core.db.queries import queries_beside
from reach_core.limits.lanes import buckets_of
from reach_core.limits.planner import LOOKAHEAD_SECONDS, Bucket, Line, Waiter, plan
from reach_core.store.records import OpenCall
from reach_core.store.unit import Unit

SQL = queries_beside(__file__)
_MOST_FROM_A_LINE = 512


async def admit_calls(connection: Connection, unit: Unit) -> float | None:
    """Returns the seconds until more can be granted, if time alone will allow it."""
    [(now, waiting, running)] = await connection.fetch(SQL["survey"])
    if not waiting:
        return None
    buckets = await _load_buckets(connection, unit.rules.config, waiting, running)
    lines = {
        (lane, priority): Line(
            priority, [buckets[name] for name in buckets_of(lane) if name in buckets], deque()
        )
        for lane, priority in waiting
    }
    wanted = [(*key, _worth_fetching(line, now)) for key, line in lines.items()]
    for lane, priority, call_id, since in await connection.fetch(
        SQL["waiters"], *zip(*wanted, strict=True)
    ):
        lines[lane, priority].waiters.append(Waiter(call_id, since))
    if grants := plan(list(lines.values()), now):
        granted = await connection.fetch(SQL["grant"], *zip(*grants, strict=True), unit.core)
        unit.calls_to_run += [OpenCall(*row) for row in granted]
        states = [(bucket.name, bucket.free_at, bucket.grants) for bucket in buckets.values()]
        await connection.execute(SQL["save_buckets"], states)
    opens_at = min((line.opens_at() for line in lines.values() if line.waiters), default=math.inf)
    if any(size >= _MOST_FROM_A_LINE for *_, size in wanted) and len(grants) >= _MOST_FROM_A_LINE:
        return 0
    # Coming back half a lookahead early leaves time for the transaction itself.
    return None if opens_at == math.inf else opens_at - now - LOOKAHEAD_SECONDS / 2


async def _load_buckets(
    connection: Connection,
    config: Config,
    waiting: list[tuple[str, int]],
    running: list[tuple[str, int]],
) -> dict[str, Bucket]:
    buckets = {
        name: Bucket(name, limit.rate, limit.burst, limit.concurrency)
        for lane, _ in waiting
        for name in buckets_of(lane)
        if (limit := config.limits.get(name))
    }
    for name, free_at, grants in await connection.fetch(SQL["buckets"], list(buckets)):
        buckets[name].free_at, buckets[name].grants = free_at, grants
    for lane, count in running:
        for name in buckets.keys() & buckets_of(lane):
            buckets[name].running += count
    return buckets


def _worth_fetching(line: Line, now: float) -> int:
    """One more than could be granted, to learn whether anyone is left waiting."""
    rooms = (bucket.room(now + LOOKAHEAD_SECONDS, now) for bucket in line.buckets)
    return int(min(_MOST_FROM_A_LINE, *rooms, math.inf)) + 1
