"""Leaves a task in flight in each way that there is, kills every process, and dumps the database.

Dumps of earlier releases are finished by this project too, so add to it and remove nothing.
"""

import asyncio
import json
import sys
from pathlib import Path

from benchmarks.load.gauges import own_servers
from reach_coordinator.testing import Stack, eventually
from tests.upgrade.snapshots import dump

# The waits are long, because a dump is opened years after it was made.
CONFIG = """
[core]
lease = "3s"

[workflows.job]
start = "new"
states.new = ["asleep", "unpaid", "busy", "done"]
states.asleep = ["done"]
states.unpaid = ["done"]
states.busy = ["done"]
states.done = []
timeouts.asleep = { after = "1h", to = "done" }
waits.unpaid = "payment.made"

[agents.worker]
run = "crew:agent"
may_subscribe = ["job.new", "job.children_finished", "payment.made", "bell.rang"]
may_enter = ["job.*"]
may_emit = ["bell.rang"]
may_spawn = ["job"]
may_call = ["*"]

[tools]
write = { kind = "python", run = "crew:write" }
approved = { kind = "python", run = "crew:write", approval = true, approval_expires = "3600d" }
limited = { kind = "python", run = "crew:write", limits = ["slow"], max_wait = "3600d" }
cut_short = { kind = "python", run = "crew:hang", timeout = "1h" }

[limits.slow]
rate = "RATE"
"""
CREW = """
import asyncio
from pathlib import Path
from reach_agents import Agent

agent = Agent("worker")
UPGRADED = Path("upgraded").exists()
NEXT = dict(timeout="asleep", event="unpaid", delayed="busy", parent="busy", stalled="busy")

async def write(text: str):
    with open("written", "a") as written:
        print(text, file=written)
    return text

async def hang(text: str):
    await write(text)
    await asyncio.Event().wait()

@agent.on("job.new")
async def begin(event, ctx):
    way = event.data["way"]
    receipt = (await ctx.call("write", {"text": f"before {way}"})).data
    if way in ("approved", "limited", "cut_short"):
        await ctx.call(way, {"text": way})
    elif way in ("question", "child"):
        await ctx.ask("How many?", int)
    elif way == "dead" and not UPGRADED:
        await ctx.call("missing")
    elif way == "running" and not UPGRADED:
        await asyncio.Event().wait()
    elif way == "delayed":
        ctx.emit("bell.rang", after="1h")
    elif way == "parent":
        ctx.spawn("job", {"way": "child"}, key="child")
    ctx.transition(NEXT.get(way, "done"), {"receipt": receipt})

@agent.on("job.children_finished")
@agent.on("payment.made")
@agent.on("bell.rang")
async def end(event, ctx):
    ctx.transition("done")
"""
AT_REST = ["approved", "question", "dead", "stalled", "timeout", "delayed", "event", "parent"]
BUSY = {
    "limited": "SELECT FROM steps WHERE task_id = $1 AND status = 'parked'",
    "cut_short": "SELECT FROM open_calls WHERE task_id = $1 AND tool = 'cut_short' AND tries > 0",
    "running": "SELECT FROM calls WHERE task_id = $1",
}


def project(*, upgraded):
    config = CONFIG.replace("RATE", "100/s" if upgraded else "1/d")
    return {"reach.toml": config, "crew.py": CREW} | ({"upgraded": ""} if upgraded else {})


async def fill(services, folder):
    async with Stack(services, folder, project(upgraded=False)) as stack:

        async def leave(way):
            task = await stack.reach.submit("job", {"way": way}, key=way)
            if way in BUSY:
                await eventually(lambda: stack.sql(BUSY[way], task.id))
            elif way != "ready":
                await stack.reach.wait(task.id)

        await stack.reach.call("limited", {"text": "the day's one"}, agent="worker")
        await asyncio.gather(*map(leave, ["finished", *AT_REST, *BUSY]))
        await stack.kill("worker")
        await stack.reach.pause()  # or the step would be handed to the replica that has just died
        await leave("ready")
        await stack.kill("core")
        await stack.sql("UPDATE timers SET due_at = due_at - interval '1 hour'")  # the downtime
        return await dump(stack.database_url)


async def main(target):
    async with own_servers() as (servers, folder):
        dumped = await fill(servers, folder / "project")
    target.write_text(json.dumps(dumped, indent=1) + "\n", encoding="utf-8")


if __name__ == "__main__":
    asyncio.run(main(Path(sys.argv[1])))
