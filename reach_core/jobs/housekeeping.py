"""Work that the clock starts. Every core does it; whichever comes second finds nothing to do."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from reach_contracts.config import Config
from reach_contracts.errors import ReachError
from reach_core.db.pool import OUTAGES, Pool
from reach_core.domain.calls.recovery import resume_when_due
from reach_core.domain.limits.lanes import limit_of
from reach_core.domain.tasks import triggers
from reach_core.domain.tasks.backlog import Backlog
from reach_core.domain.tasks.timers import fire_due_timers
from reach_core.domain.timer_kinds import CLOCK_TIMERS
from reach_core.store.owed import count_steps
from reach_core.store.rulebook import RuleBook
from reach_core.store.writer import Writer
from reach_runtime.statements import statements_beside

log = structlog.get_logger()
SQL = statements_beside(__file__)

_DUE_AT_ONCE = 256
_CHANGES_BETWEEN_VACUUMS = 5000
# Steps are counted more seldom as they grow in number.
_ROWS_COUNTED_A_SECOND, _LONGEST_BETWEEN_COUNTS = 20_000, 10


async def every(seconds: float, job: Callable[[], Awaitable[object]]) -> None:
    """Repeat a job through any failure. One that returns True has more to do, and goes at once."""
    complaint = None
    while True:
        try:
            if await job() is True:
                continue
            complaint = None
        except OUTAGES:
            pass  # the writer reports these
        except ReachError as error:
            if complaint != error.message:
                log.warning(complaint := error.message)
        except Exception as error:
            log.error("a periodic job failed", exc_info=error)
        await asyncio.sleep(seconds)


class Housekeeping:
    def __init__(self, pool: Pool, writer: Writer, backlog: Backlog, rules: RuleBook) -> None:
        self._rules = rules
        self._armed_for: Config | None = None
        self._backlog = backlog
        self._pool = pool
        self._writer = writer
        self._vacuumed_at = 0

    async def start_what_is_due(self) -> bool:
        rules = self._rules.current
        paused = (CLOCK_TIMERS if rules.clock_is_paused else (), list(rules.paused))
        [(task_ids, calls, resumed, calls_wait)] = await self._pool.fetch(
            SQL["due"], _DUE_AT_ONCE, *paused, list(rules.config.agents)
        )
        if calls_wait:
            self._writer.serve_limits()
            await self._shed_overflow()
        await self._writer.do(
            [
                *map(fire_due_timers, set(task_ids)),
                *(resume_when_due(*call) for call in calls + resumed),
            ]
        )
        return _DUE_AT_ONCE in (len(task_ids), len(calls), len(resumed))

    async def arm_triggers(self) -> None:
        if (config := (await self._rules.fresh()).config) is not self._armed_for:
            await self._writer.do([triggers.arm(name) for name in config.triggers])
            self._armed_for = config

    async def vacuum_queues(self) -> None:
        """Autovacuum comes once a minute, by when dead rows would clog the heads of the queues."""
        if self._writer.written - self._vacuumed_at >= _CHANGES_BETWEEN_VACUUMS:
            self._vacuumed_at = self._writer.written
            await self._pool.execute(SQL["vacuum"])

    async def count_backlog(self) -> None:
        owed = await count_steps(self._pool)
        self._backlog.update(self._rules.current, owed)
        await asyncio.sleep(min(owed.total() / _ROWS_COUNTED_A_SECOND, _LONGEST_BETWEEN_COUNTS))

    async def prune_limits(self) -> None:
        await self._pool.execute(SQL["prune_limits"])

    async def _shed_overflow(self) -> None:
        """End the wait of whatever a limit's queue has no room for: the newest of the lowest."""
        for bucket, waiting in await self._pool.fetch(SQL["overflowing"]):
            if limit := limit_of(self._rules.current, bucket):
                lanes = await self._pool.fetchval(SQL["lanes_at"], bucket, waiting)
                await self._pool.execute(SQL["shed"], lanes, limit.queue)
