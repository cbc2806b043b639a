"""The after-sales assistant: a model answers customers, with the shop's tools."""

from pydantic import BaseModel

from reach_agents import Agent, Context, Event, Loop

agent = Agent("after-sales")
loop = Loop(
    "assistant",
    "You help a kitchenware shop's customers after they have ordered. Answer briefly, in their "
    "language. Change an order only when plainly asked to. If you do not know which order is "
    "meant, ask; never guess a number. When they correct a number, the new one replaces the old. "
    "Escalate refunds, damage and complaints.",
    always=["orders.get"],
)
_TO_NOBODY = {
    "answer": "I cannot look at any order until I know who you are. Please sign in and ask again.",
    "reason": "this conversation acts for no user; submit it with --user ID, or as the shop's own "
    """with --user '{"id": "staff", "admin": true}'""",
}


class Said(BaseModel):
    text: str


@agent.on("support.asked", "customer.said")
async def reply(event: Event[Said], ctx: Context) -> None:
    if ctx.task.workflow != "support" or ctx.task.final:
        return
    if not ctx.task.user:
        ctx.transition("answered", _TO_NOBODY)
        return
    outcome = await loop.run(ctx, event.data.text)
    ctx.transition("answered", outcome.data)
