"""A steady offered rate with retention on. Prints a line a minute, and fails if anything grows."""

import argparse
import asyncio
import itertools
import json
import statistics
import sys
import time

from benchmarks.load import gauges
from reach_coordinator.testing import Stack

CONFIG = """
[retention]
tasks = "1m"
events = "1m"
results = "30s"
audit = "1m"

[workflows.order]
start = "new"
states = { new = ["priced"], priced = ["done", "late"], done = [], late = [] }
timeouts.priced = { after = "10m", to = "late" }

[agents.pricer]
run = "shop:pricer"
concurrency = 1024
may_subscribe = ["order.new"]
may_call = ["price"]
may_enter = ["order.priced"]

[agents.shipper]
run = "shop:shipper"
concurrency = 1024
may_subscribe = ["order.priced"]
may_call = ["ship"]
may_emit = ["parcel.sent"]
may_enter = ["order.done"]

[tools.price]
kind = "python"
run = "shop:price"
effect = "read"

[tools.ship]
kind = "python"
run = "shop:ship"
limits = ["carrier"]

[limits.carrier]
rate = "2000/s"
burst = 200
"""
SHOP = """
from reach_agents import Agent

pricer, shipper = Agent("pricer"), Agent("shipper")

async def price(text: str):
    return {"total": len(text)}

async def ship(order: str):
    return {"parcel": order}

@pricer.on("order.new")
async def work_out(event, ctx):
    ctx.transition("priced", (await ctx.call("price", {"text": event.data["text"]})).data)

@shipper.on("order.priced")
async def send(event, ctx):
    ctx.emit("parcel.sent", (await ctx.call("ship", {"order": ctx.task.id})).data)
    ctx.transition("done")
"""
BURSTS_A_SECOND = 2
WARM_UP = 0.25  # of the run: retention and autovacuum have yet to make room
# How much the last third of the rest may exceed its first third.
GROWTH = {"core": 1.1, "pricer": 1.1, "shipper": 1.1, "broker": 1.25}
GROWTH |= {"tables_mb": 1.25, "cpu_ms_a_task": 1.25}


async def order(reach, number):
    task = await reach.submit("order", {"text": f"{number} blue mugs. " * 15}, key=f"o-{number}")
    assert (await reach.wait(task.id)).state == "done"


async def offer(reach, rate, latencies):
    """By the clock, however slow the answers are."""

    async def one(number):
        latencies.append(await gauges.timed(order(reach, number)))

    numbers, began = itertools.count(), time.monotonic()
    async with asyncio.TaskGroup() as orders:
        for burst in itertools.count(1):
            for number in itertools.islice(numbers, rate // BURSTS_A_SECOND):
                orders.create_task(one(number))
            await asyncio.sleep(began + burst / BURSTS_A_SECOND - time.monotonic())


async def watch(reach):
    async for _ in reach.watch():
        pass


async def sample(stack, seconds, latencies):
    latencies.clear()
    cpu = gauges.cpu_seconds()
    await asyncio.sleep(seconds)
    cpu, done = gauges.cpu_seconds() - cpu, list(latencies)
    tables = await gauges.table_sizes(stack)
    return {
        "tasks": len(done),
        **gauges.percentiles(done),
        "cpu_ms_a_task": round(cpu * 1000 / len(done), 2),
        "cpu_cores": round(cpu / seconds, 2),
        "machine_load": gauges.machine_load(),
        **gauges.memory(stack),
        "tables_mb": round(sum(tables.values()), 1),
        "tables": {name: size for name, size in tables.items() if size >= 0.2},
    }


def what_grew(samples):
    steady = samples[int(len(samples) * WARM_UP) :]
    third = max(1, len(steady) // 3)
    for name, allowed in GROWTH.items():
        early = statistics.mean(each[name] for each in steady[:third])
        late = statistics.mean(each[name] for each in steady[-third:])
        if late > early * allowed:
            yield f"{name} grew from {early:.1f} to {late:.1f}"


async def soak(minutes, rate):
    samples, latencies = [], []
    async with (
        gauges.own_servers() as (servers, folder),
        Stack(servers, folder / "project", {"reach.toml": CONFIG, "shop.py": SHOP}) as stack,
        asyncio.TaskGroup() as jobs,
    ):
        traffic = [jobs.create_task(offer(stack.reach, rate, latencies))]
        traffic.append(jobs.create_task(watch(stack.reach)))
        for minute in range(1, minutes + 1):
            samples.append(await sample(stack, 60, latencies))
            print(json.dumps({"minute": minute, **samples[-1]}), flush=True)
        for job in traffic:
            job.cancel()
    return samples


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--minutes", type=int, default=20)
    parser.add_argument("--rate", type=int, default=120, help="tasks a second")
    options = parser.parse_args()
    sys.exit("\n".join(what_grew(asyncio.run(soak(options.minutes, options.rate)))) or None)
