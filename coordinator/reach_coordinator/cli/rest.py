"""Waiting for tasks to come to rest, and saying why when they cannot."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from time import monotonic

from reach_agents import Client, ReachError, Task
from reach_coordinator.cli.terminal import tell

_LOOK_EVERY_SECONDS = 1.5
# A core holds each wait in memory, and each is renewed every few seconds.
_WAITS_AT_ONCE = 1000


async def at_rest(
    reach: Client, tasks: Sequence[Task], *, settled: bool = False, timeout: float | None = None
) -> AsyncIterator[Task]:
    """Each task, in the order given, once it is final or waits for something outside."""
    slots = asyncio.Semaphore(_WAITS_AT_ONCE)
    deadline = float("inf") if timeout is None else monotonic() + timeout
    reported: set[str] = set()

    async def wait(task: Task) -> Task:
        async with slots:
            return await reach.wait(task.id, settled=settled)

    waits = [asyncio.create_task(wait(task)) for task in tasks]
    try:
        for task, waiting in zip(tasks, waits, strict=True):
            while not waiting.done():
                if (left := deadline - monotonic()) <= 0:
                    raise ReachError(
                        "timeout",
                        f"task {task.id} is still at work after {timeout:g} s and carries on; "
                        f"follow it with `reach watch --task {task.id}`",
                    )
                await asyncio.wait([waiting], timeout=min(left, _LOOK_EVERY_SECONDS))
                if not waiting.done():
                    await _report_absent_agents(reach, task, reported)
            yield waiting.result()
    finally:
        for waiting in waits:
            waiting.cancel()
        await asyncio.gather(*waits, return_exceptions=True)


async def _report_absent_agents(reach: Client, task: Task, reported: set[str]) -> None:
    absent = {agent.name for agent in (await reach.status()).agents if not agent.replicas}
    if absent := absent - reported:
        owed = {step.agent for step in (await reach.task(task.id)).steps}
        for name in sorted(absent & owed):
            reported.add(name)
            tell(
                f"Waiting for agent {name!r}, which has no live replica; "
                "see `reach status` and `reach logs`.",
                "yellow",
            )
