"""Hands ready steps to the replicas that have room."""

import random
from functools import cache
from typing import NamedTuple

from asyncpg import Record

from reach_bus import frames
from reach_bus.topology import private_queue
from reach_contracts.payloads import merge
from reach_core.db.pool import Connection, Pool
from reach_core.domain.cloudevents import cloudevent
from reach_core.domain.rewinds import rewound
from reach_core.domain.rows import ShownTask
from reach_core.domain.unit import Unit
from reach_core.store.columns import columns_of
from reach_core.store.trials import arrange_trials
from reach_core.store.turns import give_turns
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
SQL["claim"] = SQL["claim"].format(task=columns_of(ShownTask).listed("t."))
_CLAIM, _CLAIM_SUSPECTS = (SQL[pick] + SQL["claim"] for pick in ("pick", "pick_suspects"))


class Prospects(NamedTuple):
    """What there may be to do for one replica."""

    steps: bool
    trials: bool  # suspects wait, or it keeps slots for one


async def claim_steps(connection: Connection, unit: Unit) -> list[tuple[str, bytes]]:
    """Each claimed step's queue and frame line. Runs under `head`, so slots are counted exactly."""
    for caller, session, most in unit.pulls:
        pulled = await _claim(connection, unit, {caller.name}, session, most)
        unit.replies.append((caller.queue, caller.request_id, [*map(delivery_of, pulled)]))

    @cache
    def queue_of(agent: str, mailbox: str) -> str:
        return private_queue(unit.rules.username("agent", agent), mailbox)

    return [
        (queue_of(record[0], record[1]), frames.step_line(record[2:5], delivery_of(record)))
        for record in await _claim(connection, unit, unit.agents_to_serve)
    ]


async def _claim(
    connection: Connection,
    unit: Unit,
    wanted: set[str],
    session: str | None = None,
    most: int | None = None,
) -> list[Record]:
    configs = unit.rules.config.agents
    if not (agents := [name for name in wanted - unit.rules.paused if name in configs]):
        return []
    suspects: list[Record] = []
    for name in agents:
        agent = configs[name]
        if agent.fair_by:
            await give_turns(connection, name, agent.fair_by)
        if name in unit.agents_with_suspects and (
            starts := await arrange_trials(connection, name, agent.concurrency, session, most)
        ):
            suspects += await connection.fetch(_CLAIM_SUSPECTS, *zip(*starts, strict=True))
    slots = [configs[name].concurrency for name in agents]
    most = most and most - len(suspects)
    lower_class = random.randint(1, 3)
    return suspects + await connection.fetch(_CLAIM, agents, slots, lower_class, session, most)


def delivery_of(record: Record) -> object:
    seq, lease, attempt, started_at, simulated, entered, crashed, rerun = record[3:11]
    kind, type, by, at, data, id = record[11:17]
    task = ShownTask(*record[17:])
    if kind == "move":
        data = rewound(task.changes, data)
        data = None if seq == entered and data == task.changes else merge(task.input, data)
    test = task.test or simulated
    return {
        "step": {"task_id": task.id, "seq": seq, "lease": lease},
        "event": cloudevent(task.id, task.workflow, seq, type, by, at, test, data, id),
        "task": task.to_wire(),
        "entered": entered,
        "attempt": attempt,
        "started_at": started_at,
        "crashed": crashed,
        "rerun": rerun,
    }


async def prospects_of(pool: Pool, agent: str, session: str) -> Prospects:
    [found] = await pool.fetch(SQL["prospects"], agent, session)
    return Prospects(*found)


async def with_ready_steps(connection: Connection, agents: set[str]) -> list[str]:
    """Those of the agents that have steps waiting for a slot."""
    return await connection.fetchval(SQL["with_ready_steps"], list(agents)) if agents else []
