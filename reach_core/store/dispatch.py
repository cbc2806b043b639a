"""Hands ready steps to the replicas that have room."""

import random
from functools import cache

from asyncpg import Record

from reach_bus import frames
from reach_bus.topology import private_queue
from reach_contracts.payloads import merge
from reach_core.db.pool import Connection, Pool
from reach_core.domain.cloudevents import cloudevent
from reach_core.domain.rows import ShownTask
from reach_core.domain.unit import Unit
from reach_core.store.columns import columns_of
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
SQL["claim"] = SQL["claim"].format(task=columns_of(ShownTask).listed("t."))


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
    slots = [configs[name].concurrency for name in agents]
    return await connection.fetch(SQL["claim"], agents, slots, random.randint(1, 3), session, most)


def delivery_of(record: Record) -> object:
    seq, lease, attempt, started_at, simulated, entered = record[3:9]
    kind, type, by, at, data, id = record[9:15]
    task = ShownTask(*record[15:])
    if seq == entered and data == task.changes:
        data = None
    elif kind == "move":
        data = merge(task.input, data)
    test = task.test or simulated
    return {
        "step": {"task_id": task.id, "seq": seq, "lease": lease},
        "event": cloudevent(task.id, task.workflow, seq, type, by, at, test, data, id),
        "task": task.to_wire(),
        "entered": entered,
        "attempt": attempt,
        "started_at": started_at,
    }


async def with_ready_steps(database: Connection | Pool, agents: set[str]) -> list[str]:
    """Those of the agents that have steps waiting for a slot."""
    return await database.fetchval(SQL["with_ready_steps"], list(agents)) if agents else []
