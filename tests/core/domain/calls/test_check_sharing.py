"""A check of waiting steps sees another agent's call only if the agent could have made it."""

from reach_contracts.requests.operating import ListJournals

CONFIG = """
[workflows.job]
start = "new"
states = { new = ["read"], read = ["done"], done = [] }

[agents.first]
run = "handlers:first"
may_subscribe = ["job.new"]
may_enter = ["job.read"]
may_call = ["look"]

[agents.second]
run = "handlers:second"
may_subscribe = ["job.read"]
may_call = [{ tool = "look", when = "task.key == 'open' && task.priority == 'high'" }]

[tools.look]
kind = "python"
run = "handlers:look"
"""
HANDLERS = """
from reach_agents import Agent

first, second = Agent("first"), Agent("second")

def look() -> str:
    return "seen"

@first.on("job.new")
async def begin(event, ctx):
    await ctx.call("look", key="once")
    ctx.transition("read")

@second.on("job.read")
async def wait(event, ctx):
    await ctx.ask("Over?")
"""


async def test_the_grant_is_judged_on_the_steps_own_task(start):
    stack = await start({"reach.toml": CONFIG, "handlers.py": HANDLERS})
    for key in ("open", "closed"):
        await stack.run("job", {}, key=key, priority="high")
    page = await stack.reach.send(ListJournals(agent="second"))
    tools = {step.delivery.task.key: [call.tool for call in step.calls] for step in page.steps}
    assert tools == {"open": ["look", "reach.ask"], "closed": ["reach.ask"]}
