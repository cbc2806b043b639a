"""Which of its limits a queue waits for.

Customers' lines are too many to read, so the call that has waited longest speaks for its trunk.
"""

import json

from asyncpg import Record

from reach_contracts.config import LimitConfig
from reach_core.db.pool import Pool
from reach_core.domain.limits.buckets import Bucket, State
from reach_core.domain.limits.lanes import limit_name, limit_of
from reach_core.domain.rules import Rules
from reach_core.domain.traffic import LineKey
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_NO_LIMIT = LimitConfig.model_construct()  # a party can only be paused
_SECONDS_FOR_A_SLOT = 1  # it comes free at no known time, so only a slower rate is blamed instead


async def find_bottlenecks(pool: Pool, rules: Rules) -> dict[LineKey, set[str]]:
    """For each trunk, the limits that open last: several if they tie, none if all are open."""
    fronts = await pool.fetch(SQL["fronts"])
    return {(front["trunk"], front["priority"]): _bottleneck(rules, front) for front in fronts}


def _bottleneck(rules: Rules, front: Record) -> set[str]:
    now, waits = front["now"], []
    for name, state, running in front["buckets"]:
        if limit := limit_of(rules, name):
            limit = _NO_LIMIT if "#" in name else limit
            bucket = Bucket(name, limit, State(**json.loads(state)), running, now)
            for_a_slot = _SECONDS_FOR_A_SLOT if bucket.slots <= 0 else 0
            wait = max(bucket.ready_at(front["tokens"]) - now, for_a_slot)
            waits.append((wait, limit_name(name)))
    longest = max((wait for wait, _ in waits), default=0)
    return {name for wait, name in waits if wait == longest > 0}
