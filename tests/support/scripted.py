"""A project whose agent runs the handler body that each test gives it."""

import textwrap

from reach_coordinator.testing import Stack, eventually

CONFIG = """
core.lease = "3s"

[workflows.job]
default = true
start = "new"
states = { new = ["done", "failed"], done = [], failed = [] }

[agents.worker]
run = "scripted_agent:agent"
backoff = "10ms"
attempts = 3
may_subscribe = ["job.new", "note.#"]
may_emit = ["note.#"]
may_enter = ["job.*"]
"""
AGENT = """
import asyncio, os
from reach_agents import Agent, ToolError

agent = Agent(os.environ.get("AGENT", "worker"))

async def outcome(call):
    try:
        return (await call).data
    except ToolError as error:
        return error.code

@agent.on("job.new")
async def run(event, ctx):
    scope = dict(globals())
    exec(event.data["code"], scope)
    result = await scope["script"](ctx, {"ref": ctx.task.id})
    if result != "stay":
        ctx.transition("failed" if result == "fail" else "done", {"result": result})

@agent.on("note.#")
async def finish(event, ctx):
    if event.type == "note.last":
        ctx.transition("done", {"result": event.data})
"""


def http_tool(name, url, policy=""):
    """`policy` is more TOML lines. The receiver's path is the tool's name, up to any dot."""
    method = "GET" if name == "find" else "POST"
    path = name.partition(".")[0]
    return f'[tools."{name}"]\nkind = "http"\nmethod = "{method}"\nurl = "{url}/{path}"\n{policy}\n'


def script(body, **data):
    """Task data. The body has `ctx`, and `ref`: arguments that are this task's own."""
    code = "async def script(ctx, ref):\n" + textwrap.indent(textwrap.dedent(body), "    ")
    return {"code": code, **data}


class Scripted(Stack):
    """`config` continues the table `[agents.worker]`."""

    def __init__(self, services, folder, config, files=None, **options):
        project = {"reach.toml": CONFIG + textwrap.dedent(config), "scripted_agent.py": AGENT}
        super().__init__(services, folder, project | (files or {}), **options)

    async def play(self, body, **options):
        return await self.run("job", script(body), **options)

    async def begin(self, body, **options):
        return await self.reach.submit("job", script(body), **options)

    async def items(self, task, count=1):
        async def enough():
            items = await self.reach.inbox(task_id=task.id)
            return len(items) == count and items

        return await eventually(enough)

    async def result(self, task):
        return (await self.reach.wait(task.id, timeout=60, settled=True)).data.get("result")
