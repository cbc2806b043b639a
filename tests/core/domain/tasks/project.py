"""A shop whose one agent runs, for each event, the code that the task's data gives for it."""

import asyncio

from reach_coordinator.testing import Stack, eventually
from tests.support.scripted import http_tool

CONFIG = """
[core]
lease = "3s"
hold_early_events = "1h"
max_depth = 20
max_events = 60

[workflows.order]
default = true
start = "new"
waits = { unpaid = "shop.paid", hurried = "shop.paid", open = "shop.nudged", sent = "shop.arrived" }
timeouts.hurried = { after = "1s", to = "expired" }
too_late_to_cancel = ["sent"]

[workflows.order.states]
new = ["unpaid", "hurried", "open", "split", "sent", "done", "failed"]
unpaid = ["done"]
hurried = ["done", "expired"]
open = ["unpaid", "done"]
split = ["done"]
sent = ["done"]
done = []
expired = []
failed = []

[workflows.chore]
start = "done"
states = { done = [] }

[agents.clerk]
run = "clerk:agent"
backoff = "10ms"
attempts = 2
may_subscribe = ["order.*", "shop.#"]
may_emit = ["shop.#"]
may_enter = ["order.*"]
may_spawn = ["order"]
may_call = ["reserve", "buy", "find", "refund"]
"""
CLERK = """
import asyncio, os, textwrap
from reach_agents import Agent

agent = Agent(os.environ.get("AGENT", "clerk"))

@agent.on("#")
async def act(event, ctx):
    if code := ctx.task.data.get(os.environ.get("PREFIX", "") + event.type.partition(".")[2]):
        scope = {"asyncio": asyncio, "ref": {"ref": ctx.task.id}, "data": ctx.task.data}
        exec("async def run(event, ctx):\\n" + textwrap.indent(textwrap.dedent(code), " "), scope)
        await scope["run"](event, ctx)
"""
DONE = "ctx.transition('done', {'got': event.data})"


def go(state):
    return f"ctx.transition({state!r})"


class Shop(Stack):
    def __init__(self, services, folder, receiver, more=""):
        tools = {
            "reserve": 'undo = { tool = "release" }\nidempotent = true',
            "buy": 'undo = { tool = "refund" }',
            "release": "idempotent = true",
            "refund": "",
            "find": 'effect = "read"\nretries = 0\nlimits = ["lookups"]',
        }
        self.toml = CONFIG + '[limits.lookups]\nrate = "1000/s"\n'
        self.toml += "".join(http_tool(name, receiver.url, rules) for name, rules in tools.items())
        self.toml += more
        super().__init__(services, folder, {"reach.toml": self.toml, "clerk.py": CLERK}, cores=2)

    async def change(self, old="", new="", *, add="", **options):
        """Apply an edit of reach.toml. It is kept only if it goes live."""
        assert old in self.toml
        edited = self.toml.replace(old, new) + add
        self.write({"reach.toml": edited})
        applied = await self.apply(**options)
        if not options.get("dry_run"):
            self.toml = edited
        return applied

    async def order(self, key=None, **code):
        """Submit an order, and return it once it is at rest."""
        return await self.run("order", code, key=key)

    async def rested(self, task):
        await self.reach.wait(task.id, timeout=30, settled=True)
        return await self.reach.task(task.id)

    async def reaches(self, task, state):
        async def is_there():
            return (await self.reach.task(task.id)).state == state

        await eventually(is_there)
        return await self.rested(task)

    async def started_by(self, trigger):
        tasks = await self.reach.tasks(workflow="chore", limit=1000)
        return [task for task in reversed(tasks) if task.data.get("by") == trigger]

    async def fired(self, trigger, times):
        async def enough():
            tasks = await self.started_by(trigger)
            return len(tasks) >= times and tasks

        return await eventually(enough)

    async def restart_cores(self, meanwhile=None):
        await self.kill("core")
        if meanwhile:
            await meanwhile()
        await asyncio.gather(self.start_core(), self.start_core())

    async def __aexit__(self, *failure):
        log = self.log("core")
        await super().__aexit__(*failure)
        assert "Traceback" not in log, log


def events(task, kind="event"):
    return [entry.type for entry in task.events if entry.kind == kind]


def ledger(receiver, task):
    return [hit.path[1:] for hit in receiver.applied(ref=task.id)]
