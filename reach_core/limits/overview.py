"""What limits are doing, what has been used, and keeping the limiter's tables bounded."""

from collections import Counter, defaultdict

from reach_contracts.requests.operating import GetLimits, GetUsage
from reach_contracts.tasks import PRIORITIES
from reach_contracts.usage import LimitSample, LimitStatus, Waiting
from reach_core.callers import Caller
from reach_core.db.pool import Pool
from reach_core.db.queries import queries_beside
from reach_core.limits.buckets import Stored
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
        running: Counter[str] = Counter()
        waiting: Counter[tuple[str, int]] = Counter()
        oldest: defaultdict[tuple[str, int], float] = defaultdict(float)
        for lane, priority, waits, runs, age in await self._pool.fetch(SQL["lines"]):
            for name in map(limit_name, read_lane(lane)[1]):
                running[name] += runs
                waiting[name, priority] += waits
                oldest[name, priority] = max(oldest[name, priority], age or 0)
        recent = {(row[0], row[1]): row for row in await self._pool.fetch(SQL["last_minute"])}
        history = await self._pool.fetch(SQL["history"], request.history)
        throttled = await self._pool.fetch(SQL["throttled"])

        statuses = []
        for name in sorted({*rules.config.limits, *running, *(name for name, _ in recent)}):
            if not (limit := limit_of(rules, name)):
                continue
            minute = [row for (each, _), row in recent.items() if each == name]
            slowed = [row for row in throttled if limit_name(row["name"]) == name]
            shares = [
                Stored(paused_until=row["paused_for"], share=row["share"]).share_at(0)
                for row in slowed
            ]
            priorities = [
                Waiting(
                    priority=priority,
                    waiting=waiting[name, index],
                    oldest=oldest[name, index],
                    granted=row["granted"] if row else 0,
                    mean_wait=row["mean_wait"] if row else 0,
                    max_wait=row["max_wait"] if row else 0,
                )
                for index, priority in enumerate(PRIORITIES)
                for row in [recent.get((name, index))]
            ]
            samples = [
                LimitSample(at=at, priority=PRIORITIES[index], granted=granted, mean_wait=wait)
                for each, at, index, granted, wait in history
                if each == name
            ]
            status = LimitStatus(
                name=name,
                rate=limit.rate,
                tokens=limit.tokens,
                concurrency=limit.concurrency,
                running=running[name],
                calls_per_second=sum(row["calls_per_second"] for row in minute),
                tokens_per_second=sum(row["tokens_per_second"] for row in minute),
                paused_for=max([0, *(row["paused_for"] for row in slowed)]),
                allowed_share=min(shares, default=1),
                priorities=priorities,
                history=samples,
            )
            statuses.append(status)
        return statuses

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
