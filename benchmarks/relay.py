"""The relay through the public SDK: a task passes three no-op agent processes."""

import asyncio
import statistics
import time

from benchmarks.figures import Figure
from benchmarks.peers.runner import peer
from reach_coordinator.testing import Stack

PAYLOAD = {"text": "2 blue mugs and a kettle to Leeds by Friday. " * 5, "customer": "c-1042"}
TASKS, PROBES = 20_000, 100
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


async def throughput(reach, tasks, in_flight=1000, payload=PAYLOAD):
    remaining = iter(range(tasks))

    async def caller():
        for _ in remaining:
            await relay_one(reach, payload)

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return tasks / (time.perf_counter() - began)


async def measure(bench, *, concurrency, cores):
    async with Stack(bench.services, bench.folder, project(concurrency), cores=cores) as stack:
        rate = await throughput(stack.reach, TASKS)
        latencies = [await relay_one(stack.reach) for _ in range(PROBES)]
        [(moves,)] = await stack.sql("SELECT count(*) FROM events WHERE kind = 'move'")
        assert moves == 4 * (TASKS + PROBES)
    return rate, statistics.median(latencies) * 1000


async def against_peers(bench):
    """Each round runs the fastest peer and then ours, and a ratio is taken within its round."""
    theirs, tuned, default = [], [], []
    for _ in range(bench.rounds):
        lines = await peer(bench, "relay_faststream", 4000)
        theirs += [(line["tasks_per_s"], line["idle_p50_ms"]) for line in lines]
        tuned.append(await measure(bench, concurrency=256, cores=2))
        default.append(await measure(bench, concurrency=64, cores=1))

    def ratios(ours, column):
        return [mine[column] / peers[column] for mine, peers in zip(ours, theirs, strict=True)]

    yield Figure("Relay, concurrency 256, two cores", ratios(tuned, 0), "x FastStream", 6, 10)
    yield Figure("Relay, default settings", ratios(default, 0), "x FastStream", 5, 10)
    yield Figure("Relay, idle latency", ratios(default, 1), "x FastStream", 1.5, 1, ceiling=True)
    systems = {"concurrency 256, two cores": tuned, "default settings": default}
    systems["FastStream + asyncpg"] = theirs
    for name in ("celery", "dbos", "langgraph"):
        for line in await peer(bench, f"relay_{name}", 1500):
            systems[line["system"]] = [(line["tasks_per_s"], line["idle_p50_ms"])]
    for name, rounds in systems.items():
        yield Figure(f"  {name}", [rate for rate, _ in rounds], "tasks/s")
        yield Figure(f"  {name}, idle", [idle for _, idle in rounds], "ms")
