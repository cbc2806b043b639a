"""Checks that the environment in the given folder is small, and that an agent works from it."""

import asyncio
import sys
import tempfile
from pathlib import Path

from reach_coordinator.local.services import Services
from reach_coordinator.testing import Stack

LIMIT_MB = 60
CONFIG = """
[workflows.quote]
start = "new"
states = { new = ["priced"], priced = [] }

[agents.pricer]
may_subscribe = ["quote.new"]
may_call = ["price"]
may_enter = ["quote.priced"]

[tools.price]
kind = "python"
run = "prices:price"
"""
PRICES = """
async def price(quantity: int) -> int:
    return 4 * quantity
"""
PRICER = """
import importlib
import pkgutil

import reach_agents

# No part of the SDK may need more than the group, just to be imported.
for module in pkgutil.walk_packages(reach_agents.__path__, "reach_agents."):
    if not module.name.endswith("__main__"):
        importlib.import_module(module.name)

agent = reach_agents.Agent("pricer")

@agent.on("quote.new")
async def quote(event, ctx):
    ctx.transition("priced", {"total": (await ctx.call("price", event.data)).data})
"""


async def run_a_task(python, folder):
    files = {"reach.toml": CONFIG, "prices.py": PRICES, "pricer.py": PRICER}
    async with Services(folder) as services, Stack(services, folder / "project", files) as stack:
        login = {"REACH_AMQP_URL": await stack.url_of("pricer")}
        agent = await asyncio.create_subprocess_exec(
            python, "-m", "reach_agents", "pricer:agent", cwd=stack.folder, env=login
        )
        ended = asyncio.create_task(agent.wait())
        task = asyncio.create_task(stack.run("quote", {"quantity": 3}))
        await asyncio.wait([ended, task], return_when=asyncio.FIRST_COMPLETED)
        assert not ended.done(), "the agent ended; if a package is missing, add it to the group"
        agent.terminate()
        await ended
        assert task.result().data["total"] == 12, task.result()


def main(environment):
    blocks = sum(path.lstat().st_blocks for path in (environment / "lib").rglob("*"))
    megabytes = blocks * 512 / 1e6  # on disk, as `du` counts
    if megabytes >= LIMIT_MB:
        sys.exit(f"An agent's packages take {megabytes:.1f} MB, and must stay under {LIMIT_MB}")
    with tempfile.TemporaryDirectory() as folder:
        asyncio.run(run_a_task(environment / "bin/python", Path(folder)))
    print(f"From the group `agent`, of {megabytes:.1f} MB: an agent made its call")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
