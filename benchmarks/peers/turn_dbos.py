"""DBOS: a model loop as an async workflow, in two processes, with no grants, limits or audit."""

import asyncio
import json
import subprocess
import sys
import time

import httpx2
import uvloop
from dbos import DBOS
from openai import AsyncOpenAI

from benchmarks.peers import world
from benchmarks.peers.harness import PG, PROBES, TASKS, report, wait_for, workers

DBOS(config={"name": "turn", "system_database_url": PG, "log_level": "ERROR"})
model = AsyncOpenAI(base_url=f"{world.URL}/v1", api_key="none")
http = httpx2.AsyncClient()


@DBOS.step()
async def ask(messages: list[dict]) -> dict:
    reply = await model.chat.completions.create(model="m", messages=messages, tools=world.TOOLS)
    return reply.choices[0].message.to_dict()


@DBOS.step()
async def act(arguments: dict) -> dict:
    return (await http.post(f"{world.URL}/note", json=arguments)).json()


@DBOS.workflow()
async def turn(messages: list[dict]) -> str:
    while calls := (message := await ask(messages)).get("tool_calls"):
        result = await act(json.loads(calls[0]["function"]["arguments"]))
        answer = {"role": "tool", "tool_call_id": calls[0]["id"], "content": json.dumps(result)}
        messages = [*messages, message, answer]
    return message["content"]


async def work() -> None:
    """Prints its idle latencies, waits for a line, runs its half of the turns, and says so."""
    DBOS.launch()
    room = asyncio.Semaphore(4)  # 20 and 100 in flight were slower

    async def one() -> float:
        async with room:
            start = time.perf_counter()
            assert await turn(world.opening()) == "Sent again."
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
