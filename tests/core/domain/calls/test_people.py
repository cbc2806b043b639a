"""Approvals, questions, and calls that are not waited for."""

import asyncio
import signal

import pytest

from reach_agents import ReachError, ToolError
from reach_coordinator.testing import eventually
from tests.support.scripted import http_tool

LISTENER = """
from reach_agents import Agent

agent = Agent("listener")

@agent.on("inbox.opened")
async def tell(event, ctx):
    print(event.data["task_id"], event.data["kind"], file=open("opened", "a"), flush=True)
"""
MOVER = """
[agents.mover]
run = "mover:agent"
may_subscribe = ["nudge"]
may_enter = ["job.done"]
"""
MOVER_CODE = """
from reach_agents import Agent

agent = Agent("mover")

@agent.on("nudge")
async def move(event, ctx):
    ctx.transition("done")
"""
FILES = {"listener.py": LISTENER, "mover.py": MOVER_CODE}


def config(url):
    tools = {
        "refund": 'approval = "args.amount > 100"',
        "hurry": 'approval = true\napproval_expires = "0.3s"',
        "render": "",
    }
    return (
        'may_call = ["*"]\n'
        + "".join(http_tool(name, url, policy) for name, policy in tools.items())
        + MOVER
        + '[agents.listener]\nrun = "listener:agent"\nmay_subscribe = ["inbox.opened"]'
    )


async def test_only_calls_that_meet_the_condition_or_break_it_need_approval(stack):
    async def refund(args):
        return await stack.reach.call("refund", args, agent="worker", key=str(args))

    assert (await refund({"amount": 100})).source == "live"
    for args in ({"amount": 101}, {"amount": "5"}, {}):
        with pytest.raises(ToolError, match="waits for a person"):
            await refund(args)
    await stack.reach.decide((await stack.reach.inbox())[0].id, "approve")
    assert (await refund({"amount": 101})).data["amount"] == 101


async def test_an_approved_call_runs_once_through_more_events_and_a_restart(stack, receiver):
    task = await stack.play('await ctx.call("refund", ref | {"amount": 500}); return ctx.attempt')
    [item] = await stack.items(task)
    assert (item.kind, item.detail["args"]["amount"]) == ("approval", 500)
    assert (task.waiting_for[0].item_id, receiver.seen(ref=task.id)) == (item.id, [])

    await stack.kill("worker", signal.SIGTERM)
    decisions = await asyncio.gather(
        *(stack.reach.decide(item.id, "approve", note="fine") for _ in range(5)),
        return_exceptions=True,
    )
    [decided] = [each for each in decisions if not isinstance(each, ReachError)]
    assert (decided.decision, decided.decided_by[:9]) == ("approve", "operator:")
    for _ in range(3):
        await stack.reach.inject("note.more", task_id=task.id, live=True)
    await stack.start_agent("worker")
    assert (await stack.result(task), len(receiver.seen(ref=task.id))) == (1, 1)
    await eventually(lambda: f"{task.id} approval" in stack.lines("opened"))


async def test_each_decision_reaches_its_own_call(stack, receiver):
    task = await stack.begin("""
        calls = [outcome(ctx.call("refund", ref | {"amount": n})) for n in (200, 300)]
        first, second = await asyncio.gather(*calls)
        return [first["amount"], second]
    """)
    items = {item.detail["args"]["amount"]: item.id for item in await stack.items(task, 2)}
    await stack.reach.decide(items[300], "reject")
    await stack.reach.decide(items[200], "approve")
    assert await stack.result(task) == [200, "rejected"]
    assert [hit.args["amount"] for hit in receiver.seen(ref=task.id)] == [200]


async def test_an_approval_does_not_carry_over_to_other_arguments(stack, receiver):
    task = await stack.play("""
        await ctx.call("refund", ref | {"amount": 900 if os.path.exists(ctx.task.id) else 200})
    """)
    [item] = await stack.items(task)
    (stack.folder / task.id).touch()
    await stack.reach.decide(item.id, "approve")
    await stack.result(task)
    assert [item.kind for item in await stack.items(task)] == ["conflict"]
    assert [hit.args["amount"] for hit in receiver.seen(ref=task.id)] == [200]


async def test_an_approval_expires(stack, receiver):
    task = await stack.begin('return await outcome(ctx.call("hurry", ref))')

    async def ended():
        return await stack.result(task)

    assert await eventually(ended) == "expired"
    [item] = await stack.reach.inbox(task_id=task.id, closed=True)
    with pytest.raises(ReachError, match="lapsed"):
        await stack.reach.decide(item.id, "approve")
    assert receiver.seen(ref=task.id) == []


async def test_cancelling_withdraws_an_approval(stack):
    task = await stack.play('await ctx.call("refund", ref | {"amount": 500})')
    await stack.reach.cancel(task.id)
    assert await stack.reach.inbox(task_id=task.id) == []


@pytest.mark.parametrize(("wanted_in", "kept"), [(["new"], False), (["new", "done"], True)])
async def test_after_a_move_an_approval_stays_only_if_its_handler_still_asks(
    stack, wanted_in, kept
):
    task = await stack.play(f"""
        if ctx.task.state in {wanted_in}:
            await ctx.call("refund", ref | {{"amount": 500}})
        return "stay"
    """)
    items = await stack.items(task)
    await stack.reach.publish("nudge", task_id=task.id)
    assert (await stack.reach.wait(task.id, timeout=60, settled=True)).state == "done"
    assert await stack.reach.inbox(task_id=task.id) == (items if kept else [])


async def test_answers_are_checked_and_remembered_through_reruns(stack):
    task = await stack.play("""
        count = await ctx.ask("How many?", int, context={"candidates": [1, 2]})
        colour = await ctx.ask("Which colour?", {"enum": ["red", "blue"]})
        assert ctx.attempt > 1
        return [count, colour]
    """)
    [item] = await stack.items(task)
    assert (item.summary, item.detail["context"]) == ("How many?", {"candidates": [1, 2]})
    with pytest.raises(ReachError, match='not of type "integer"'):
        await stack.reach.decide(item.id, "resolve", "two")
    await stack.reach.decide(item.id, "resolve", 2)
    await stack.reach.decide((await stack.items(task))[0].id, "resolve", "red")
    assert await stack.result(task) == [2, "red"]


async def test_a_started_call_outlives_its_step_and_ends_in_an_event(stack, receiver):
    receiver.faults["/render"].append(answer := asyncio.Event())
    task = await stack.begin('await ctx.start("render", ref, event="note.last"); return "stay"')

    async def step_has_ended():
        return not (await stack.reach.task(task.id)).steps

    await eventually(step_has_ended)
    assert await stack.reach.inbox(task_id=task.id) == []
    answer.set()
    result = await stack.result(task)
    assert (result["tool"], result["data"]["ref"], result["error"]) == ("render", task.id, None)
