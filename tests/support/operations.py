"""A project with one limited write, and a way to run `reach` against it."""

import asyncio
import os
import socket
import sys
from typing import NamedTuple

CONFIG = """
[workflows.job]
start = "new"
states = {{ new = ["done"], done = [] }}

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
may_call = ["send"]
may_spawn = ["job"]

[tools.send]
kind = "http"
method = "POST"
url = "{url}/send"
description = "Send a note"
effect = "write"
limits = ["mail"]
cost = 7

[limits.mail]
concurrency = 1
tokens = "100000/s"
"""

WORKER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new")
async def work(event, ctx):
    if ctx.task.data.get("child"):
        ctx.spawn("job", {"note": "from the parent"})
    await ctx.call("send", {"note": ctx.task.data.get("note")})
    ctx.transition("done")
"""


def files(url, more=""):
    return {"reach.toml": CONFIG.format(url=url) + more, "worker.py": WORKER}


class Ran(NamedTuple):
    code: int
    out: str
    err: str


async def run(*command, env=None, cwd=None):
    pipes = dict.fromkeys(("stdout", "stderr"), asyncio.subprocess.PIPE)
    process = await asyncio.create_subprocess_exec(
        *command, env=os.environ | (env or {}), cwd=cwd, **pipes
    )
    out, err = await process.communicate()
    return Ran(process.returncode, out.decode(), err.decode())


async def reach(*arguments, **options):
    return await run(sys.executable, "-m", "reach_coordinator.cli", *arguments, **options)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
