"""Which processes are alive, and what each agent is owed."""

from reach_contracts.status import AgentStatus, Process, Status, ToolTrouble
from reach_core.db.pool import Pool
from reach_core.domain.tasks.backlog import Backlog
from reach_core.queries.holdups import find_holdups
from reach_core.store.owed import count_steps
from reach_core.store.rulebook import RuleBook
from reach_core.telemetry.disk import read_disk
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_MOST_COUNTED_AFRESH = 5000  # beyond that, the count of a few seconds ago must do
_LONG_SECONDS = 30


async def read_status(pool: Pool, book: RuleBook, backlog: Backlog) -> Status:
    rules = await book.fresh()
    live = await pool.fetch(SQL["live_processes"])
    steps = backlog.owed if backlog.owed.total() > _MOST_COUNTED_AFRESH else await count_steps(pool)

    def processes(name: str | None) -> list[Process]:
        return [Process(host=host, pid=pid) for agent, host, pid in live if agent == name]

    rows = await pool.fetch(SQL["long_running"], _LONG_SECONDS)
    long_running = {row["agent"]: row["count"] for row in rows}

    def problem(name: str) -> str | None:
        slots = rules.config.agents[name].concurrency * len(processes(name))
        if not (steps[name, "backlog"] and 0 < slots <= long_running.get(name, 0)):
            return None
        return (
            f"every slot is held by a step that began over {_LONG_SECONDS} s ago; if its handlers "
            f"hang, set agents.{name}.timeout, and if they are only slow, raise its concurrency"
        )

    agents = [
        AgentStatus(
            name=name,
            replicas=processes(name),
            subscriptions=rules.subscriptions.get(name, agent.may_subscribe),
            paused=name in rules.paused,
            backlog=steps[name, "backlog"],
            running=steps[name, "running"],
            dead=steps[name, "dead"],
            tests=steps[name, "tests"],
            problem=problem(name),
        )
        for name, agent in rules.config.agents.items()
    ]
    [(inbox, inbox_tests)] = await pool.fetch(SQL["inbox"])
    return Status(
        cores=processes(None),
        agents=agents,
        tools=[
            ToolTrouble(name=name, problem=why, core=Process(host=host, pid=pid))
            for name, why, host, pid in await pool.fetch(SQL["troubles"])
        ],
        holdups=await find_holdups(pool, rules.config, steps),
        inbox=inbox,
        inbox_tests=inbox_tests,
        disk=await read_disk(pool, rules.config),
    )
