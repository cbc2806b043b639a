"""The defaults that hold work up just now."""

from collections import Counter
from itertools import starmap

from reach_contracts.config import Config
from reach_contracts.status import Holdup
from reach_core.db.pool import Pool
from reach_core.domain.limits.holdups import MOST_COUNTED, CallQueue, StepQueue, holdups
from reach_core.domain.tasks.backlog import Owed
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def find_holdups(pool: Pool, config: Config, owed: Owed) -> list[Holdup]:
    unfinished = Counter[str]()
    for (agent, kind), count in owed.items():
        unfinished[agent] += count * (kind != "dead")
    calls = await pool.fetch(SQL["calls"])
    busy = [name for name, agent in config.agents.items() if unfinished[name] > agent.concurrency]
    steps = await pool.fetch(SQL["steps"], busy, MOST_COUNTED) if busy else []
    return list(holdups(config, starmap(CallQueue, calls), starmap(StepQueue, steps), unfinished))
