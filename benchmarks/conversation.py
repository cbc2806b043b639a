"""What a turn costs late in a conversation, and an event behind a long queue.

`python -m benchmarks.conversation [TURNS [QUEUED]]`. CPU time includes the servers'.
"""

import asyncio
import statistics
import sys

import uvloop

from benchmarks import figures
from benchmarks.figures import Figure
from benchmarks.load.gauges import cpu_seconds, own_servers
from reach_coordinator.testing import Stack
from tests.support.conversations import project, say, stored_bytes, talk

ROUNDS, EARLY, TURNS_MEASURED, CHATS = 3, 10, 20, 10


async def cpu_of(work):
    began = cpu_seconds()
    await work
    return cpu_seconds() - began


async def pile_up(stack, task, turns):
    for start in range(0, len(turns), 500):
        await asyncio.gather(*(say(stack, task, turn) for turn in turns[start : start + 500]))


async def aged(stack, turns, keeps="recent"):
    task = await stack.run("chat", {"keeps": keeps})
    await pile_up(stack, task, range(turns))
    assert (await stack.reach.wait(task.id, timeout=3600, settled=True)).data["turn"] == turns
    return task


async def cost_of_a_turn(stack, tasks, first):
    """Milliseconds and bytes. Each task takes some turns, one after another."""
    seconds = size = 0
    for number, task in enumerate(tasks):
        start, before = first + number * TURNS_MEASURED, await stored_bytes(stack, task)
        seconds += await cpu_of(talk(stack, task, range(start, start + TURNS_MEASURED)))
        size += await stored_bytes(stack, task) - before
    turns = len(tasks) * TURNS_MEASURED
    return 1000 * seconds / turns, size / turns


async def cost_of_an_event(stack, tasks):
    async def send():
        for task in tasks:
            for turn in range(TURNS_MEASURED):
                await say(stack, task, turn)

    return 1000 * await cpu_of(send()) / (len(tasks) * TURNS_MEASURED)


def compared(what, unit, places, early, late):
    yield Figure(f"{what} {places[0]}", early, unit)
    yield Figure(f"{what} {places[1]}", late, unit, 1.25 * statistics.median(early), ceiling=True)


async def measure(stack, turns, queued):
    """The young and the old take turns, so that both meet the same noise."""
    old, early, late = await aged(stack, turns), [], []
    for round in range(1, ROUNDS + 1):
        young = [await aged(stack, EARLY) for _ in range(CHATS)]
        early.append(await cost_of_a_turn(stack, young, EARLY))
        late.append(await cost_of_a_turn(stack, [old] * CHATS, turns + 1000 * round))
    rows, places = [], (f"at turn {EARLY}", f"at turn {turns:,}")
    for column, (what, unit) in enumerate([("CPU of a turn", "ms"), ("stored by a turn", "bytes")]):
        rows += compared(what, unit, places, *([c[column] for c in each] for each in (early, late)))

    size = await stored_bytes(stack, await aged(stack, 400, "all"))
    rows.append(Figure("stored by 400 turns that each pass the whole list", [size / 1e6], "MB"))

    await stack.reach.pause("support")
    await pile_up(stack, old, range(queued))
    early, late = [], []
    for _ in range(ROUNDS):
        young = [await stack.run("chat", {"keeps": "recent"}) for _ in range(CHATS)]
        early.append(await cost_of_an_event(stack, young))
        late.append(await cost_of_an_event(stack, [old] * CHATS))
    places = ("with few queued", f"with {queued:,} queued")
    return [*rows, *compared("CPU of an event", "ms", places, early, late)]


async def main(turns=10_000, queued=5000):
    async with own_servers() as (servers, folder), Stack(servers, folder / "a", project()) as stack:
        figures.show(await measure(stack, turns, queued))


if __name__ == "__main__":
    uvloop.run(main(*map(int, sys.argv[1:])))
