"""Runs a peer's script on the same services as ours."""

import asyncio
import contextlib
import json
import os
import sys

import asyncpg
import psutil

from benchmarks.peers.harness import wait_for


@contextlib.asynccontextmanager
async def serving(command, port, **options):
    """A server, from when it listens on its port. Its workers end with it."""
    process = await asyncio.create_subprocess_exec(
        *map(str, command), stdout=asyncio.subprocess.DEVNULL, **options
    )
    try:
        await asyncio.to_thread(wait_for, port, 180)
        yield
    finally:
        # Not by a session of its own, to which Linux would give its own share of the CPUs.
        with contextlib.suppress(psutil.NoSuchProcess):
            server = psutil.Process(process.pid)
            for each in [server, *server.children(recursive=True)]:
                with contextlib.suppress(psutil.NoSuchProcess):
                    each.kill()
        await process.wait()


async def peer(bench, script, tasks):
    """The JSON lines that a peer's script prints."""
    # Or the server would write out our last run during the peer's.
    database = await asyncpg.connect(bench.services.database_url)
    await database.execute("CHECKPOINT")
    await database.close()
    settings = {
        "PG_URL": bench.services.database_url,
        "AMQP_URL": bench.services.amqp_url,
        "TASKS": str(tasks),
        "C_FORCE_ROOT": "1",
        "PYTHONDONTWRITEBYTECODE": "1",
        "LANGSMITH_TRACING": "false",
    }
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        f"{__package__}.{script}",
        env=os.environ | settings,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
    )
    output, errors = await process.communicate()
    if process.returncode:
        sys.exit(f"{script} failed:\n{errors.decode()[-2000:]}")
    return [json.loads(line) for line in output.splitlines() if line.startswith(b"{")]
