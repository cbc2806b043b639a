"""Says in the log, and so in the terminal of `reach up`, when a default holds work up."""

import math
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
        self._warned_at: dict[str, float] = {}

    async def warn(self) -> None:
        found = await find_holdups(self._pool, self._rules.current.config, self._backlog.owed)
        now = time.monotonic()
        for holdup in found:
            if now - self._warned_at.get(holdup.table, -math.inf) >= _SECONDS_BETWEEN_WARNINGS:
                self._warned_at[holdup.table] = now
                log.warning(holdup.advice)
