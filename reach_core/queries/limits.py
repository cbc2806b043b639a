"""What limits are doing, and what has been used."""

import json
from typing import Literal

from asyncpg import Record

from reach_contracts.config import LimitConfig
from reach_contracts.payloads import decode, encode
from reach_contracts.requests.operating import GetLimits, GetUsage
from reach_contracts.tasks import PRIORITIES
from reach_contracts.units import Rate
from reach_contracts.usage import Allowance, LimitSample, LimitStatus, Waiting
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.limits.buckets import State
from reach_core.domain.limits.lanes import limit_name, limit_of, read_lane
from reach_core.domain.rules import Rules
from reach_core.domain.unit import no_such_task
from reach_core.queries.bottlenecks import find_bottlenecks
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class LimitQueries:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules

    async def usage(self, request: GetUsage, _: Caller) -> object:
        root, family = request.task_id, None
        if root and not (family := await self._pool.fetchval(SQL["descendants"], root)):
            raise no_such_task(root)
        user = request.user and encode(request.user, "the user's id")
        filters = request.since, request.until, user, family, root
        rows = await self._pool.fetch(SQL["usage"], request.by, *filters, request.limit)
        if request.by == "user":
            return [dict(row) | {"name": decode(row["name"] or "null")} for row in rows]
        return [dict(row) for row in rows]

    async def limits(self, request: GetLimits, _: Caller) -> list[LimitStatus]:
        rules = await self._rules.fresh()
        statuses = {name: _idle(name, limit) for name, limit in rules.config.limits.items()}

        def status_of(bucket: str) -> LimitStatus | None:
            """A tool's own limit is listed only while it is in use."""
            name = limit_name(bucket)
            if name not in statuses and (limit := limit_of(rules, name)):
                statuses[name] = _idle(name, limit)
            return statuses.get(name)

        bottlenecks = await find_bottlenecks(self._pool, rules)
        for row in await self._pool.fetch(SQL["lines"]):
            for status in filter(None, map(status_of, read_lane(row["trunk"]).buckets)):
                _add_line(status, row, bottlenecks.get((row["trunk"], row["priority"])))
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
        _add_tools(statuses, rules)
        for status in statuses.values():
            for allowance in status.allowances:
                allowance.used = await self._used(status, allowance)
        return [statuses[name] for name in sorted(statuses)]

    async def _used(self, status: LimitStatus, allowance: Allowance) -> float:
        if allowance.period < 60:  # too short for the samples, which are ten seconds each
            pace = status.calls_per_second if allowance.of == "calls" else status.tokens_per_second
            return pace * allowance.period
        [used] = await self._pool.fetch(SQL["used"], status.name, allowance.period)
        return float(used[allowance.of])


def _idle(name: str, limit: LimitConfig) -> LimitStatus:
    bounds: dict[Literal["calls", "tokens"], float | None]
    bounds = {"calls": limit.rate, "tokens": limit.tokens}
    rates = {of: Rate.of(bound) for of, bound in bounds.items() if bound}
    return LimitStatus(
        name=name,
        allowances=[
            Allowance(of=of, written=rate.written, period=rate.period) for of, rate in rates.items()
        ],
        rate=limit.rate,
        tokens=limit.tokens,
        concurrency=limit.concurrency,
        per=limit.per,
        fair_by=limit.fair_by,
        priorities=[Waiting(priority=priority) for priority in PRIORITIES],
    )


def _add_tools(statuses: dict[str, LimitStatus], rules: Rules) -> None:
    for name, tool in sorted(rules.config.tools.items()):
        for limit in [*tool.limits, f"tool:{name}"]:
            if limit in statuses:
                statuses[limit].tools.append(name)


def _add_line(status: LimitStatus, row: Record, bottleneck: set[str] | None) -> None:
    status.running += row["running"]
    if bottleneck:  # else they wait for something other than a limit, such as a paused agent
        if status.name not in bottleneck:
            return
        status.holding = True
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
