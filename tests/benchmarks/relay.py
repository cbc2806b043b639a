"""The relay through the public SDK: a task passes three no-op agent processes."""

import asyncio
import statistics
import time

from tests.stack import Stack

PAYLOAD = {"text": "2 blue mugs and a kettle to Leeds by Friday. " * 5, "customer": "c-1042"}
PROBES = 100
STAGES = {"parse": ("new", "parsed"), "fulfil": ("parsed", "packed"), "ship": ("packed", "done")}

WORKFLOW = """
[workflows.relay]
start = "new"
states = { new = ["parsed"], parsed = ["packed"], packed = ["done"], done = [] }
"""
GRANTS = """
[agents.{name}]
run = "{name}_stage:agent"
concurrency = {concurrency}
may_subscribe = ["relay.{takes}"]
may_enter = ["relay.{gives}"]
"""
HANDLER = """
from reach_agents import Agent

agent = Agent("{name}")

@agent.on("relay.{takes}")
async def advance(event, ctx):
    ctx.transition("{gives}")
"""


def project(concurrency):
    files = {"reach.toml": WORKFLOW}
    for name, (takes, gives) in STAGES.items():
        parts = {"name": name, "takes": takes, "gives": gives, "concurrency": concurrency}
        files["reach.toml"] += GRANTS.format(**parts)
        files[f"{name}_stage.py"] = HANDLER.format(**parts)
    return files


async def relay_one(reach, payload=PAYLOAD, priority="normal"):
    """The seconds from the submit until the caller knows that the task is done."""
    began = time.perf_counter()
    task = await reach.submit("relay", payload, priority=priority)
    task = await reach.wait(task.id)
    assert task.state == "done", task
    return time.perf_counter() - began


async def throughput(reach, tasks, in_flight, payload=PAYLOAD):
    remaining = iter(range(tasks))

    async def caller():
        for _ in remaining:
            await relay_one(reach, payload)

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return tasks / (time.perf_counter() - began)


async def measure(services, folder, *, tasks, concurrency, cores, in_flight=1000):
    async with Stack(services, folder, project(concurrency), cores=cores) as stack:
        rate = await throughput(stack.reach, tasks, in_flight)
        latencies = [await relay_one(stack.reach) for _ in range(PROBES)]
        [(moves,)] = await stack.sql("SELECT count(*) FROM events WHERE kind = 'move'")
        assert moves == 4 * (tasks + PROBES)
    return {"tasks_per_s": rate, "idle_p50_ms": statistics.median(latencies) * 1000}
