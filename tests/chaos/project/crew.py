"""The agents. A task's `story` says what they do with it, and `write` which tool they use."""

import asyncio
import os
import random
import secrets

from reach_agents import Agent, ToolError

clerk = Agent("clerk")
tally = Agent("tally")
porter = Agent("porter")

RELEASE = 1  # each deploy edits this line
AFTER_RECEIVED = {"timer": "resting", "rogue": "done", "queued": "queued"}
AFTER_RECEIVED |= dict.fromkeys(["carried", "poison"], "loading")
AFTER_RECEIVED |= dict.fromkeys(["paid", "invoiced", "cancelled"], "unpaid")


def move(ctx, state, **found):
    """The event and the move carry one mark, so effects of two runs cannot pass for one's."""
    run = secrets.token_hex(4)
    ctx.emit("moved", {"run": run, "saw": ctx.task.state, "attempt": ctx.attempt} | found)
    ctx.transition(state, {"run": run} | found)


async def write(ctx, choice=1):
    order = ctx.task.data
    args = {"ref": order["ref"], "choice": choice}
    if order["write"] in ("notify", "print"):
        args["shop"] = order["shop"]
    if order["story"] == "odd":
        args |= {"amount": 99999999999999999999, "note": "a\0b"}
    if order["write"]:
        await ctx.call(order["write"], args)


async def delegate(ctx, *parts):
    ref = ctx.task.data["ref"]
    children = await asyncio.gather(
        *(
            ctx.delegate("order", {"ref": f"{ref}-part-{n}", "story": story, "write": tool})
            for n, (story, tool) in enumerate(parts)
        )
    )
    return {"children": [[child.id, child.state] for child in children]}


async def listen(ctx):
    """Twice for the one scan, which must end exactly one of the waits."""
    comes = ctx.task.data["scan"]
    first = await ctx.wait_for("parcel.scanned", timeout=None if comes == "late" else 1)
    missed = not first and comes != "never"
    second = await ctx.wait_for("parcel.scanned", timeout=None if missed else 0)
    return {"heard": [event and event.data["ref"] for event in (first, second)]}


async def wait(ctx):
    """What its story waits for, if anything. Returns what came of it."""
    match ctx.task.data["story"]:
        case "delegating":
            return await delegate(ctx, ("plain", "mail"), ("failing", "reserve"), ("asleep", None))
        case "recalled":
            return await delegate(ctx, ("cancelled", "reserve"), ("cancelled", "reserve"))
        case "listening":
            return await listen(ctx)
        case "asleep":
            await ctx.sleep("1s")
    return {}


async def call_a_bad_tool(ctx):
    try:
        await ctx.call(ctx.task.data["tool"], {})
    except ToolError as error:
        move(ctx, "failed", error=f"{error.code}: {error}")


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
    if story == "unlucky":
        await call_a_bad_tool(ctx)
        return
    try:
        await write(ctx, {"fickle": min(ctx.attempt, 2), "edited": RELEASE}.get(story, 1))
    except ToolError as error:
        if error.code not in ("rejected", "denied"):
            raise
        move(ctx, "failed")
        return
    if story == "failing":
        await write(ctx, 2)
    elif story == "retried":
        await ctx.call("mail", {"ref": ctx.task.data["ref"], "choice": 1})
    elif story == "edited":
        await ctx.call("charge", {"ref": ctx.task.data["ref"], "choice": 1})
    if story in ("edited", "renamed"):
        await ctx.ask("Is it packed?", bool)
    if story in ("fickle", "clumsy") and ctx.attempt == 1:
        raise RuntimeError("a planned failure after the write")
    fails = story == "failing" or (story == "retried" and "mended" not in ctx.task.data)
    move(ctx, "failed" if fails else "packed", **await wait(ctx))


@clerk.on("order.packed")
async def close(event, ctx):
    if event.data["story"] == "contested":
        await asyncio.sleep(0.3)
    move(ctx, "done")


@porter.on("order.loading")
async def carry(event, ctx):
    await asyncio.sleep(0.2)
    if event.data["story"] == "poison":
        os._exit(1)
    await asyncio.sleep(0.3)
    move(ctx, "priced")


@tally.on("order.queued")
async def serve(event, ctx):
    await asyncio.sleep(0.4)
    move(ctx, "priced", began=ctx.now().timestamp())


@tally.on("line.added")
async def count(event, ctx):
    await asyncio.sleep(random.random() / 50)
    ctx.emit("line.counted", {"line": event.data["line"], "began": ctx.now().timestamp()})


@tally.on("objection")
async def object_to(event, ctx):
    if ctx.task.state == "priced":
        await asyncio.sleep(random.random() / 10)
        move(ctx, "failed")
