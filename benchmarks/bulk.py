"""Large inputs and outputs, through each interface that has the feature."""

import asyncio
import itertools
import json
from functools import partial

from benchmarks.figures import Figure
from benchmarks.stopwatch import command, seconds_of
from benchmarks.visitors import visitors
from reach_coordinator.testing import Stack

TASKS, ROWS, EVENTS, ITEMS = 10_000, 5000, 900, 1000
CONFIG = """
[workflows.note]
start = "filed"
default = true
states = { filed = [] }

[workflows.story]
start = "open"
states = { open = ["told"], told = [] }

[workflows.orphan]
start = "open"
states = { open = ["done"], done = [] }

[agents.teller]
run = "teller:agent"
may_subscribe = ["story.open"]
may_emit = ["story.line"]
may_enter = ["story.told"]
may_call = ["rows"]

[tools.rows]
kind = "python"
run = "teller:rows"
effect = "read"
"""
TELLER = f"""
from reach_agents import Agent

agent = Agent("teller")

@agent.on("story.open")
async def tell(event, ctx):
    for n in range({EVENTS}):
        ctx.emit("story.line", {{"n": n, "text": "Then something else happened."}})
    ctx.transition("told")

async def rows() -> list[dict]:
    return [
        {{"id": n, "name": f"Part {{n * 7919:x}}", "price": n / 4, "state": "in stock"}}
        for n in range({ROWS})
    ]
"""


async def submitting(stack, *_):
    notes, batches = [{"text": f"Note {n}"} for n in range(TASKS)], itertools.count()
    (file := stack.folder / "notes.jsonl").write_text("\n".join(map(json.dumps, notes)))

    def from_a_file():
        return command(stack, "submit", "--file", file, "--plain", "--key", next(batches))()

    return {
        "SDK": lambda: asyncio.gather(*(stack.reach.submit("note", each) for each in notes)),
        "CLI": from_a_file,
    }


async def listing(stack, operator, *_):
    async def page_by_page():
        query = {"limit": 1000}
        for _ in range(TASKS // 1000):
            query["before"] = (await operator.get("/api/tasks", params=query)).json()[-1]["id"]

    return {
        "SDK": partial(stack.reach.tasks, limit=TASKS),
        "CLI": command(stack, "tasks", "list", "--limit", TASKS),
        "CLI, JSON": command(stack, "tasks", "list", "--limit", TASKS, "--json"),
        "HTTP": page_by_page,
    }


async def watching(stack, operator, *_):
    async def watch():
        transitions = stack.reach.watch(after=0)
        for _ in range(TASKS):
            await anext(transitions)
        await transitions.aclose()

    async def stream():
        seen = 0
        async with operator.stream("GET", "/api/stream?after=0") as response:
            async for line in response.aiter_lines():
                if (seen := seen + line.startswith("data:")) == TASKS:
                    return
        raise AssertionError("the stream ended")

    return {"SDK": watch, "CLI": command(stack, "watch", "--since", 0, lines=TASKS), "HTTP": stream}


async def showing(stack, operator, *_):
    task = await stack.reach.wait((await stack.reach.submit("story", {})).id)
    return {
        "SDK": partial(stack.reach.task, task.id),
        "CLI": command(stack, "tasks", "show", task.id, "--limit", 5000),
        "HTTP": partial(operator.get, f"/api/tasks/{task.id}"),
        "console": partial(operator.get, f"/tasks/{task.id}"),
    }


async def reading_the_inbox(stack, operator, *_):
    await asyncio.gather(*(stack.reach.submit("orphan", {}) for _ in range(ITEMS)))
    return {
        "SDK": partial(stack.reach.inbox, limit=ITEMS),
        "CLI": command(stack, "inbox", "list", "--limit", ITEMS),
        "HTTP": partial(operator.get, f"/api/inbox?limit={ITEMS}"),
        "console": partial(operator.get, "/inbox"),
    }


async def calling(stack, operator, session):
    async def over_mcp():
        assert not (await session.call_tool("rows", {})).is_error

    return {
        "SDK": partial(stack.reach.call, "rows", agent="teller"),
        "CLI": command(stack, "tools", "call", "rows", "--as", "teller"),
        "HTTP": partial(operator.post, "/api/tools/call", json={"tool": "rows", "agent": "teller"}),
        "MCP": over_mcp,
    }


FEATURES = {
    f"Submit {TASKS:,} tasks": submitting,
    f"List {TASKS:,} tasks": listing,
    f"Watch {TASKS:,} transitions": watching,
    f"Show a task with {EVENTS} events": showing,
    f"List {ITEMS:,} inbox items": reading_the_inbox,
    f"Call a tool that returns {ROWS:,} rows": calling,
}


async def in_bulk(bench):
    files = {"reach.toml": CONFIG, "teller.py": TELLER}
    async with (
        Stack(bench.services, bench.folder, files) as stack,
        visitors(stack, "teller") as (operator, _, session),
    ):
        for feature, prepare in FEATURES.items():
            for interface, work in (await prepare(stack, operator, session)).items():
                yield Figure(f"{feature}: {interface}", await seconds_of(work, bench.rounds), "s")
