"""Timing a piece of work, and running a `reach` command as one."""

import asyncio
import os
import sys
import time


async def seconds_of(work, times=5):
    taken = []
    for _ in range(times):
        began = time.perf_counter()
        await work()
        taken.append(time.perf_counter() - began)
    return taken


async def rate_of(work, callers, seconds):
    """How often a second some callers get it done, each starting again until the time is up."""
    began, done = time.perf_counter(), 0

    async def caller():
        nonlocal done
        while time.perf_counter() - began < seconds:
            await work()
            done += 1

    await asyncio.gather(*(caller() for _ in range(callers)))
    return done / (time.perf_counter() - began)


def command(stack, *arguments, lines=None):
    """With `lines`, for a command that never ends: it is stopped once it has printed those."""

    async def run():
        process = await asyncio.create_subprocess_exec(
            sys.executable,
            "-m",
            "reach_coordinator.cli",
            *map(str, arguments),
            env=os.environ | stack.env,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.DEVNULL,
        )
        if lines is None:
            output, _ = await process.communicate()
            assert output and not process.returncode, arguments
            return
        for _ in range(lines):
            assert await process.stdout.readline(), arguments
        process.kill()
        await process.communicate()

    return run
