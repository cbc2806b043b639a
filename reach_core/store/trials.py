"""Chooses which suspects start, and keeps other steps out of their way. Runs under `head`."""

from reach_core.db.pool import Connection
from reach_core.domain.tasks.suspects import Replica, Suspect, plan_trials
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def arrange_trials(
    connection: Connection, agent: str, concurrency: int, session: str | None, most: int | None
) -> list[tuple[object, str]]:
    """The suspects to claim, each with its replica: any that has a queue, or else `session`."""
    replicas = [Replica(*row) for row in await connection.fetch(SQL["replicas"], agent, session)]
    rows = await connection.fetch(SQL["waiting"], agent, most or concurrency * len(replicas))
    starts, kept = plan_trials([Suspect(*row) for row in rows], replicas, concurrency)
    await connection.execute(
        SQL["keep_slots"], [r.id for r in replicas], [kept.get(r.id, 0) for r in replicas]
    )
    return starts
