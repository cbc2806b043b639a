"""The tracker: asks ShipEngine about each parcel on its way, so the shop needs no public URL."""

import os

from pydantic import BaseModel

from reach_agents import Agent, Context, Event, ToolError

agent = Agent("tracker")

# Each check causes the next, and the core stops a chain of 200 events as a runaway. So the
# gaps grow: from two hours, these checks last three months.
_MOST_CHECKS = 120
_GROWTH = 1.03
_FIRST_GAP_SECONDS = float(os.environ.get("CHECK_MINUTES", "120")) * 60


class Check(BaseModel):
    number: int = 0
    seen: str | None = None


@agent.on("shipment.awaiting_scan")
async def follow(event: Event, ctx: Context) -> None:
    # A parcel that comes back to this state is being followed already.
    if not (ctx.task.test or event.data.get("waited")):
        _schedule(Check(), ctx)


@agent.on("parcel.check_due")
async def check(event: Event[Check], ctx: Context) -> None:
    if ctx.task.final:
        return
    seen = event.data.seen
    try:
        scan = (await ctx.call("shipengine.scan", {"tracking": ctx.task.data["tracking"]})).data
    except ToolError as error:
        if not error.retryable:
            raise
    else:
        if scan["status"] and scan["mark"] != seen:
            ctx.emit("parcel.scanned", {"status": scan["status"]})
            seen = scan["mark"]
        if scan["status"] == "delivered":
            return
    _schedule(Check(number=event.data.number + 1, seen=seen), ctx)


def _schedule(check: Check, ctx: Context) -> None:
    if check.number < _MOST_CHECKS:
        ctx.emit("parcel.check_due", check, after=_FIRST_GAP_SECONDS * _GROWTH**check.number)
