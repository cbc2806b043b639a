"""Governed, journalled and audited echo calls from 50 callers in another process."""

import asyncio
import statistics
import time
from collections import defaultdict
from functools import partial

from benchmarks.figures import Figure
from benchmarks.peers.runner import peer
from reach_agents import Client
from reach_coordinator.testing import Stack

CALLERS, CALLS, PROBES = 50, 20_000, 100
ARGUMENTS = {"sku": "MUG-BLUE", "quantity": 2}
CONFIG = """
[agents.caller]
may_call = ["echo"]

[tools.echo]
kind = "python"
run = "echo:echo"
effect = "{effect}"
"""
ECHO = """
async def echo(sku: str, quantity: int) -> dict[str, str | int]:
    return {"sku": sku, "quantity": quantity}
"""


def project(effect):
    return {"reach.toml": CONFIG.format(effect=effect), "echo.py": ECHO}


async def echo(reach):
    assert (await reach.call("echo", ARGUMENTS)).data == ARGUMENTS


async def time_calls(call, count):
    """The median milliseconds of one call alone, and the calls a second of 50 callers."""
    latencies = []
    for _ in range(PROBES):
        began = time.perf_counter()
        await call()
        latencies.append(time.perf_counter() - began)

    async def caller():
        for _ in range(count // CALLERS):
            await call()

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(CALLERS)))
    return statistics.median(latencies) * 1000, count / (time.perf_counter() - began)


async def measure(bench, effect):
    async with (
        Stack(bench.services, bench.folder, project(effect)) as stack,
        Client(await stack.url_of("caller")) as reach,
    ):
        idle, rate = await time_calls(partial(echo, reach), CALLS)
        verification = await stack.reach.verify_audit()
        assert verification.ok and verification.rows > CALLS + PROBES
    return rate, idle


async def against_peers(bench):
    """Ours are writes, whose intent is stored before they are sent."""
    rounds, ratios = defaultdict(list), []
    for _ in range(bench.rounds):
        lines = await peer(bench, "calls", 3000)
        rate, idle = await measure(bench, "write")
        rounds["governed and audited"].append((rate, idle))
        for line in lines:
            rounds[f"{line['system']}, ungoverned"].append(
                (line["calls_per_s"], line["idle_p50_ms"])
            )
        ratios.append(rate / max(line["calls_per_s"] for line in lines))
    yield Figure("Calls from 50 callers", ratios, "x faster peer", 3, 6)
    idles = [idle for _, idle in rounds["governed and audited"]]
    yield Figure("One idle call, all told", idles, "ms", 10, 5, ceiling=True)
    for name, each in rounds.items():
        yield Figure(f"  {name}", [rate for rate, _ in each], "calls/s")
        yield Figure(f"  {name}, idle", [idle for _, idle in each], "ms")
