"""Work that the clock starts. Every core does it; whichever comes second finds nothing to do."""

import asyncio
from collections.abc import Awaitable, Callable

import structlog

from reach_contracts.config import Config
from reach_contracts.errors import ReachError
from reach_core import triggers
from reach_core.calls.recovery import resume_when_due
from reach_core.db.pool import OUTAGES, Pool
from reach_core.db.queries import queries_beside
from reach_core.limits.overview import Overview
from reach_core.rules import RuleBook
from reach_core.store.writer import Writer
from reach_core.tasks.timers import fire_due_timers

log = structlog.get_logger()
SQL = queries_beside(__file__)

_DUE_AT_ONCE = 256
_CHANGES_BETWEEN_VACUUMS = 5000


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
    def __init__(self, pool: Pool, writer: Writer, limits: Overview, rules: RuleBook) -> None:
        self._rules = rules
        self._armed_for: Config | None = None
        self._limits = limits
        self._pool = pool
        self._writer = writer
        self._vacuumed_at = 0

    async def start_what_is_due(self) -> bool:
        [(task_ids, calls, calls_wait)] = await self._pool.fetch(SQL["due"], _DUE_AT_ONCE)
        if calls_wait:
            self._writer.serve_limits()
            await self._limits.shed_overflow()
        await self._writer.do(
            [*map(fire_due_timers, set(task_ids)), *(resume_when_due(*call) for call in calls)]
        )
        return _DUE_AT_ONCE in (len(task_ids), len(calls))

    async def arm_triggers(self) -> None:
        if (config := (await self._rules.fresh()).config) is not self._armed_for:
            await self._writer.do([triggers.arm(name) for name in config.triggers])
            self._armed_for = config

    async def vacuum_queues(self) -> None:
        """Autovacuum comes once a minute, by when dead rows would clog the heads of the queues."""
        if self._writer.written - self._vacuumed_at >= _CHANGES_BETWEEN_VACUUMS:
            self._vacuumed_at = self._writer.written
            await self._pool.execute(SQL["vacuum"])
