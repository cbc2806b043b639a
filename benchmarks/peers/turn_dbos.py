"""DBOS: a model loop as an async workflow, in two processes, with no grants, limits or audit."""

import asyncio
import json
import subprocess
import sys
import time

import uvloop
from dbos import DBOS

from benchmarks.peers import turn, world
from benchmarks.peers.harness import PG, PROBES, TASKS, report, wait_for, workers

DBOS(config={"name": "turn", "system_database_url": PG, "log_level": "ERROR"})
ask, act = DBOS.step()(turn.ask), DBOS.step()(turn.act)


@DBOS.workflow()
async def converse(messages: list[dict]) -> str:
    return await turn.converse(messages, ask, act)


async def work() -> None:
    """Prints its idle latencies, waits for a line, runs its half of the turns, and says so."""
    DBOS.launch()
    room = asyncio.Semaphore(4)  # 20 and 100 in flight were slower

    async def one() -> float:
        async with room:
            start = time.perf_counter()
            assert await converse(world.opening()) == "Sent again."
            return time.perf_counter() - start

    print(json.dumps([await one() for _ in range(PROBES)]), flush=True)
    await asyncio.to_thread(input)
    await asyncio.gather(*(one() for _ in range(TASKS // 2)))
    print("done", flush=True)
    DBOS.destroy()


def main() -> None:
    halves = []
    for _ in range(2):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        halves.append(subprocess.Popen([sys.executable, "-m", __spec__.name, "half"], **pipes))
        latencies = json.loads(halves[-1].stdout.readline())
    start = time.perf_counter()
    for half in halves:
        print(file=half.stdin, flush=True)
    assert [half.stdout.readline() for half in halves] == ["done\n"] * 2
    report("dbos", time.perf_counter() - start, latencies)
    for half in halves:
        half.wait()


if sys.argv[1:]:
    uvloop.run(work())
else:
    with workers([world.__name__], warmup=0):
        wait_for(world.PORT)
        main()
