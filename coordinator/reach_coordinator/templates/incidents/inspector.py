"""Checks one host. It is a process of its own, which may look but cannot restart anything."""

from reach_agents import Agent, Context, Event

agent = Agent("inspector")


@agent.on("check.asked")
async def check(event: Event, ctx: Context) -> None:
    health = await ctx.call("hosts.health", {"host": event.data["host"]})
    ctx.transition("faulty" if health.data["fault"] else "healthy", health.data)
