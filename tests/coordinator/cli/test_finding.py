"""Finding, answering and retrying from the command line."""

import pytest

from reach_coordinator.testing import eventually
from tests.coordinator.cli.test_commands import reach

pytestmark = pytest.mark.slow

CONFIG = """
[workflows.claim]
start = "new"
states = { new = ["paid", "failed"], paid = [], failed = [] }
fields = ["customer"]

[agents.clerk]
run = "clerk:agent"
may_subscribe = ["claim.new"]
may_enter = ["claim.*"]
"""
CLERK = """
from reach_agents import Agent

agent = Agent("clerk")

@agent.on("claim.new")
async def judge(event, ctx):
    ctx.transition("paid" if event.data.get("sure") or await ctx.ask("Pay?", bool) else "failed")
"""


async def test_a_task_is_found_failed_by_a_typed_no_and_retried_by_a_filter(start):
    stack = await start({"reach.toml": CONFIG, "clerk.py": CLERK})
    data = {"customer": "acme", "text": "a dented kettle"}
    task = await stack.run("claim", data, key="c-1", user={"id": "ann"})
    await stack.run("claim", {"customer": "zen"})
    filters = ["--where", "customer=acme", "--user", "ann", "--search", "Kettle", "--real"]
    found = await reach(stack, "tasks", "list", *filters, "--unfinished", "--json")
    assert [row["id"] for row in found.rows] == [task.id]

    [question] = await stack.reach.inbox(task_id="c-1")
    await reach(stack, "inbox", "resolve", question.id, "no")
    await eventually(lambda: stack.reach.tasks(state="failed"))
    assert "--all" in (await reach(stack, "tasks", "retry", status=1)).err
    retried = await reach(stack, "tasks", "retry", *filters, "--data", '{"sure": true}')
    assert retried.out == f"retried {task.id}\n"
    assert (await stack.reach.wait("c-1")).state == "paid"

    listed = await reach(stack, "tasks", "list", "--state", "claim.paid")
    assert listed.out.splitlines()[1].split()[:3] == [task.id, "c-1", "claim.paid"]
    for slip, hint in [
        (["retry", "--workflow", "clam"], "no workflow 'clam'; did you mean 'claim'?"),
        (["list", "--state", "failes"], "no state 'failes'; did you mean 'failed'?"),
        (["list", "--state", "cancelled"], "No tasks."),
    ]:
        assert (await reach(stack, "tasks", *slip)).err.strip().endswith(hint)
