"""What limits are doing, what has been used, and keeping the limiter's tables bounded."""

import json
from collections import Counter, defaultdict

from asyncpg import Record

from reach_contracts.config import LimitConfig
from reach_contracts.requests.operating import GetLimits, GetUsage
from reach_contracts.tasks import PRIORITIES
from reach_contracts.usage import LimitSample, LimitStatus, Waiting
from reach_core.callers import Caller
from reach_core.db.pool import Pool
from reach_core.db.queries import queries_beside
from reach_core.limits.buckets import State
from reach_core.limits.lanes import limit_name, limit_of, read_lane
from reach_core.rules import RuleBook

SQL = queries_beside(__file__)


class Overview:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules

    async def usage(self, request: GetUsage, _: Caller) -> object:
        rows = await self._pool.fetch(SQL["usage"], request.by, request.since, request.limit)
        return [dict(row) for row in rows]

    async def limits(self, request: GetLimits, _: Caller) -> list[LimitStatus]:
        rules = await self._rules.fresh()
        statuses = {name: _idle(name, limit) for name, limit in rules.config.limits.items()}

        def status_of(bucket: str) -> LimitStatus | None:
            """A tool's default limit is listed only while it is in use."""
            name = limit_name(bucket)
            if name not in statuses and (limit := limit_of(rules, name)):
                statuses[name] = _idle(name, limit)
            return statuses.get(name)

        for row in await self._pool.fetch(SQL["lines"]):
            for status in filter(None, map(status_of, read_lane(row["lane"])[1])):
                _add_line(status, row)
        for row in await self._pool.fetch(SQL["last_minute"]):
            if found := status_of(row["name"]):
                _add_last_minute(found, row)
        for bucket, state, now in await self._pool.fetch(SQL["throttled"]):
            if found := status_of(bucket):
                _add_throttling(found, State(**json.loads(state)), now)
        for name, at, rank, granted, wait in await self._pool.fetch(
            SQL["history"], request.history
        ):
            if found := status_of(name):
                sample = LimitSample(
                    at=at, priority=PRIORITIES[rank], granted=granted, mean_wait=wait
                )
                found.history.append(sample)
        return [statuses[name] for name in sorted(statuses)]

    async def shed_overflow(self) -> None:
        """End the wait of whatever a limit's queue has no room for: the newest of the lowest."""
        lanes: defaultdict[str, list[str]] = defaultdict(list)
        lengths: Counter[str] = Counter()
        for lane, count in await self._pool.fetch(SQL["queues"]):
            for bucket in read_lane(lane)[1]:
                lanes[bucket].append(lane)
                lengths[bucket] += count
        for bucket, length in lengths.items():
            if (limit := limit_of(self._rules.current, bucket)) and length > limit.queue:
                await self._pool.execute(SQL["shed"], lanes[bucket], limit.queue)

    async def prune(self) -> None:
        await self._pool.execute(SQL["prune"])


def _idle(name: str, limit: LimitConfig) -> LimitStatus:
    return LimitStatus(
        name=name,
        rate=limit.rate,
        tokens=limit.tokens,
        concurrency=limit.concurrency,
        per=limit.per,
        priorities=[Waiting(priority=priority) for priority in PRIORITIES],
    )


def _add_line(status: LimitStatus, row: Record) -> None:
    status.running += row["running"]
    each = status.priorities[row["priority"]]
    each.waiting += row["waiting"]
    each.oldest = max(each.oldest, row["oldest"] or 0)


def _add_last_minute(status: LimitStatus, row: Record) -> None:
    status.calls_per_second += row["calls_per_second"]
    status.tokens_per_second += row["tokens_per_second"]
    each = status.priorities[row["priority"]]
    each.granted, each.mean_wait, each.max_wait = row["granted"], row["mean_wait"], row["max_wait"]


def _add_throttling(status: LimitStatus, state: State, now: float) -> None:
    """A split limit shows its worst part."""
    status.paused_for = max(status.paused_for, state.paused_until - now)
    status.allowed_share = min(status.allowed_share, state.share_at(now))
