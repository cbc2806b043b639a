"""Temporal: a model loop as a workflow, each call an activity, on its dev server."""

import asyncio
import contextlib
import json
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta

import httpx2
from openai import AsyncOpenAI
from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.peers import world
from benchmarks.peers.harness import PROBES, TASKS, port_of, report, wait_for, workers

model = AsyncOpenAI(base_url=f"{world.URL}/v1", api_key="none")
http = httpx2.AsyncClient()
MINUTE = {"start_to_close_timeout": timedelta(minutes=1)}
PORT = port_of("TEMPORAL")
TEMPORAL = f"127.0.0.1:{PORT}"


@contextlib.contextmanager
def temporal_server() -> Iterator[None]:
    """Needs `temporal` on the PATH (conda-forge: temporalio-cli)."""
    command = "temporal server start-dev --headless --log-level never --ip 127.0.0.1"
    options = f"--port {PORT} --db-filename db --sqlite-pragma journal_mode=wal"
    with tempfile.TemporaryDirectory() as folder:
        words = f"{command} {options}".split()
        server = subprocess.Popen(words, cwd=folder, stdout=subprocess.DEVNULL)
        try:
            wait_for(PORT)
            yield
        finally:
            server.kill()
            server.wait()


@activity.defn
async def ask(messages: list[dict]) -> dict:
    reply = await model.chat.completions.create(model="m", messages=messages, tools=world.TOOLS)
    return reply.choices[0].message.to_dict()


@activity.defn
async def act(arguments: dict) -> dict:
    return (await http.post(f"{world.URL}/note", json=arguments)).json()


@workflow.defn
class Turn:
    @workflow.run
    async def run(self, messages: list[dict]) -> str:
        while calls := (said := await workflow.execute_activity(ask, messages, **MINUTE)).get(
            "tool_calls"
        ):
            arguments = json.loads(calls[0]["function"]["arguments"])
            result = await workflow.execute_activity(act, arguments, **MINUTE)
            answer = {"role": "tool", "tool_call_id": calls[0]["id"], "content": json.dumps(result)}
            messages = [*messages, said, answer]
        return said["content"]


async def work() -> None:
    await Worker(
        await Client.connect(TEMPORAL),
        task_queue="turn",
        workflows=[Turn],
        activities=[ask, act],
        workflow_runner=UnsandboxedWorkflowRunner(),
    ).run()


async def main() -> None:
    client, room = await Client.connect(TEMPORAL), asyncio.Semaphore(50)

    async def one() -> float:
        async with room:
            start, id = time.perf_counter(), uuid.uuid4().hex
            answer = await client.execute_workflow(
                Turn.run, world.opening(), id=id, task_queue="turn"
            )
            assert answer == "Sent again."
            return time.perf_counter() - start

    latencies = [await one() for _ in range(PROBES)]
    start = time.perf_counter()
    await asyncio.gather(*(one() for _ in range(TASKS)))
    report("temporal", time.perf_counter() - start, latencies)


if sys.argv[1:]:
    asyncio.run(work())
else:
    with temporal_server(), workers([__spec__.name, "worker"], [world.__name__]):
        wait_for(world.PORT)
        asyncio.run(main())
