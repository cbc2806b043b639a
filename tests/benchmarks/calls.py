"""Governed, journalled and audited echo calls from 50 callers in another process."""

import asyncio
import statistics
import time

from reach_agents import Client
from tests.stack import Stack

CALLERS, PROBES = 50, 100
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


async def timed_call(reach):
    began = time.perf_counter()
    assert (await reach.call("echo", ARGUMENTS)).data == ARGUMENTS
    return time.perf_counter() - began


async def throughput(reach, calls, callers=CALLERS):
    async def caller():
        for _ in range(calls // callers):
            await timed_call(reach)

    began = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(callers)))
    return calls / (time.perf_counter() - began)


async def measure(services, folder, *, calls, effect):
    files = {"reach.toml": CONFIG.format(effect=effect), "echo.py": ECHO}
    async with (
        Stack(services, folder, files) as stack,
        Client(await stack.url_of("caller")) as reach,
    ):
        latencies = [await timed_call(reach) for _ in range(PROBES)]
        rate = await throughput(reach, calls)
        verification = await stack.reach.verify_audit()
        assert verification.ok and verification.rows > calls + PROBES
    return {"calls_per_s": rate, "idle_p50_ms": statistics.median(latencies) * 1000}
