"""Temporal: a model loop as a workflow, each call an activity, on its dev server."""

import asyncio
import contextlib
import subprocess
import sys
import tempfile
import time
import uuid
from collections.abc import Iterator
from datetime import timedelta
from functools import partial

from temporalio import activity, workflow
from temporalio.client import Client
from temporalio.worker import UnsandboxedWorkflowRunner, Worker

from benchmarks.peers import turn, world
from benchmarks.peers.harness import PROBES, TASKS, port_of, report, wait_for, workers

ACTIVITIES = [activity.defn(turn.ask), activity.defn(turn.act)]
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


@workflow.defn
class Turn:
    @workflow.run
    async def run(self, messages: list[dict]) -> str:
        steps = (partial(workflow.execute_activity, each, **MINUTE) for each in ACTIVITIES)
        return await turn.converse(messages, *steps)


async def work() -> None:
    await Worker(
        await Client.connect(TEMPORAL),
        task_queue="turn",
        workflows=[Turn],
        activities=ACTIVITIES,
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
