"""A default that holds work up is named wherever a user looks, and the advice works."""

import asyncio

from reach_coordinator.testing import Stack, eventually
from tests.support.model_server import ModelServer, says
from tests.support.operations import reach

CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
may_call = ["model.slow"]
"""
WORKER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new")
async def work(event, ctx):
    await ctx.chat("slow", "Hello")
    ctx.transition("done")
"""


async def test_the_lines_that_status_gives_let_the_waiting_work_go(services, tmp_path):
    go = asyncio.Event()

    async def answer(_):
        await go.wait()
        return says("Hi")

    async with ModelServer() as models:
        models.script("slow", answer)
        config = CONFIG + models.table("slow")
        async with Stack(services, tmp_path, {"reach.toml": config, "worker.py": WORKER}) as stack:
            await asyncio.gather(*(stack.reach.submit("job", {}) for _ in range(80)))
            advice = [
                "add `concurrency = 100` under [models.slow] in reach.toml",
                "add `concurrency = 100` under [agents.worker] in reach.toml",
            ]

            async def both_are_named():
                holdups = (await stack.reach.status()).holdups
                return [each.line for each in holdups] == ["concurrency = 100"] * 2 and holdups

            holdups = await eventually(both_are_named)
            await eventually(lambda: all(each.table in stack.log("core") for each in holdups))
            shown = await reach("status", env=stack.env, cwd=stack.folder)
            assert all(each in shown.out for each in advice)
            assert len(models.asked("slow")) == 5

            for each in holdups:
                config = config.replace(each.table, f"{each.table}\n{each.line}")
            stack.write({"reach.toml": config})
            await stack.apply()
            await eventually(lambda: len(models.asked("slow")) == 80)
            assert not (await stack.reach.status()).holdups
            go.set()
