"""CPU time a line, servers included, for an invoice of the usual size and of ten times that."""

import asyncio
import json
import sys

from benchmarks.load import gauges
from reach_coordinator.testing import Stack

CONFIG = """
[workflows.bill]
start = "new"
states = { new = ["done"], done = [] }

[agents.biller]
run = "billing:biller"
may_subscribe = ["bill.new"]
may_enter = ["bill.done"]
may_emit = ["line.*"]
may_call = ["post"]

[agents.listener]
run = "billing:listener"
may_subscribe = ["line.heard"]

[tools.post]
kind = "python"
run = "billing:post"
"""
BILLING = """
import asyncio
from reach_agents import Agent

biller, listener = Agent("biller"), Agent("listener")

async def post(sku: str, name: str):
    return {"id": sku}

@biller.on("bill.new")
async def bill(event, ctx):
    lines, how = event.data["lines"], event.data["how"]
    if how == "writes at once":
        await asyncio.gather(*(ctx.call("post", line) for line in lines))
    for line in lines:
        if how == "writes in turn":
            await ctx.call("post", line)
        elif how.startswith("emits"):
            ctx.emit("line.heard" if how == "emits that an agent takes" else "line.billed", line)
    ctx.transition("done", {"billed": lines})

@listener.on("line.heard")
async def hear(event, ctx):
    pass
"""
# For each way to use the lines: the usual number, and how many large invoices to time.
CASES = {
    "data": (700, 10),
    "emits": (70, 10),
    "emits that an agent takes": (70, 1),
    "writes at once": (70, 2),
    "writes in turn": (70, 1),
}
MOST_GROWTH = 2  # in the cost of a line; a quadratic cost would give 10


async def cost_of_a_line(stack, how, count, times):
    before = gauges.cpu_seconds()
    for _ in range(times):
        lines = [{"sku": f"MUG-{number}", "name": "Blue mug"} for number in range(count)]
        task = await stack.reach.submit("bill", {"how": how, "lines": lines})
        assert (await stack.reach.wait(task.id, settled=True)).state == "done"
    return round((gauges.cpu_seconds() - before) * 1000 / count / times, 4)


async def measure():
    async with (
        gauges.own_servers() as (servers, folder),
        Stack(servers, folder / "project", {"reach.toml": CONFIG, "billing.py": BILLING}) as stack,
    ):
        faults = []
        for how, (usual, times) in CASES.items():
            await cost_of_a_line(stack, how, usual, 1)
            small = await cost_of_a_line(stack, how, usual, 10 * times)
            large = await cost_of_a_line(stack, how, 10 * usual, times)
            costs = {usual: small, 10 * usual: large}
            print(json.dumps({"lines as": how, "cpu_ms_a_line": costs}), flush=True)
            if large > MOST_GROWTH * small:
                faults.append(f"{how}: a line costs {large / small:.1f} times as much")
        return faults


if __name__ == "__main__":
    sys.exit("\n".join(asyncio.run(measure())) or None)
