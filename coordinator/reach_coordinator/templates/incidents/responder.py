"""An incident from the alert to the all-clear, written top to bottom.

Each `await` may last days, and no process is held meanwhile. When it ends, the handler runs again
from the top, and every call that it has already made gets its stored result.
"""

import asyncio

from pydantic import BaseModel

from reach_agents import Agent, Context, Event, ToolError

agent = Agent("responder")


class Incident(BaseModel):
    alert: str
    hosts: list[str]


@agent.on("incident.opened")
async def respond(event: Event[Incident], ctx: Context) -> None:
    faults = await find_faults(ctx, event.data.hosts)
    ctx.update({"faults": faults, "diagnosis": await diagnose(ctx, event.data.alert, faults)})

    try:
        for host in faults:
            ctx.progress({"status": f"Restarting {host}"})
            await ctx.call("hosts.restart", {"host": host})  # a database waits for approval
    except ToolError as error:
        if error.code not in ("rejected", "expired"):
            raise
        ctx.transition("escalated", {"reason": "The restart was not approved"})
        return

    ctx.progress({"status": "Waiting for the alert to clear"})
    if await ctx.wait_for("alert.cleared", timeout="30m"):
        ctx.transition("resolved")
    else:
        ctx.transition("escalated", {"reason": "The alert did not clear"})


async def find_faults(ctx: Context, hosts: list[str]) -> dict[str, str]:
    """Have the inspector check all the hosts at once, each in a child task."""
    ctx.progress({"status": f"Checking {', '.join(hosts)}"})
    checks = await asyncio.gather(*(ctx.delegate("check", {"host": host}) for host in hosts))
    return {check.data["host"]: check.data["fault"] for check in checks if check.state == "faulty"}


async def diagnose(ctx: Context, alert: str, faults: dict[str, str]) -> str | None:
    """Stream a model's opinion. A customer whose budget is spent is helped without one."""
    try:
        reply = await ctx.chat(
            "fast",
            f"Alert: {alert}\nFaults: {faults}",
            system="Tell the engineer on call, in two sentences, what is probably wrong.",
            stream=True,
        )
    except ToolError as error:
        if error.code != "over_budget":
            raise
        ctx.progress({"status": "No diagnosis: this customer's budget is spent"})
        return None
    return reply.text
