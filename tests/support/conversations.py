"""A chat that makes a write in each turn, and keeps its messages as its data says."""

import random

CONFIG = """
[workflows.chat]
start = "open"
states = { open = ["open", "closed"], closed = [] }
waits = { open = "customer.said" }
timeouts.open = { after = "1h", to = "closed" }

[agents.support]
run = "support:agent"
may_subscribe = ["customer.#"]
may_emit = ["chat.reminder"]
may_enter = ["chat.*"]
may_call = ["note"]

[tools.note]
kind = "python"
run = "support:note"
idempotent = true
undo = { tool = "unnote" }

[tools.unnote]
kind = "python"
run = "support:unnote"
idempotent = true
"""
SUPPORT = """
from reach_agents import Agent

agent = Agent("support")

async def note(turn: int) -> int:
    return turn

async def unnote(turn: int) -> None:
    pass

@agent.on("customer.said")
async def reply(event, ctx):
    data, text = ctx.task.data, event.data["text"]
    turn = data.get("turn", 0) + 1
    await ctx.call("note", {"turn": turn}, key=f"note {turn}")
    for _ in range(event.data.get("reminders", 0)):
        ctx.emit("chat.reminder", after="1d")
    if data["keeps"] == "recent":
        ctx.append("messages", text, keep=8)
        ctx.transition("open", {"turn": turn})
    elif data["keeps"] == "all, by updates" and turn % 3:
        ctx.update({"turn": turn, "messages": [*data.get("messages", []), text]})
    else:
        ctx.transition("open", {"turn": turn, "messages": [*data.get("messages", []), text]})
"""
_STORED = """
SELECT (SELECT sum(pg_column_size(r)) FROM events r WHERE task_id = $1)
     + (SELECT coalesce(sum(pg_column_size(r)), 0) FROM calls r WHERE task_id = $1)
     + (SELECT coalesce(sum(pg_column_size(r)), 0) FROM audit r WHERE task_id = $1)
     + (SELECT coalesce(sum(pg_column_size(r)), 0) FROM names r WHERE task_id = $1)
     + (SELECT coalesce(sum(pg_column_size(r)), 0) FROM occurrences r WHERE task_id = $1)
"""


def project(config=""):
    return {"reach.toml": CONFIG + config, "support.py": SUPPORT}


def text_of(turn):
    """500 bytes that PostgreSQL does not compress."""
    return random.Random(turn).randbytes(250).hex()


async def say(stack, task, turn, **more):
    await stack.reach.publish("customer.said", {"text": text_of(turn), **more}, task_id=task.id)


async def talk(stack, task, turns):
    for turn in turns:
        await say(stack, task, turn)
        await stack.reach.wait(task.id, timeout=60, settled=True)


async def stored_bytes(stack, task):
    """In the tables that only grow."""
    [(size,)] = await stack.sql(_STORED, task.id)
    return size
