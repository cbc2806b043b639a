import pytest

from reach_coordinator.testing import Stack
from tests.support.model_server import ModelServer

SECRET = "sk-very-secret-key"
CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done", "joining"], joining = ["done"], done = [] }

[workflows.remote]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
backoff = "10ms"
may_subscribe = ["job.*"]
may_enter = ["job.*"]
may_spawn = ["job"]
may_call = ["model.*"]

[agents.outsider]
may_subscribe = ["remote.new"]
may_enter = ["remote.*"]
may_call = ["model.*"]
"""
WORKER = """
import asyncio
import time
from pathlib import Path

from pydantic import BaseModel

from reach_agents import Agent, Loop, ToolError

agent = Agent("worker")
loop = Loop("chat", "Answer.", stream=True)

class Count(BaseModel):
    count: int

@agent.on("job.children_finished")
def join(event, ctx):
    ctx.progress({"sync": 1})
    while not Path(ctx.task.id).exists():
        time.sleep(0.01)
    ctx.progress({"sync": 1})
    ctx.transition("done")

@agent.on("job.new")
async def work(event, ctx):
    result = None
    for step in ctx.task.data["do"]:
        match step:
            case {"show": data}:
                ctx.progress(data)
            case {"spawn": children}:
                for child in children:
                    ctx.spawn("job", {"do": child})
                return ctx.transition("joining")
            case {"chat": model}:
                reply = await ctx.chat(model, "Hello", stream=True)
                calls = [[call.name, call.args] for call in reply.tool_calls]
                result = {"text": reply.text, "tokens": reply.usage.total, "calls": calls}
            case {"delegate": children}:
                async def one(name, do):
                    await ctx.delegate("job", {"do": do})
                    ctx.progress({"ended": name})
                await asyncio.gather(*(one(*child) for child in children.items()))
            case "count":
                await ctx.chat("chat", "How many?", output=Count, stream=True)
            case "loop":
                check = lambda answer: "be polite" if "No" in answer else None
                result = (await loop.run(ctx, "Well?", check=check)).answer
            case "clock":
                ctx.progress({"at": time.time()})
            case "ask":
                await ctx.ask("Go on?", bool)
            case "fail once" if ctx.attempt == 1:
                raise RuntimeError("not yet")
            case "die" if not Path(ctx.task.id).exists():
                raise ToolError("broken", "put it right, and retry")
            case "hold":
                while not Path(ctx.task.id).exists():
                    await asyncio.sleep(0.01)
            case "flood":
                for number in range(1000):
                    ctx.progress({"number": number, "padding": "x" * 20_000})
    ctx.transition("done", {"result": result})
"""


@pytest.fixture(scope="package")
async def models():
    async with ModelServer() as server:
        yield server


@pytest.fixture(scope="package")
async def stack(services, tmp_path_factory, models):
    """Two cores, so that readers and models meet on the same one and on different ones."""
    tables = models.table("chat", 'backoff = "10ms"\napi_key = { env = "MODEL_KEY" }')
    tables += models.table("shaky", 'retries = 0\nfallback = "chat"')
    files = {"reach.toml": CONFIG + tables, "worker.py": WORKER}
    folder = tmp_path_factory.mktemp("project")
    async with Stack(services, folder, files, cores=2, env={"MODEL_KEY": SECRET}) as stack:
        yield stack


@pytest.fixture(scope="package")
async def url(stack):
    return await stack.start_server()
