"""Hands ready steps to the replicas that have room."""

import random

from reach_bus import frames
from reach_contracts.payloads import merge
from reach_core.db.pool import Connection, Pool
from reach_core.db.queries import queries_beside
from reach_core.log.cloudevents import cloudevent
from reach_core.store.records import TaskRow
from reach_core.store.unit import Unit

SQL = queries_beside(__file__)


async def claim_steps(connection: Connection, unit: Unit) -> list[tuple[str, bytes]]:
    """Each claimed step's queue and frame line. Runs under `head`, so slots are counted exactly."""
    configs = unit.rules.config.agents
    agents = [
        name for name in unit.agents_to_serve if name in configs and name not in unit.rules.paused
    ]
    if not agents:
        return []
    slots = [configs[name].concurrency for name in agents]
    claimed = await connection.fetch(SQL["claim"], agents, slots, random.randint(1, 3))
    queues: dict[str, str] = {}
    deliveries = []
    for record in claimed:
        agent, holder, seq, lease, attempt, started_at, simulated = record[:7]
        kind, type, by, at, data, event_id = record[7:13]
        task = TaskRow(*record[13:])
        if seq == task.entered:
            data = None
        elif kind == "move":
            data = merge(task.input, data)
        delivery = {
            "step": {"task_id": task.id, "seq": seq, "lease": lease},
            "event": cloudevent(
                task.id, task.workflow, seq, type, by, at, task.test or simulated, data, event_id
            ),
            "task": task.to_wire(),
            "entered": task.entered,
            "attempt": attempt,
            "started_at": started_at,
        }
        if holder not in queues:
            queues[holder] = unit.rules.queue_of(agent, holder)
        deliveries.append((queues[holder], frames.step_line(delivery)))
    return deliveries


async def with_ready_steps(database: Connection | Pool, agents: set[str]) -> list[str]:
    """Those of the agents that have steps waiting for a slot."""
    return await database.fetchval(SQL["with_ready_steps"], list(agents)) if agents else []
