"""The delay that we add to a streamed token, and how many streams one core carries.

Each token holds the time at which the model's server wrote it. That server and the readers share
this process, so their own work counts as ours.
"""

import asyncio
import json
import statistics
import time

import httpx2
import psutil

from benchmarks.figures import Figure
from reach_coordinator.testing import Stack
from tests.support.model_server import ModelServer
from tests.support.streams import streams

RATE, SECONDS = 50, 6  # tokens a second in each stream
LOADS = (50, 100, 200, 300, 400, 500)
CARRIED_MS = 50  # a load is carried if 99 tokens in 100 come within this
CONFIG = """
[workflows.question]
start = "asked"
states = { asked = ["answered"], answered = [] }

[agents.assistant]
run = "assistant:agent"
concurrency = 512
may_subscribe = ["question.asked"]
may_enter = ["question.*"]
may_call = ["model.chat"]

[limits.wide]
concurrency = 512
"""
ASSISTANT = """
from reach_agents import Agent

agent = Agent("assistant")

@agent.on("question.asked")
async def answer(event, ctx):
    await ctx.chat("chat", "Hello", stream=True)
    ctx.transition("answered")
"""


async def tokens():
    began = time.monotonic()
    for number in range(RATE * SECONDS):
        await asyncio.sleep(began + 0.2 + number / RATE - time.monotonic())
        yield f"{time.monotonic_ns() // 1000} "


async def through_client(stack, task):
    async for item in stack.reach.stream(task):
        yield item.text


def through_events(http):
    async def read(stack, task):
        token = (await stack.reach.task_token(task)).token
        async with http.stream("GET", f"/api/tasks/{task.id}/output?token={token}") as response:
            async for line in response.aiter_lines():
                if line.startswith("data:"):
                    yield json.loads(line[5:])["text"]

    return read


async def delays(stack, read, count):
    """The milliseconds of every token of `count` streams at once."""

    async def one(number):
        await asyncio.sleep(number / count)
        task, taken = await stack.reach.submit("question", {}), []
        async for text in read(stack, task):
            now = time.monotonic_ns() // 1000
            taken += [(now - int(written)) / 1000 for written in text.split()]
        assert len(taken) == RATE * SECONDS
        return taken

    return [ms for taken in await asyncio.gather(*map(one, range(count))) for ms in taken]


def p99(values):
    return statistics.quantiles(values, n=100)[-1]


async def added_delay(stack, how, read, rounds):
    taken = [await delays(stack, read, 1) for _ in range(rounds)]
    for name, measure in (("median", statistics.median), ("99th percentile", p99)):
        work = f"Delay added to a token, {how}, {name}"
        yield Figure(work, [*map(measure, taken)], "ms", aim=10, ceiling=True)


async def capacity(stack):
    core, carried = psutil.Process(stack.running("core")[0].pid), 0
    for count in LOADS:
        before = sum(core.cpu_times()[:2])
        taken = await delays(stack, through_client, count)
        cost = (sum(core.cpu_times()[:2]) - before) / len(taken) * 1e6
        yield Figure(f"  {count} streams, median", [statistics.median(taken)], "ms")
        yield Figure(f"  {count} streams, 99th percentile", [p99(taken)], "ms")
        yield Figure(f"  {count} streams, the core's CPU for a token", [cost], "µs")
        if p99(taken) > CARRIED_MS:
            break
        carried = count
    yield Figure(f"Streams of {RATE} tokens a second that one core carries", [carried], "streams")


async def streamed(bench):
    async with ModelServer() as models:
        models.script("chat", lambda body: streams(tokens())(body))
        model = models.table("chat", 'limits = ["wide"]')
        files = {"reach.toml": CONFIG + model, "assistant.py": ASSISTANT}
        async with Stack(bench.services, bench.folder, files) as stack:
            url = await stack.start_server()
            async with httpx2.AsyncClient(base_url=url, timeout=60, trust_env=False) as http:
                for how, read in (("Client", through_client), ("over HTTP", through_events(http))):
                    async for figure in added_delay(stack, how, read, bench.rounds):
                        yield figure
            async for figure in capacity(stack):
                yield figure
            await stack.start_core()
            async for figure in added_delay(stack, "two cores", through_client, bench.rounds):
                yield figure
