import asyncio

import pytest

from reach_coordinator.local.environment import program
from reach_coordinator.testing import Stack

pytestmark = pytest.mark.slow

CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
env = { COLOUR = "blue", SIZE = "small" }

[agents.other]
env = { THEIRS = "private" }
"""
WORKER = """
import os
from reach_agents import Agent

agent = Agent("worker")
SEEN = [os.environ["COLOUR"], os.environ["SIZE"], os.environ.get("THEIRS")]

@agent.on("job.new")
async def work(event, ctx):
    ctx.transition("done", {"seen": SEEN})
"""
ALONE = program("reach_agents", "worker:agent")
BY_COMMAND = program("reach_coordinator.cli", "agent", "run", "worker:agent")


@pytest.mark.parametrize(
    ("command", "own_login", "size"),
    [(ALONE, True, "large"), (BY_COMMAND, True, "large"), (BY_COMMAND, False, "small")],
)
async def test_an_agent_has_its_env_before_it_is_imported(
    services, tmp_path, command, own_login, size
):
    files = {"reach.toml": CONFIG, "worker.py": WORKER}
    async with Stack(services, tmp_path, files, agents=False) as stack:
        url = await stack.url_of("worker") if own_login else stack.amqp_url
        env = {"REACH_AMQP_URL": url, "SIZE": "large"}
        agent = await asyncio.create_subprocess_exec(*command, cwd=tmp_path, env=env)
        try:
            assert (await stack.run("job", {})).data["seen"] == ["blue", size, None]
        finally:
            agent.terminate()
            await agent.wait()
