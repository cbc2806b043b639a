"""How long a user waits: for `reach up` on a project that has run before, and in `reach demo`."""

import asyncio
import os
import re
import sys
import time
from datetime import datetime

from benchmarks.figures import Figure
from reach_coordinator.local.environment import SERVER_SETTINGS


async def reach(folder, *arguments):
    """What the command printed. It uses the folder's own servers."""
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-m", "reach_coordinator.cli", *arguments),
        cwd=folder,
        env={name: value for name, value in os.environ.items() if name not in SERVER_SETTINGS},
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    output, errors = await process.communicate()
    assert not process.returncode, errors.decode()
    return output.decode()


async def seconds_to_start(project):
    began = time.perf_counter()
    try:
        await reach(project, "up", "--detach")
        return time.perf_counter() - began
    finally:
        await reach(project, "down")


async def first_wait(folder):
    """From the submit of the demo's first order until it has been read, by the demo's own lines."""
    times = re.findall(r"^(\S+) +demo-01 ", await reach(folder, "demo"), re.M)
    received, read, *_ = (datetime.fromisoformat(f"2000-01-01T{each}") for each in times)
    return (read - received).total_seconds() % 86_400


async def waits(bench):
    bench.folder.mkdir()
    await reach(bench.folder, "init", "shop")
    _, *warm = [await seconds_to_start(bench.folder / "shop") for _ in range(bench.rounds + 1)]
    yield Figure("A warm `reach up`", warm, "s", must=4, ceiling=True)
    first = [await first_wait(bench.folder) for _ in range(bench.rounds)]
    yield Figure("The first order's wait in `reach demo`", first, "s", must=0.3, ceiling=True)
