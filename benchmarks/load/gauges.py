"""What the load runs read off the processes, the database and the broker."""

import contextlib
import os
import statistics
import tempfile
import time
from pathlib import Path

import psutil

from reach_coordinator.local.services import Services
from reach_coordinator.testing import Servers

MEGABYTE = 1e6
TABLE_SIZES = """
SELECT relname, pg_total_relation_size(oid) FROM pg_class
WHERE relnamespace = 'reach'::regnamespace AND relkind = 'r'
"""


@contextlib.asynccontextmanager
async def own_servers():
    """Servers that nothing else uses, so that their memory and CPU time are this run's alone."""
    with tempfile.TemporaryDirectory(prefix="reach-load-") as name:
        folder = Path(name)
        folder.chmod(0o755)  # under root, PostgreSQL runs as another user
        async with Services(folder) as local:
            yield Servers(local.database_url, local.amqp_url, local.management_url), folder


def cpu_seconds():
    """Of this process and all that it has started, the servers included."""
    total, me = 0, psutil.Process()
    for process in (me, *me.children(recursive=True)):
        with contextlib.suppress(psutil.NoSuchProcess):
            total += sum(process.cpu_times()[:4])
    return total


def memory(stack):
    """Resident megabytes of the core, of each agent, and of the broker."""
    pids = {name: each.pid for name in stack.processes for each in stack.running(name)}
    for process in psutil.Process().children(recursive=True):
        with contextlib.suppress(psutil.NoSuchProcess):
            if process.name().startswith("beam"):
                pids["broker"] = process.pid
    return {
        name: round(psutil.Process(pid).memory_info().rss / MEGABYTE) for name, pid in pids.items()
    }


async def table_sizes(stack):
    """Megabytes of each table with its indexes."""
    return {name: round(size / MEGABYTE, 1) for name, size in await stack.sql(TABLE_SIZES)}


def percentiles(seconds):
    cuts = statistics.quantiles(seconds, n=100)
    return {"p50_ms": round(cuts[49] * 1000, 1), "p99_ms": round(cuts[98] * 1000, 1)}


def machine_load():
    return round(os.getloadavg()[0], 1)


async def timed(work):
    began = time.perf_counter()
    await work
    return time.perf_counter() - began
