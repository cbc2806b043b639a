"""Gives the ready steps of an agent with `fair_by` their turns. Runs under `head`."""

from functools import lru_cache

import structlog
from asyncpg import Record

from reach_contracts.errors import ReachError
from reach_contracts.tasks import PRIORITIES
from reach_core.db.pool import Connection
from reach_core.domain.rewinds import rewound
from reach_core.domain.rows import ShownTask
from reach_core.domain.tasks.turns import UNKNOWN, ShownEvent, fair_key, next_rounds
from reach_core.store.columns import columns_of
from reach_runtime.statements import statements_beside

log = structlog.get_logger()
SQL = statements_beside(__file__)
SQL["without_a_turn"] = SQL["without_a_turn"].format(task=columns_of(ShownTask).listed("t."))

# More than a transaction readies. A backlog from before `fair_by` or a pause takes several.
_STEPS_AT_ONCE, _BYTES_AT_ONCE = 2000, 4 << 20


async def give_turns(connection: Connection, agent: str, expression: str) -> None:
    bounds = (len(PRIORITIES), _STEPS_AT_ONCE, _BYTES_AT_ONCE)
    if not (steps := await connection.fetch(SQL["without_a_turn"], agent, *bounds)):
        return
    keys = [_key_of(step, agent, expression) for step in steps]
    lines = [(step[1], key) for step, key in zip(steps, keys, strict=True)]
    last = await connection.fetch(SQL["last_turns"], agent, *zip(*set(lines), strict=True))
    turns = next_rounds(lines, {(priority, key): turn for priority, key, turn in last})
    await connection.execute(SQL["set_turns"], [step[0] for step in steps], keys, list(turns))


def _key_of(step: Record, agent: str, expression: str) -> int:
    task, event = ShownTask(*step[6:]), ShownEvent(*step[2:6])
    if event.kind == "move":
        event = event._replace(data=rewound(task.changes, event.data))
    try:
        return fair_key(expression, agent, task, event)
    except ReachError:
        _warn_once(agent, expression)
        return UNKNOWN


@lru_cache(1000)
def _warn_once(agent: str, expression: str) -> None:
    log.warning(
        f"agents.{agent}.fair_by cannot be worked out for some steps, which share one turn; "
        "give it a value for them, with has()",
        fair_by=expression,
    )
