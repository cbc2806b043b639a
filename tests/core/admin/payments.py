"""A project that moves money in every way that a restore can repeat."""

from tests.support.scripted import http_tool

CONFIG = """
[workflows.order]
start = "new"
states = { new = ["paid"], paid = ["shipped", "expired"], shipped = [], expired = [] }
waits = { paid = "parcel.shipped" }
timeouts.paid = { after = "1h", to = "expired" }
undo_in = ["expired"]

[workflows.payout]
start = "due"
states = { due = [] }

[workflows.reminder]
start = "due"
states = { due = [] }

[workflows.invoice]
start = "due"
states = { due = [] }

[workflows.fee]
start = "due"
states = { due = [] }

[agents.teller]
run = "teller:agent"
may_subscribe = ["order.new", "*.due", "parcel.shipped", "bonus.earned"]
may_enter = ["order.*"]
may_emit = ["review.wanted"]
may_spawn = ["fee"]
may_call = ["charge", "pay", "delegate"]

[agents.idler]

[tools.delegate]
kind = "python"
run = "delegation:delegate"
effect = "write"
workflows = ["fee"]
"""
TRIGGERS = """
[triggers.payout]
every = "1h"
workflow = "payout"

[triggers.overdue]
every = "1s"
tool = "overdue"
each = "['ann', 'bob']"
key = "item"
workflow = "reminder"
"""
TELLER = """
from reach_agents import Agent

agent = Agent("teller")

def pay(ctx, what, **options):
    ids = {"task": ctx.task.id, "parent": ctx.task.parent_id, "root": ctx.task.trace_id}
    return ctx.call("pay", {"what": what, **ids}, **options)

@agent.on("order.new")
async def charge(event, ctx):
    await ctx.call("charge", {"what": f"price of {ctx.task.key}"})
    ctx.emit("review.wanted", after="1d")
    ctx.transition("paid")

@agent.on("parcel.shipped")
async def ship(event, ctx):
    await pay(ctx, f"postage of {ctx.task.key}")
    ctx.spawn("fee", {"what": f"fee of {ctx.task.key}"})
    ctx.transition("shipped")

@agent.on("payout.due")
async def payout(event, ctx):
    await pay(ctx, "payout")

@agent.on("reminder.due")
async def remind(event, ctx):
    await pay(ctx, f"reminder of {ctx.task.data['item']}")

@agent.on("bonus.earned")
async def bonus(event, ctx):
    await pay(ctx, f"bonus of {event.data['by']}")
    ctx.spawn("fee", {"what": "fee of any bonus"}, key="once")

@agent.on("invoice.due")
async def invoice(event, ctx):
    await pay(ctx, "invoice")
    await pay(ctx, "keyed", key=f"pay-{ctx.task.id}")
    await ctx.call("pay", {"what": "named", "id": str(ctx.uuid())}, name=f"pay-{ctx.task.id}")
    await ctx.call("delegate")
    await ctx.delegate("fee", {"what": "fee of a delegation"})
    ctx.spawn("fee", {"what": "fee of the invoice"}, key=f"fee-{ctx.task.id}")

@agent.on("fee.due")
async def fee(event, ctx):
    await pay(ctx, ctx.task.data["what"])
"""
DELEGATION = """
from reach_agents import ToolContext

async def delegate(context: ToolContext) -> None:
    "Start a task."
    await context.tasks.submit("fee", {"what": "fee of a tool"})
"""
WRITES = {
    *(f"{what} of {key}" for what in ("postage", "fee", "bonus") for key in ("first", "second")),
    "price of late",
    "payout",
    "reminder of ann",
    "reminder of bob",
    "invoice",
    "keyed",
    "named",
    "fee of the invoice",
    "fee of a tool",
    "fee of a delegation",
    "fee of any bonus",
}


def files(url, more=""):
    tools = {
        "charge": 'undo = { tool = "refund" }\nidempotent = true',
        "refund": "idempotent = true",
        "pay": "idempotent = true",
        "overdue": 'effect = "read"',
    }
    config = CONFIG + "".join(http_tool(name, url, rules) for name, rules in tools.items())
    return {"reach.toml": config + more, "teller.py": TELLER, "delegation.py": DELEGATION}
