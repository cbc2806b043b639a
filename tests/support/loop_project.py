"""A project with one model-driven agent, and the words with which a test scripts its model."""

import json

from reach_agents.toolbox import legal_name
from reach_coordinator.testing import Stack, eventually
from tests.support.model_server import says, tool_call

CONFIG = """
core.lease = "3s"
routing.embedder = false

[workflows.chat]
start = "asked"
states = { asked = ["answered"], answered = ["answered", "closed"], closed = [] }
waits = { answered = "customer.said" }

[agents.helper]
run = "helper:agent"
backoff = "10ms"
may_subscribe = ["chat.asked", "customer.said"]
may_enter = ["chat.answered"]
may_call = ["model.*", "orders.*", "misc.*", "shop/*", { tool = "refund", when = "args.sum < 50" }]
"""
AGENT = """
from pydantic import BaseModel
from reach_agents import Agent, Loop

class Verdict(BaseModel):
    order: int
    refund: bool

agent = Agent("helper")
loop = Loop("m", "Help with orders.")
typed = Loop("m", "Decide on refunds.", output=Verdict)

@agent.on("chat.asked", "customer.said")
async def answer(event, ctx):
    chosen = typed if ctx.task.data.get("typed") else loop
    outcome = await chosen.but(**ctx.task.data.get("settings", {})).run(ctx, event.data["text"])
    ctx.transition("answered", outcome.data)
"""
TOOLS = '''
import asyncio, itertools
from typing import Annotated
from pydantic import Field
from reach_agents import ToolError, tool

looks, meeting = itertools.count(1), asyncio.Barrier(2)

def note(line):
    with open("writes", "a") as file:
        print(line, file=file)

@tool(effect="read")
async def get(order: int) -> dict:
    """Look up an order."""
    if order >= 9000:
        raise ToolError("not_found", f"no order {order}")
    return {"order": order, "state": "packed", "look": next(looks)}

@tool(effect="read")
async def find(words: str) -> list[dict]:
    """Find orders by words."""
    return [{"id": n, "note": f"gift for customer {n}", "total": n * 3} for n in range(2000)]

@tool(effect="read")
async def meet(side: str) -> str:
    """Wait for the order's other side."""
    await meeting.wait()
    return side

async def cancel(order: int) -> dict:
    """Cancel an order."""
    if order >= 9000:
        raise ToolError("too_late", "it has shipped")
    note(f"cancel {order}")
    return {"cancelled": order}

async def refund(order: int, sum: int) -> dict:
    """Refund an order."""
    note(f"refund {order}")
    return {"refunded": sum}

Long = Annotated[str, Field(description="As the carrier wants it printed. " * 14, max_length=9)]

async def relabel(street: Long, town: Long) -> str:
    """Print another label for a parcel."""
    return "printed"

@tool(effect="read")
async def first() -> str:
    return "first"

@tool(effect="read")
async def second() -> str:
    return "second"
'''
LONG_NAME = "shop/" + "x" * 64
TOPICS = ["weather", "payroll", "printers", "holidays", "parking", "recipes", "lifts", "music"]
DECLARED = {
    "orders.get": ("get", ""),
    "orders.find": ("find", ""),
    "orders.meet": ("meet", ""),
    "orders.cancel": ("cancel", ""),
    "orders.destroy": ("cancel", 'approval = true\nsummary = "Destroy an order"'),
    "refund": ("refund", ""),
    "secret.cancel": ("cancel", ""),
    "misc.relabel": ("relabel", ""),
    f"{LONG_NAME}1": ("first", 'summary = "Count shelves"'),
    f"{LONG_NAME}2": ("second", 'summary = "Count shelves again"'),
} | {f"misc.{topic}": ("first", f'summary = "News of {topic}"') for topic in TOPICS}


def calls(*wanted, text=None, **options):
    """A reply with these calls, each `(tool, arguments)`. Text arguments are sent as they are."""
    written = [
        tool_call(legal_name(name), args if isinstance(args, str) else json.dumps(args), f"c{n}")
        for n, (name, args) in enumerate(wanted)
    ]
    return says(text, calls=written, **options)


def answers(answer="Done.", *writes):
    return calls(("reach.answer", {"answer": answer, "writes": writes}))


def offered(body):
    return {each["function"]["name"]: each["function"] for each in body["tools"]}


def results(body):
    return [json.loads(each["content"]) for each in body["messages"] if each["role"] == "tool"]


class Helpdesk(Stack):
    def __init__(self, services, folder, server):
        tools = "".join(
            f'[tools."{name}"]\nkind = "python"\nrun = "desk:{function}"\n{more}\n'
            for name, (function, more) in DECLARED.items()
        )
        models = server.table("m", "prices = { input = 1000, output = 2000 }")
        models += server.table("small", "context_window = 6000\nmax_tokens = 500")
        files = {"reach.toml": CONFIG + tools + models, "helper.py": AGENT, "desk.py": TOOLS}
        super().__init__(services, folder, files)
        self.server = server

    async def ask(self, text, *script, typed=False, **settings):
        """Script the model, start a conversation, and return its task once it is at rest."""
        self.server.script(settings.get("model", "m"), *script)
        return await self.run("chat", {"text": text, "typed": typed, "settings": settings})

    async def say(self, task, text):
        await self.reach.publish("customer.said", {"text": text}, task_id=task.id)
        return await self.rested(task)

    async def rested(self, task):
        await self.reach.wait(task.id, timeout=60, settled=True)
        return await self.reach.task(task.id)

    async def item(self, task, kind):
        [item] = await eventually(lambda: self.reach.inbox(task_id=task.id, kind=kind))
        return item

    @property
    def prompts(self):
        return self.server.asked("m")
