"""Counts and lists by state agree with the tasks themselves."""

import asyncio

from reach_coordinator.testing import eventually

PROJECT = """
[workflows.job]
start = "open"
states = { open = ["done"], done = [] }
waits = { open = "job.go" }

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.go"]
may_enter = ["job.done"]
"""
WORKER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.go")
async def finish(event, ctx):
    ctx.transition("done")
"""


async def counts(stack):
    return {each.state: (each.tasks, each.tests) for each in await stack.reach.counts()}


async def test_counts_and_lists_follow_moves_on_two_cores_and_retention(start):
    stack = await start({"reach.toml": PROJECT, "worker.py": WORKER}, cores=2)
    reach = stack.reach
    tasks = await asyncio.gather(*(reach.submit("job", {}) for _ in range(60)))
    test = await reach.inject("job.open")
    assert await counts(stack) == {"open": (61, 1)}

    async def finish(task):
        await reach.publish("job.go", task_id=task.id)
        await reach.wait(task.id, settled=True)
        assert sum(total for total, _ in (await counts(stack)).values()) == 61

    await asyncio.gather(*map(finish, tasks[:40]), reach.cancel(test.id))
    assert await counts(stack) == {"open": (20, 0), "done": (40, 0), "cancelled": (1, 1)}

    done = sorted((task.id for task in tasks[:40]), reverse=True)
    assert [task.id for task in await reach.tasks(state="done")] == done
    assert [task.id for task in await reach.tasks(state="done", before=done[29])] == done[30:]
    everything = sorted((task.id for task in [*tasks, test]), reverse=True)
    assert [task.id for task in await reach.tasks(workflow="job", limit=45)] == everything[:45]
    assert [task.id for task in await reach.tasks(since=test.created_at)] == [test.id]
    assert len(await reach.tasks(until=test.created_at, limit=100)) == 60

    stack.write({"reach.toml": PROJECT + '[retention]\ntasks = "0.5s"'})
    await stack.apply()

    async def only_the_open_are_left():
        return await counts(stack) == {"open": (20, 0)}

    await eventually(only_the_open_are_left)
    assert len(await stack.sql("SELECT FROM census")) == 20
