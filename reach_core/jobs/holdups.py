"""Says in the log, and so in the terminal of `reach up`, when a default holds work up."""

import time

import structlog

from reach_core.db.pool import Pool
from reach_core.domain.tasks.backlog import Backlog
from reach_core.queries.holdups import find_holdups
from reach_core.store.rulebook import RuleBook

log = structlog.get_logger()
_SECONDS_BETWEEN_WARNINGS = 60


class HoldupWarnings:
    def __init__(self, pool: Pool, rules: RuleBook, backlog: Backlog) -> None:
        self._pool = pool
        self._rules = rules
        self._backlog = backlog
        self._last: dict[str, tuple[float, int]] = {}  # by table: when, and what was advised

    async def warn(self) -> None:
        found = await find_holdups(self._pool, self._rules.current.config, self._backlog.owed)
        now = time.monotonic()
        for holdup in found:
            at, advised = self._last.get(holdup.table, (now, 0))
            if now - at >= _SECONDS_BETWEEN_WARNINGS or holdup.concurrency > advised:
                self._last[holdup.table] = now, holdup.concurrency
                log.warning(holdup.advice)
