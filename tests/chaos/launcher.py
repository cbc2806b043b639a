"""Runs a core or an agent that can be told to signal itself at an exact point in its work.

`launcher.py core`, or `launcher.py TARGET`. A line `POINT SIGNAL` on standard input arms it once.
"""

import asyncio
import os
import signal
import sys
import threading

armed = {}


def take_orders():
    for line in sys.stdin:
        point, number = line.split()
        armed.clear()
        armed[point] = int(number)
    os.kill(os.getpid(), signal.SIGKILL)  # the run that started us is gone


def reach(point):
    if number := armed.pop(point, None):
        signal.raise_signal(number)


def around(owner, name):
    """Replace `owner.name` with a function that gets the original as its first argument."""
    original = getattr(owner, name)
    return lambda wrapper: setattr(owner, name, lambda *args: wrapper(original, *args))


def run_core():
    from asyncpg.transaction import Transaction

    from reach_core import app
    from reach_core.connectors import Connectors
    from reach_core.connectors.python.process import ToolProcess
    from reach_core.store import writer

    committing = set()

    @around(writer, "_report_waits")
    async def end_of_transaction(original, connection, unit):
        await original(connection, unit)
        if unit.entries:
            reach("before_commit")
            committing.add(asyncio.current_task())

    @around(Transaction, "__aexit__")
    async def commit(original, *args):
        await original(*args)
        if asyncio.current_task() in committing:
            committing.clear()
            reach("after_commit")

    @around(Connectors, "run")
    async def call(original, connectors, config, tool, invocation):
        # Only where the receiver would not hide a repeat.
        exposed = tool.effect == "write" and not tool.idempotent
        reach(exposed and "before_write")
        result = await original(connectors, config, tool, invocation)
        reach(exposed and "after_write")
        return result

    @around(ToolProcess, "_flush")
    async def hand_over(original, process, lines):
        await original(process, lines)
        # The tool's process now has the write, and runs on for a while without us.
        if any(job.call and job.call.name == "stamp" for job in process.jobs.values()):
            await asyncio.sleep(0)  # the loop sends what was written
            reach("during_write")

    app.main()


def run_agent(target):
    from reach_agents.runtime import process
    from reach_agents.runtime.step_run import StepRun
    from reach_bus import rpc
    from reach_contracts.requests import working
    from reach_contracts.requests.base import reply_reader

    points = {
        reply_reader(working.Call): "call_answered",
        reply_reader(working.Commit): "commit_answered",
    }

    @around(StepRun, "_handle")
    async def handle(original, *args):
        reach("before_handler")
        effects = await original(*args)
        reach("after_handler")
        return effects

    @around(rpc, "_resolve")
    def resolve(original, asked, kind, body):
        reach(kind == b"ok" and points.get(asked.read_reply))
        original(asked, kind, body)

    process.main(target)


if __name__ == "__main__":
    sys.path.pop(0)  # this folder's modules must not shadow any other
    threading.Thread(target=take_orders, daemon=True).start()
    run_core() if sys.argv[1] == "core" else run_agent(sys.argv[1])
