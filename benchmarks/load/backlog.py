"""An agent is down while a million steps pile up for it. Others go on; then it drains them."""

import argparse
import asyncio
import json
import sys
import time

from benchmarks.load import gauges
from reach_agents import ReachError
from reach_coordinator.testing import Stack, eventually

EVENTS_A_TASK = 10
CONFIG = """
[workflows.batch]
start = "new"
states = { new = ["done"], done = [] }

[workflows.ping]
start = "new"
states = { new = ["done"], done = [] }

[agents.splitter]
run = "crew:splitter"
concurrency = 256
may_subscribe = ["batch.new"]
may_emit = ["item.found"]
may_enter = ["batch.done"]

[agents.sleeper]
run = "crew:sleeper"
concurrency = 512
may_subscribe = ["item.found"]

[agents.bystander]
run = "crew:bystander"
may_subscribe = ["ping.new"]
may_enter = ["ping.done"]
"""
CREW = f"""
from reach_agents import Agent

splitter, sleeper, bystander = Agent("splitter"), Agent("sleeper"), Agent("bystander")

@splitter.on("batch.new")
async def split(event, ctx):
    for number in range({EVENTS_A_TASK}):
        ctx.emit("item.found", {{"number": number}})
    ctx.transition("done")

@sleeper.on("item.found")
async def take(event, ctx):
    pass

@bystander.on("ping.new")
async def answer(event, ctx):
    ctx.transition("done")
"""
HANDLED = """
SELECT count(*), count(DISTINCT (task_id, cause)) FROM events
WHERE agent = 'sleeper' AND type = 'handled'
"""
MOST_MEMORY_GROWTH = 1.25  # from a tenth of the backlog on
MOST_SLOWDOWN = 3  # of the bystander, at rest


async def finish(reach, workflow):
    task = await reach.submit(workflow, {})
    assert (await reach.wait(task.id)).state == "done"


async def fill(reach, tasks):
    remaining = iter(range(tasks))

    async def sender():
        for _ in remaining:
            await finish(reach, "batch")

    await asyncio.gather(*(sender() for _ in range(1000)))


async def owed(stack):
    [(steps,)] = await stack.sql("SELECT count(*) FROM steps WHERE agent = 'sleeper'")
    return steps


async def look(stack, phase):
    pings = [await gauges.timed(finish(stack.reach, "ping")) for _ in range(100)]
    seen = {
        "phase": phase,
        "steps": await owed(stack),
        **gauges.percentiles(pings),
        **gauges.memory(stack),
        "machine_load": gauges.machine_load(),
    }
    print(json.dumps(seen), flush=True)
    return seen


async def told_to_try_later(reach):
    try:
        await reach.submit("batch", {})
    except ReachError as error:
        return error.code == "busy"
    return False


async def report_rate(phase, steps, work):
    cpu, began = gauges.cpu_seconds(), time.monotonic()
    await work
    seconds, cpu = time.monotonic() - began, gauges.cpu_seconds() - cpu
    rates = {"seconds": round(seconds), "cpu_ms_a_step": round(cpu * 1000 / steps, 3)}
    print(json.dumps({"phase": phase, "steps": steps, **rates}), flush=True)


async def drain(stack, looks):
    await stack.start_agent("sleeper")
    while (seen := await look(stack, "draining"))["steps"]:
        looks.append(seen)
        await asyncio.sleep(15)


async def measure(steps):
    files = {"reach.toml": f"[core]\nmax_backlog = {steps}\n{CONFIG}", "crew.py": CREW}
    tasks = steps // EVENTS_A_TASK
    async with (
        gauges.own_servers() as (servers, folder),
        Stack(servers, folder / "project", files) as stack,
    ):
        await stack.kill("sleeper")
        await look(stack, "empty")
        await fill(stack.reach, tasks // 10)
        tenth = await look(stack, "a tenth")
        await report_rate("filling", steps * 9 // 10, fill(stack.reach, tasks - tasks // 10))
        await eventually(lambda: told_to_try_later(stack.reach), within=60, every=2)
        looks = [full := await look(stack, "full")]
        await report_rate("drained", full["steps"], drain(stack, looks))
        [handled] = await stack.sql(HANDLED)
        assert tuple(handled) == (full["steps"], full["steps"]), "each step is handled once"
    faults = [
        f"{name} grew from {tenth[name]} MB to {most} MB"
        for name in ("core", "splitter", "bystander", "broker")
        if (most := max(each[name] for each in looks)) > tenth[name] * MOST_MEMORY_GROWTH
    ]
    if full["p50_ms"] > tenth["p50_ms"] * MOST_SLOWDOWN:
        faults.append(f"the bystander slowed from {tenth['p50_ms']} ms to {full['p50_ms']} ms")
    return faults


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1_000_000)
    sys.exit("\n".join(asyncio.run(measure(parser.parse_args().steps))) or None)
