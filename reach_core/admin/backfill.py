"""Owes a new subscriber the events of the past. It stays paused until it is owed them all."""

from asyncpg import Record

from reach_core.db.pool import Pool
from reach_core.domain.rows import Step
from reach_core.domain.unit import Change, Unit
from reach_core.store.rulebook import RuleBook, lock_rules
from reach_core.store.writer import Writer
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def backfill(pool: Pool, rules: RuleBook, writer: Writer) -> bool:
    """Take one stretch of the log. Repeating it is harmless, as the agent has handled nothing."""
    if not rules.current.backfilling or not (job := await pool.fetchrow(SQL["next"])):
        return False
    agent, position, until = job["agent"], job["position"], job["until"]
    events = await pool.fetch(SQL["events"], position, until)
    current = await rules.fresh()
    await writer.do([_owe(job, e) for e in events if agent in current.subscribers(e["type"])])
    if events:
        await pool.execute(SQL["advance"], agent, events[-1]["position"])
    else:
        async with pool.acquire() as connection, connection.transaction():
            await lock_rules(connection)
            await connection.execute(SQL["finish"], agent)
    return True


def _owe(job: Record, event: Record) -> Change:
    agent, seq = job["agent"], event["seq"]

    def decide(unit: Unit) -> None:
        task = unit.tasks.get(event["task_id"])
        if not task or agent not in unit.rules.backfilling:
            return
        mine = [step for step in task.steps if step.agent == agent]
        if all(step.seq != seq for step in mine):
            for step in mine:
                step.status = "held"  # settlement readies the earliest again
            step = Step(task.id, agent, seq, event["type"], task.priority)
            step.simulated = not job["live"]
            task.steps.append(step)

    return Change(decide, event["task_id"])
