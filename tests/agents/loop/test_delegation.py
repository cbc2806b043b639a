"""A workflow as a model's tool."""

import pytest

from tests.support.loop_project import answers, calls, offered, results

pytestmark = pytest.mark.slow

CONFIG = """
[workflows.audit]
description = "Have an order audited"
start = "new"
states = { new = ["done", "failed"], done = [], failed = [] }
input_schema = { type = "object", required = ["order"], properties.order.type = "integer" }

[workflows.payout]
start = "done"
states = { done = [] }

[agents.auditor]
run = "auditor:agent"
may_subscribe = ["audit.new"]
may_enter = ["audit.*"]
"""
AUDITOR = """
from reach_agents import Agent

agent = Agent("auditor")

@agent.on("audit.new")
async def audit(event, ctx):
    order = event.data["order"]
    ctx.transition("done" if order else "failed", {"found": order * 2, "auditor_memory": {}})
"""
AUDIT = "reach.delegate.audit"
RESUMING = """
@agent.on("audit.ended")
async def report(event, ctx):
    outcome = await loop.but(**ctx.task.data["settings"]).resume(ctx, event)
    ctx.transition("answered", outcome.data)
"""


@pytest.fixture(scope="module")
async def desk(desk):
    toml = (desk.folder / "reach.toml").read_text()
    toml = toml.replace("[agents.helper]\n", '[agents.helper]\nmay_spawn = ["audit"]\n')
    toml = toml.replace('"customer.said"]', '"audit.ended"]\nmay_emit = ["audit.ended"]')
    desk.write({"helper.py": (desk.folder / "helper.py").read_text() + RESUMING})
    desk.write({"reach.toml": toml + CONFIG, "auditor.py": AUDITOR})
    await desk.apply()
    await desk.kill("helper")
    await desk.start_agents()
    return desk


async def test_a_model_hands_work_to_other_agents_and_sees_how_each_ended(desk):
    wanted = calls((AUDIT, {"order": 2}), (AUDIT, {"order": 0}), ("reach.delegate.payout", {}))
    task = await desk.ask("Audit 2 and 0", wanted, answers("Done.", AUDIT), workflows=["audit"])

    tool = offered(desk.prompts[0])["reach__delegate__audit"]
    assert tool["description"] == "(write) Have an order audited"
    assert tool["parameters"]["required"] == ["order"]
    done, failed, unoffered = results(desk.prompts[1])
    assert '{"state": "done", "data": {"found": 4}}'.replace('"', "'") in str(done["result"])
    assert "ended in 'failed'" in failed["error"]
    assert "no tool" in unoffered["error"]
    assert (task.data["answer"], len(desk.prompts)) == ("Done.", 2)
    assert [call["args"] for call in task.data["calls"]] == [{"order": 2}]
    assert len(await desk.reach.tasks(parent_id=task.id)) == 2


@pytest.mark.parametrize(("order", "seen"), [(3, '"found":6'), (0, "ended in 'failed'")])
async def test_a_slow_workflow_is_accepted_and_its_end_resumes_the_conversation(desk, order, seen):
    script = calls((AUDIT, {"order": order})), answers("Under way."), answers("It has ended.")
    task = await desk.ask("Audit it", *script, workflows=["audit"], slow={AUDIT: "audit.ended"})

    assert task.data["answer"] == "It has ended."
    assert "accepted" in desk.prompts[1]["messages"][-1]["content"]
    assert seen in desk.prompts[2]["messages"][-1]["content"]


async def test_a_loop_is_given_only_workflows_that_its_agent_may_spawn(desk):
    task = await desk.ask("Pay me", answers(), workflows=["payout"])
    assert "agents.helper.may_spawn" in task.waiting_for[0].detail
