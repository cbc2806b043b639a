"""A loop's instructions are edited while it waits for an approval."""

import pytest

from reach_agents.rehearsal.replays import replay
from reach_coordinator.local.checker import check_steps
from tests.support.loop_project import AGENT, answers, calls
from tests.support.model_server import says

pytestmark = pytest.mark.slow

# As the code was when it named no round.
UNNAMED = """
from reach_agents.loop import actor, answer_form, definition
definition.ChainedRounds = lambda ctx, *_, **__: ctx.call
answer_form.AnswerForm.as_call = lambda *_: None
actor.provenance = lambda _: {}
"""


async def deploy(desk, code):
    await desk.kill("helper", 15)
    desk.write({"helper.py": code})
    await desk.start_agent("helper")


async def waiting_in_its_third_round(desk, order):
    looks = [calls(("orders.get", {"order": each})) for each in (order, order + 1)]
    destroy = calls(("orders.destroy", {"order": order}))
    return await desk.ask("Destroy an order", *looks, destroy, answers("Gone.", "orders.destroy"))


@pytest.fixture(autouse=True)
async def unedited(desk):
    yield
    await deploy(desk, AGENT)


async def test_keeping_the_first_reply_keeps_every_round_that_followed_from_it(desk):
    task = await waiting_in_its_third_round(desk, 70)
    await deploy(desk, AGENT.replace("Help with orders.", "Help kindly with orders."))
    agent = desk.config.agents["helper"]
    _, [foretold] = await check_steps(desk.reach, desk.folder, "helper", agent, 30)

    await desk.reach.decide((await desk.item(task, "approval")).id, "approve")
    conflict = await desk.item(task, "conflict")
    assert (foretold.kind, foretold.likeness) == ("conflict", conflict.detail["likeness"])
    await desk.reach.decide(conflict.id, "resolve")

    assert (await desk.rested(task)).data.get("answer") == "Gone."
    assert ["kindly" in str(prompt) for prompt in desk.prompts] == [False, False, False, True]
    assert desk.lines("writes").count("cancel 70") == 1


async def test_rounds_that_were_stored_without_names_are_not_paid_for_again(desk):
    await deploy(desk, AGENT + UNNAMED)
    task = await waiting_in_its_third_round(desk, 80)
    await deploy(desk, AGENT)
    await desk.reach.decide((await desk.item(task, "approval")).id, "reject")
    await desk.rested(task)
    assert "rejected" in str(desk.prompts[3]["messages"][-1])


async def test_a_stored_step_that_went_on_from_plain_text_does_not_end_there(desk):
    await deploy(desk, AGENT + UNNAMED)
    destroy = calls(("orders.destroy", {"order": 85}))
    task = await desk.ask("Destroy an order", says("I will."), destroy, says("Gone."), answers())
    await deploy(desk, AGENT)
    await desk.reach.decide((await desk.item(task, "approval")).id, "approve")
    assert (await desk.rested(task)).data["calls"][0]["tool"] == "orders.destroy"
    assert desk.lines("writes").count("cancel 85") == 1


async def test_a_replay_does_not_count_a_patch_as_a_read_or_a_difference(desk):
    task = await desk.ask("Look up", calls(("orders.get", {"order": 90})), answers())
    replayed = await replay(desk.reach, task.id, 30)
    assert "reach.patched" in [call.tool for call in task.calls]
    assert "model.m" not in replayed.model_dump_json()
    assert "reach.patched" not in replayed.model_dump_json()
    assert (await desk.reach.task(replayed.replay_id)).data["answer"] == "Done."
