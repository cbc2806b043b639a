"""`fair_by` on an agent: how soon a newcomer starts behind a backlog, and what a step costs."""

import asyncio
import time

from benchmarks.figures import Figure
from reach_agents import Client
from reach_contracts.requests.working import Claim, Commit
from reach_contracts.status import Process
from reach_coordinator.testing import Stack

BACKLOG, SLOTS, CLAIMS = 10_000, 64, 20
CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done"], done = [] }
waits.new = ["poke"]

[agents.worker]
may_subscribe = ["job.new"]
"""
FAIR = 'fair_by = "task.data.shop"'


async def submit(stack, shops):
    await asyncio.gather(*(stack.reach.submit("job", {"shop": shop}) for shop in shops))


async def take(worker, limit):
    """The shops whose steps one claim got. It finishes them."""
    claim = Claim(session="0" * 32, process=Process(host="bench", pid=1), limit=limit)
    got = await worker.send(claim)
    await asyncio.gather(*(worker.send(Commit(step=each.step)) for each in got))
    return [each.task.data["shop"] for each in got]


async def starts_ahead_of_a_newcomer(stack, worker):
    await submit(stack, ["newcomer"])
    ahead = 0
    while await take(worker, 1) != ["newcomer"]:
        ahead += 1
    return ahead


async def turn_over(stack, worker):
    """Milliseconds to claim, finish and replace a step, and the percentage of slots filled."""
    began, started = time.perf_counter(), 0
    for _ in range(CLAIMS):
        shops = await take(worker, SLOTS)
        await submit(stack, shops)
        started += len(shops)
    return (time.perf_counter() - began) * 1000 / started, 100 * started / (CLAIMS * SLOTS)


async def behind_a_backlog(bench):
    for name, setting, shops in (
        ("10,000 of one customer, with no fair_by", "", ["big"] * BACKLOG),
        ("100 of one customer", FAIR, ["big"] * 100),
        ("10,000 of one customer", FAIR, ["big"] * BACKLOG),
        ("one each of 10,000 customers", FAIR, range(BACKLOG)),
    ):
        async with (
            Stack(bench.services, bench.folder, {"reach.toml": CONFIG + setting}, cores=2) as stack,
            Client(await stack.url_of("worker")) as worker,
        ):
            await submit(stack, shops)
            rounds = range(bench.rounds)
            costs, filled = zip(*[await turn_over(stack, worker) for _ in rounds], strict=True)
            yield Figure(f"A step, among {name}", list(costs), "ms")
            if name == "10,000 of one customer":
                ahead = [await starts_ahead_of_a_newcomer(stack, worker) for _ in rounds]
                yield Figure("Its steps that start before a newcomer's", ahead, "", 3, ceiling=True)
                yield Figure("Slots that it fills", list(filled), "%", 95)
