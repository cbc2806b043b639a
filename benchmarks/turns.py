"""A model loop over HTTP, as `peers/world.py` defines it: four model calls and three writes."""

import asyncio
import contextlib
import os
import shutil
import statistics
import sys
import time

from benchmarks.figures import Figure
from benchmarks.peers import world
from benchmarks.peers.harness import wait_for
from benchmarks.peers.runner import peer
from reach_coordinator.testing import Stack

TURNS, PROBES, CALLS_IN_A_TURN = 3000, 100, 7
AT_ONCE, SLOW_MODEL_SECONDS = 1000, 2
CONFIG = f"""
[workflows.support]
start = "asked"
states = {{ asked = ["answered"], answered = [] }}

[agents.helper]
run = "helper:agent"
concurrency = {AT_ONCE}
may_subscribe = ["support.asked"]
may_enter = ["support.answered"]
may_call = ["model.scripted", "note"]

[limits]
model.concurrency = {AT_ONCE}
shop.concurrency = {AT_ONCE}

[models.scripted]
base_url = "{world.URL}/v1"
model = "m"
limits = ["model"]

[tools.note]
kind = "http"
method = "POST"
url = "{world.URL}/note"
limits = ["shop"]
"""
HELPER = f"""
from reach_agents import Agent

agent = Agent("helper")
TOOLS = {world.TOOLS!r}

@agent.on("support.asked")
async def turn(event, ctx):
    messages = event.data["messages"]
    while (reply := await ctx.chat("scripted", messages, tools=TOOLS)).tool_calls:
        [call] = reply.tool_calls
        result = await ctx.call(call.name, call.args)
        messages = [*messages, reply.message, call.answer(result.data)]
    ctx.transition("answered", {{"answer": reply.text}})
"""
PROJECT = {"reach.toml": CONFIG, "helper.py": HELPER}


@contextlib.asynccontextmanager
async def outside_world(model_seconds=0):
    env = os.environ | {"MODEL_SECONDS": str(model_seconds)}
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", world.__name__, env=env)
    try:
        await asyncio.to_thread(wait_for, world.PORT)
        yield
    finally:
        process.kill()
        await process.wait()


async def one_turn(reach):
    """The seconds from the submit until the caller has the answer."""
    began = time.perf_counter()
    task = await reach.submit("support", {"messages": world.opening()})
    task = await reach.wait(task.id, timeout=120)
    assert task.data["answer"] == "Sent again.", task
    return time.perf_counter() - began


async def throughput(reach, turns, in_flight):
    remaining = iter(range(turns))

    async def caller():
        for _ in remaining:
            await one_turn(reach)

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(in_flight)))
    return turns / (time.perf_counter() - began)


async def measure(bench, *, cores, in_flight):
    stack = Stack(bench.services, bench.folder, PROJECT, cores=cores)
    async with outside_world(), stack:
        latencies = [await one_turn(stack.reach) for _ in range(PROBES)]
        rate = await throughput(stack.reach, TURNS, in_flight)
        [(calls,)] = await stack.sql("SELECT count(*) FROM calls WHERE source = 'live'")
        assert calls == CALLS_IN_A_TURN * (TURNS + PROBES)
        verification = await stack.reach.verify_audit()
        assert verification.ok and verification.rows > calls
    return rate, statistics.median(latencies) * 1000


async def on_a_slow_model(bench):
    """How many times the model's own seconds a crowd of turns takes, all told."""
    async with (
        outside_world(SLOW_MODEL_SECONDS),
        Stack(bench.services, bench.folder, PROJECT, cores=2) as stack,
    ):
        rate = await throughput(stack.reach, AT_ONCE, AT_ONCE)
    return AT_ONCE / rate / (4 * SLOW_MODEL_SECONDS)


async def against_peers(bench):
    """Each round runs DBOS and then ours, and a ratio is taken within its round."""
    theirs, ours, alone = [], [], []
    for _ in range(bench.rounds):
        [line] = await peer(bench, "turn_dbos", 500)
        theirs.append((line["tasks_per_s"], line["idle_p50_ms"]))
        ours.append(await measure(bench, cores=2, in_flight=AT_ONCE))
        alone.append(await measure(bench, cores=1, in_flight=200))
    for name, rounds in (
        ("two core processes, as DBOS has two", ours),
        ("one core process", alone),
    ):
        rates, idles = ([a[n] / b[n] for a, b in zip(rounds, theirs, strict=True)] for n in (0, 1))
        yield Figure(f"Turns, {name}", rates, "x DBOS", 4, 6)
        yield Figure(f"One idle turn, {name}", idles, "x DBOS", 1.5, 1, ceiling=True)
    crowds = [await on_a_slow_model(bench) for _ in range(min(bench.rounds, 3))]
    yield Figure("1,000 turns at once", crowds, "x the model's time", 1.25, 1.1, ceiling=True)
    systems = {"two core processes": ours, "one core process": alone, "DBOS, ungoverned": theirs}
    if shutil.which("temporal"):
        [line] = await peer(bench, "turn_temporal", 300)
        systems["Temporal's dev server"] = [(line["tasks_per_s"], line["idle_p50_ms"])]
    else:
        print("Skipping Temporal: `temporal` is not on the PATH", file=sys.stderr)
    for name, rounds in systems.items():
        yield Figure(f"  {name}", [rate for rate, _ in rounds], "turns/s")
        yield Figure(f"  {name}, idle", [idle for _, idle in rounds], "ms")
