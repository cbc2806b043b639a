"""The agents. A task's `story` says what they do with it, and `write` which tool they use."""

import asyncio
import random
import secrets

from reach_agents import Agent, ToolError

clerk = Agent("clerk")
tally = Agent("tally")

RELEASE = 1  # each deploy edits this line
AFTER_RECEIVED = {"timer": "resting", "rogue": "done"}
AFTER_RECEIVED |= dict.fromkeys(["paid", "invoiced", "cancelled"], "unpaid")


def move(ctx, state):
    """The event and the move carry one mark, so effects of two runs cannot pass for one's."""
    run = secrets.token_hex(4)
    ctx.emit("moved", {"run": run, "saw": ctx.task.state, "attempt": ctx.attempt})
    ctx.transition(state, {"run": run})


async def write(ctx, choice=1):
    if tool := ctx.task.data["write"]:
        await ctx.call(tool, {"ref": ctx.task.data["ref"], "choice": choice})


@clerk.on("order.received")
async def take_in(event, ctx):
    story = event.data["story"]
    if story == "cancelled":
        await write(ctx)
    elif story == "timer":
        ctx.emit("reminder", after="1s")
    elif story == "chatty":
        for line in range(3):
            ctx.emit("line.added", {"line": line})
    elif story == "contested":
        ctx.emit("objection")
    elif story == "parent":
        child = event.data | {"story": "plain", "ref": f"{event.data['ref']}-child"}
        ctx.spawn("order", child, key=child["ref"])
    elif story == "dawdling" and ctx.attempt > 1:
        await asyncio.sleep(4)  # so that the run which lost the step may come back first
    move(ctx, AFTER_RECEIVED.get(story, "priced"))


@clerk.on("payment.received")
async def take_payment(event, ctx):
    move(ctx, "priced")


@clerk.on("order.priced")
async def pack(event, ctx):
    story = event.data["story"]
    try:
        await write(ctx, {"fickle": min(ctx.attempt, 2), "edited": RELEASE}.get(story, 1))
    except ToolError as error:
        if error.code not in ("rejected", "denied"):
            raise
        move(ctx, "failed")
        return
    if story == "failing":
        await write(ctx, 2)
    elif story == "edited":
        await ctx.call("charge", {"ref": ctx.task.data["ref"], "choice": 1})
    if story in ("edited", "renamed"):
        await ctx.ask("Is it packed?", bool)
    if story in ("fickle", "clumsy") and ctx.attempt == 1:
        raise RuntimeError("a planned failure after the write")
    move(ctx, "failed" if story == "failing" else "packed")


@clerk.on("order.packed")
async def close(event, ctx):
    if event.data["story"] == "contested":
        await asyncio.sleep(0.3)
    move(ctx, "done")


@tally.on("line.added")
async def count(event, ctx):
    await asyncio.sleep(random.random() / 50)
    ctx.emit("line.counted", {"line": event.data["line"], "began": ctx.now().timestamp()})


@tally.on("objection")
async def object_to(event, ctx):
    if ctx.task.state == "priced":
        await asyncio.sleep(random.random() / 10)
        move(ctx, "failed")
