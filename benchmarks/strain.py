"""The relay under strain: a burst, large data and many subscribers; and what it costs at rest."""

import asyncio
import time

import psutil

from benchmarks import relay
from benchmarks.figures import Figure
from reach_coordinator.testing import Stack, eventually

BURST, LISTENERS = 20_000, 20
# Text that compresses no better than real text does.
LARGE = {"text": " ".join(f"{n * 2654435761 % 99991:x}" for n in range(4000))[:16_000]}
LISTENER = """
import os
from reach_agents import Agent

agent = Agent(os.environ["NAME"])

@agent.on("news")
async def hear(event, ctx):
    pass
"""
LISTENING = '[agents.{0}]\nrun = "listener:agent"\nenv.NAME = "{0}"\nmay_subscribe = ["news"]\n'


async def urgent_behind_a_burst(stack):
    """Five urgent tasks in turn, while at least half of the burst is still to do."""
    burst = asyncio.create_task(relay.throughput(stack.reach, BURST, in_flight=BURST))
    await asyncio.sleep(1)
    waits = [await relay.relay_one(stack.reach, priority="urgent") for _ in range(5)]
    assert not burst.done(), "the burst ended too soon to be in anyone's way"
    await burst
    return [wait * 1000 for wait in waits]


async def under_strain(bench):
    async with Stack(bench.services, bench.folder, relay.project(64)) as stack:
        waits, shares = [], []
        for _ in range(bench.rounds):
            waits += await urgent_behind_a_burst(stack)
            small = await relay.throughput(stack.reach, 10_000)
            shares.append(100 * await relay.throughput(stack.reach, 5000, payload=LARGE) / small)
        yield Figure("An urgent task behind a burst of 20,000", waits, "ms", 250, 100, ceiling=True)
        yield Figure("Relay with 16 kB of data, against 300 bytes", shares, "%", 33, 50)

        ours = {name: psutil.Process(stack.running(name)[0].pid) for name in ("parse", "core")}
        peak = {name: [each.memory_info().rss / 1e6] for name, each in ours.items()}
        yield Figure(
            "Memory of an agent, after all that", peak["parse"], "MB", 100, 60, ceiling=True
        )
        yield Figure("Memory of a core, after all that", peak["core"], "MB", 250, 150, ceiling=True)
        # The core is not at rest until its search index has caught up.
        behind = "SELECT FROM head h, index_cursor c WHERE c.position < h.position"
        while await stack.sql(behind):
            await asyncio.sleep(1)
        await asyncio.sleep(3)
        for process in ours.values():
            process.cpu_percent()
        await asyncio.sleep(10)
        yield Figure("Idle CPU of an agent", [ours["parse"].cpu_percent()], "% of one")
        yield Figure("Idle CPU of a core", [ours["core"].cpu_percent()], "% of one")

    config = "".join(LISTENING.format(f"listener{n}") for n in range(LISTENERS))
    files = {"reach.toml": config, "listener.py": LISTENER}
    async with Stack(bench.services, bench.folder, files) as stack:
        began, events = time.perf_counter(), 3000
        await asyncio.gather(*(stack.reach.publish("news", relay.PAYLOAD) for _ in range(events)))

        async def all_heard():
            return not await stack.sql("SELECT FROM steps LIMIT 1")

        await eventually(all_heard, within=300, every=0.1)
        rate = events * LISTENERS / (time.perf_counter() - began)
        [(heard,)] = await stack.sql("SELECT count(*) FROM events WHERE type = 'handled'")
        assert heard == events * LISTENERS
        yield Figure("Fan-out to 20 subscribers", [rate], "deliveries/s")
