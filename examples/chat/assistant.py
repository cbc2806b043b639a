"""Answers the last message of a conversation, and shows the answer as it is written."""

from reach_agents import Agent, Context, Event, ToolError

agent = Agent("assistant")


@agent.on("question.asked")
async def answer(event: Event, ctx: Context) -> None:
    ctx.progress({"status": "Thinking"})
    try:
        reply = await ctx.chat("chat", event.data["messages"], system="Be brief.", stream=True)
    except ToolError as error:
        ctx.transition("failed", {"reason": error.message})
    else:
        ctx.transition("answered", {"answer": reply.text})
