"""Handing over, alerts, and carrying on after a kill or an approval."""

import asyncio

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.support.loop_project import answers, calls, results
from tests.support.model_server import refuses

pytestmark = pytest.mark.slow


def look(order, **options):
    return calls(("orders.get", {"order": order}), **options)


async def test_two_failed_corrections_hand_over_with_the_trace(desk):
    task = await desk.ask(
        "Cancel order 10, then look up the other",
        calls(("orders.cancel", {"order": 10}), text="The first is cancelled."),
        *map(look, (9001, 9002, 9003)),
    )
    item = await desk.item(task, "question")

    context = item.detail["context"]
    assert (context["reason"], context["writes"]) == ("errors", ["orders.cancel"])
    assert context["partial"] == "The first is cancelled."
    assert ["error" in each for each in context["trace"]] == [False, True, True, True]

    await desk.reach.decide(item.id, "resolve", "There is no other order.")
    task = await desk.rested(task)
    assert (task.data["answer"], task.data["handed_over"]) == ("There is no other order.", "errors")
    assert task.data["helper_memory"]["recent"][0]["answer"] == "There is no other order."
    assert len(desk.prompts) == 4
    assert desk.lines("writes").count("cancel 10") == 1


async def test_a_second_correction_may_still_succeed(desk):
    task = await desk.ask("Look up an order", look(9001), look(9002), look(11), answers())

    assert task.data["answer"] == "Done."


async def test_the_third_near_identical_call_hands_over_unsent(desk):
    wordings = ("blue mug gift", "Blue mug, gift!", "the gift blue mug")
    task = await desk.ask("Find orders", *(calls(("orders.find", {"words": w})) for w in wordings))

    assert (await desk.item(task, "question")).detail["context"]["reason"] == "repeats"
    assert [call.tool for call in task.calls].count("orders.find") == 2


async def test_the_step_cap_hands_over_and_a_rejection_leaves_no_answer(desk):
    task = await desk.ask("Look up every order", *map(look, range(20, 30)))
    item = await desk.item(task, "question")

    assert item.detail["context"]["reason"] == "max_rounds"
    assert len(desk.prompts) == 5
    await desk.reach.decide(item.id, "reject")
    task = await desk.rested(task)
    assert (task.state, task.data["answer"], len(task.data["calls"])) == ("answered", None, 4)


async def test_the_model_can_escalate_and_the_person_must_give_its_output(desk):
    escalate = calls(("reach.escalate", {"reason": "a legal threat", "partial": "order 12"}))
    task = await desk.ask("I will sue", escalate, typed=True)
    item = await desk.item(task, "question")

    assert "a legal threat" in item.summary
    assert item.detail["context"]["partial"] == "order 12"
    with pytest.raises(ReachError):
        await desk.reach.decide(item.id, "resolve", "sorry")
    await desk.reach.decide(item.id, "resolve", {"order": 12, "refund": True})
    assert (await desk.rested(task)).data["answer"] == {"order": 12, "refund": True}


async def test_a_model_that_is_refused_hands_over(desk):
    task = await desk.ask("Hello", refuses(402, "no credit"))

    assert (await desk.item(task, "question")).detail["context"]["reason"] == "model_failed"


async def test_an_outage_of_the_model_costs_an_attempt_and_repeats_no_write(desk):
    down = [refuses(503, "overloaded")] * 3
    cancel = calls(("orders.cancel", {"order": 18}))
    task = await desk.ask("Cancel order 18", cancel, *down, answers("Gone.", "orders.cancel"))

    assert (task.data["answer"], len(desk.prompts)) == ("Gone.", 5)
    assert desk.lines("writes").count("cancel 18") == 1


async def test_a_run_of_poor_choices_raises_one_alert_even_across_turns(desk):
    task = await desk.ask("Look up an order", look(9001), look(9002), answers("Not found."))
    assert await desk.reach.inbox(task_id=task.id) == []

    desk.server.script("m", calls(("orders.nonsense", {})), look(9003), answers("Nor that."))
    task = await desk.say(task, "Try again")

    alert = await desk.item(task, "alert")
    assert (alert.agent, task.data["answer"]) == ("helper", "Nor that.")
    assert alert.detail["choices"] == [{"step": 1, "tool": "orders__nonsense", "score": 0}]


async def test_a_good_choice_ends_a_run_of_poor_ones(desk):
    script = (look(9001), look(9002), look(13), look(9003), answers())
    task = await desk.ask("Look up an order", *script)

    assert await desk.reach.inbox(task_id=task.id) == []


async def test_an_approval_halfway_asks_the_model_nothing_twice(desk):
    gated = calls(("orders.destroy", {"order": 14}), ("orders.get", {"order": 15}))
    task = await desk.ask(
        "Look up and destroy order 14", look(14), gated, answers("Gone.", "orders.destroy")
    )
    item = await desk.item(task, "approval")
    await desk.kill("helper")
    await desk.start_agent("helper")
    await desk.reach.decide(item.id, "approve")

    assert (await desk.rested(task)).data["answer"] == "Gone."
    assert len(desk.prompts) == 3
    assert desk.lines("writes").count("cancel 14") == 1


async def test_a_rejected_write_goes_back_to_the_model(desk):
    task = await desk.ask("Destroy order 16", calls(("orders.destroy", {"order": 16})), answers())
    await desk.reach.decide((await desk.item(task, "approval")).id, "reject")

    assert (await desk.rested(task)).data["calls"] == []
    assert "error" in results(desk.prompts[1])[0]


async def test_a_kill_halfway_replays_though_reads_would_now_differ(desk):
    killed = asyncio.Event()

    async def after_the_kill(_):
        await killed.wait()
        return answers("Cancelled.", "orders.cancel")

    cancel = calls(("orders.cancel", {"order": 17}))
    desk.server.script("m", look(17), cancel, after_the_kill)
    task = await desk.reach.submit("chat", {"text": "Look up and cancel order 17"})
    await eventually(lambda: len(desk.prompts) == 3)
    await desk.kill("helper")
    killed.set()
    await desk.start_agent("helper")
    task = await desk.rested(task)

    assert task.data["answer"] == "Cancelled."
    assert len(desk.prompts) == 3
    assert desk.lines("writes").count("cancel 17") == 1
