"""Lists in a task's data, added to by two agents at once."""

from reach_coordinator.testing import eventually

CONFIG = """
[workflows.chat]
start = "open"
states = { open = ["closed"], closed = [] }

[agents.early]
run = "agents:early"
may_subscribe = ["chat.open"]
may_enter = ["chat.*"]

[agents.late]
run = "agents:late"
may_subscribe = ["chat.open"]
may_enter = ["chat.*"]
"""
AGENTS = """
import asyncio
from pathlib import Path

from reach_agents import Agent

early, late = Agent("early"), Agent("late")

async def until(name):
    while not Path(name).exists():
        await asyncio.sleep(0.01)

@early.on("chat.open")
async def first(event, ctx):
    await until("late-has-begun")
    for key in ("both", "short", "reset", "replaced"):
        ctx.append(key, "early")

@late.on("chat.open")
async def second(event, ctx):
    Path("late-has-begun").touch()
    await until("early-is-stored")
    ctx.append("both", "late 1")
    ctx.append("both", "late 2")
    ctx.append("short", "late", keep=2)
    ctx.update({"reset": []})
    ctx.append("reset", "late")
    ctx.append("replaced", "dropped")
    ctx.update({"replaced": ["late"]})
    ctx.transition("closed")
"""


async def test_an_append_keeps_what_another_agent_added_meanwhile(start):
    stack = await start({"reach.toml": CONFIG, "agents.py": AGENTS})
    task = await stack.reach.submit("chat", {"both": ["given"], "short": ["given"]})

    async def early_is_stored():
        return "reset" in (await stack.reach.task(task.id)).data

    await eventually(early_is_stored)
    (stack.folder / "early-is-stored").touch()

    assert (await stack.reach.wait(task.id)).data == {
        "both": ["given", "early", "late 1", "late 2"],
        "short": ["early", "late"],
        "reset": ["late"],
        "replaced": ["late"],
    }
