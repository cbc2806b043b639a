"""Undoing writes, and reruns that decide differently."""

import asyncio

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.support.scripted import http_tool, script

SECOND = """
[agents.second]
run = "second:agent"
may_subscribe = ["poke.*"]
may_enter = ["job.failed"]
may_call = ["reserve"]
"""
FILES = {
    "second.py": """
        from reach_agents import Agent
        agent = Agent("second")
        agent.on("poke.fail")(lambda event, ctx: ctx.transition("failed"))
        agent.on("poke.key")(lambda event, ctx: ctx.call("reserve", event.data, key="seat"))
    """
}


def config(url):
    undo = (
        'undo = { tool = "release", args = { ref = "args.ref", of = "result.id", n = "args.n" } }'
    )
    tools = {"reserve": undo + "\nidempotent = true", "release": "idempotent = true", "mail": ""}
    tools |= {
        "find": 'effect = "read"',
        "reserve.gated": undo + "\napproval = true",
        "reserve.checked": undo.replace("result.id", "0")
        + '\ntimeout = "0.5s"\nverify = { tool = "find", args = { ref = "args.ref" }, after = 0 }',
        "reserve.found": undo.replace("result.id", "result.n")
        + '\ntimeout = "0.5s"\nverify = { tool = "find", args = { ref = "args.ref" }, after = 0, '
        + 'result = "result[0]" }',
        "reserve.odd": undo.replace("result.id", "result.absent"),
    }
    return (
        'may_call = ["reserve*", "mail"]\n'
        + SECOND
        + "".join(http_tool(name, url, policy) for name, policy in tools.items())
    )


RESERVE_THREE = """
    for n in range(3):
        await ctx.call("reserve", ref | {"n": n})
    await ctx.call("mail", ref | {"n": 9})
    return "fail"
"""
UNDONE_IN_REVERSE = ["reserve 0", "reserve 1", "reserve 2", "mail 9"] + [
    f"release {n}" for n in (2, 1, 0)
]


def ledger(receiver, task):
    return [f"{hit.path[1:]} {hit.args['n']}" for hit in receiver.applied(ref=task.id)]


async def test_a_failed_tasks_writes_are_undone_in_reverse(stack, receiver):
    task = await stack.play(RESERVE_THREE)
    assert ledger(receiver, task) == UNDONE_IN_REVERSE
    assert [call.undone for call in task.calls[:4]] == [True, True, True, False]


async def test_a_failed_undo_waits_in_the_inbox_and_holds_back_the_rest(stack, receiver):
    receiver.faults["/release"].append(422)
    task = await stack.play(RESERVE_THREE)
    [item] = await stack.items(task)
    assert (item.kind, ledger(receiver, task)) == ("undo_failed", UNDONE_IN_REVERSE[:4])
    await stack.reach.decide(item.id, "retry")
    await stack.result(task)
    assert ledger(receiver, task) == UNDONE_IN_REVERSE


async def test_an_undo_whose_arguments_failed_is_not_sent_without_them(stack, receiver):
    task = await stack.play('await ctx.call("reserve.odd", ref | {"n": 1})\nreturn "fail"')
    [item] = await stack.items(task)
    with pytest.raises(ReachError, match="undo the write by hand"):
        await stack.reach.decide(item.id, "retry")
    await stack.reach.decide(item.id, "resolve")
    assert not [hit for hit in receiver.seen("/release") if not hit.args]


async def test_a_write_that_a_lookup_found_is_undone_by_what_it_found(stack, receiver):
    receiver.faults["/reserve.found"].append("drop")
    task = await stack.play('await ctx.call("reserve.found", ref | {"n": 7})\nreturn "fail"')
    await stack.result(task)
    assert [hit.args["of"] for hit in receiver.seen("/release", ref=task.id)] == [7]


async def test_a_cancel_that_races_a_write_undoes_it_and_refuses_the_next(stack, receiver):
    receiver.faults["/reserve"].append(answer := asyncio.Event())
    task = await stack.begin(RESERVE_THREE)
    await eventually(lambda: receiver.seen(ref=task.id))
    await stack.reach.cancel(task.id)
    answer.set()
    await stack.result(task)
    assert ledger(receiver, task) == ["reserve 0", "release 0"]


async def test_a_cancelled_tasks_doubtful_write_is_verified_and_then_undone(stack, receiver):
    receiver.faults["/reserve"].append(asyncio.Event())
    task = await stack.begin('await ctx.call("reserve.checked", ref | {"n": 1})')
    await eventually(lambda: receiver.seen(ref=task.id))
    await stack.reach.cancel(task.id)
    await stack.result(task)
    assert ledger(receiver, task) == ["reserve 1", "release 1"]


async def test_a_failure_calls_off_unsent_writes_that_would_only_need_undoing(stack, receiver):
    task = await stack.play('await outcome(ctx.call("reserve.gated", ref | {"n": 1}))')
    await stack.reach.publish("poke.fail", task_id=task.id)
    await stack.result(task)
    assert (await stack.reach.inbox(task_id=task.id), ledger(receiver, task)) == ([], [])


async def test_a_keyed_write_is_not_made_again_until_its_undo_is_done(stack, receiver):
    receiver.faults["/release"].append(422)
    task = await stack.play('await ctx.call("reserve", ref | {"n": 1}, key="seat"); return "fail"')
    await stack.reach.publish("poke.key", {"ref": task.id, "n": 2}, task_id=task.id)
    await stack.result(task)
    assert ledger(receiver, task) == ["reserve 1"]
    await stack.reach.decide((await stack.items(task))[0].id, "retry")
    await stack.result(task)
    assert ledger(receiver, task) == ["reserve 1", "release 1", "reserve 2"]


async def test_a_held_write_is_dropped_with_the_run_that_wanted_it(stack, receiver):
    task = await stack.play("""
        if ctx.attempt == 2:
            asyncio.ensure_future(ctx.call("mail", ref | {"n": 2}))
            await asyncio.sleep(0.1)
            raise RuntimeError
        await ctx.call("mail", ref | {"n": 1})
        assert ctx.attempt > 1
    """)
    assert (task.state, ledger(receiver, task)) == ("done", ["mail 1"])


async def test_a_test_tasks_undo_is_simulated_too(stack, receiver):
    stack.write(
        {
            "reach.toml": (stack.folder / "reach.toml")
            .read_text()
            .replace("idempotent = true", "idempotent = true\nsimulate = { id = 0 }")
        }
    )
    await stack.apply()
    task = await stack.reach.inject("job.new", script(RESERVE_THREE))
    await stack.result(task)
    calls = (await stack.reach.task(task.id)).calls
    assert [call.source for call in calls] == ["simulated"] * 7
    assert receiver.seen(ref=task.id) == []


DIFFERENTLY = """
    first = await outcome(ctx.call("{tool}", ref | {{"n": min(ctx.attempt, 2)}}))
    assert ctx.attempt > 1
    await ctx.call("mail", ref | {{"n": 9}})
    return first
"""


async def test_a_different_write_replaces_the_first_only_when_a_person_says_so(stack, receiver):
    task = await stack.play(DIFFERENTLY.format(tool="reserve"))
    [item] = await stack.items(task)
    assert ledger(receiver, task) == ["reserve 1"]
    await stack.reach.decide(item.id, "replace")
    await stack.result(task)
    assert ledger(receiver, task) == ["reserve 1", "release 1", "reserve 2", "mail 9"]


@pytest.mark.parametrize(
    ("decision", "sent"),
    [("approve", ["mail 1", "mail 2", "mail 9"]), ("resolve", ["mail 1", "mail 9"])],
)
async def test_with_no_undo_it_waits_for_a_person(stack, receiver, decision, sent):
    task = await stack.play(DIFFERENTLY.format(tool="mail"))
    [item] = await stack.items(task)
    assert (item.kind, item.detail["earlier"][0]["args"]["n"]) == ("conflict", 1)
    assert ledger(receiver, task) == ["mail 1"]
    await stack.reach.decide(item.id, decision, {})
    assert (await stack.reach.wait(task.id)).state == "done"
    assert ledger(receiver, task) == sent


async def test_the_same_writes_in_another_order_are_no_conflict(stack, receiver):
    task = await stack.play("""
        numbers = [1] if ctx.attempt == 1 else [2, 1]
        await asyncio.gather(*(ctx.call("mail", ref | {"n": n}) for n in numbers))
        assert ctx.attempt > 1
    """)
    assert (task.state, ledger(receiver, task)) == ("done", ["mail 1", "mail 2"])


async def test_a_keyed_write_happens_once_whatever_its_arguments(stack, receiver):
    task = await stack.play("""
        result = await ctx.call("mail", ref | {"n": ctx.attempt}, key="welcome")
        assert ctx.attempt > 1
        return result.data["n"]
    """)
    assert (task.data["result"], ledger(receiver, task)) == (1, ["mail 1"])


async def test_an_undone_write_that_is_wanted_again_goes_under_a_new_key(stack, receiver):
    task = await stack.play("""
        for n in [1] if ctx.attempt == 1 else [2, 1]:
            await ctx.call("reserve", ref | {"n": n})
        assert ctx.attempt > 1
    """)
    await stack.reach.decide((await stack.items(task))[0].id, "replace")
    await stack.result(task)
    assert ledger(receiver, task) == ["reserve 1", "release 1", "reserve 2", "reserve 1"]
    assert len({hit.key for hit in receiver.seen("/reserve", ref=task.id)}) == 3


async def test_undoing_survives_the_death_of_every_core(stack, receiver):
    receiver.faults["/release"].extend([None, asyncio.Event()])
    task = await stack.begin(RESERVE_THREE)
    await eventually(lambda: len(receiver.seen("/release", ref=task.id)) == 2)
    await stack.kill("core")
    await stack.start_core()
    await stack.result(task)
    releases = receiver.seen("/release", ref=task.id)
    assert [hit.args["n"] for hit in releases] == [2, 1, 1, 0]
    assert releases[1].key == releases[2].key


async def test_a_superseded_steps_writes_are_undone(stack, receiver):
    rival = """
[agents.rival]
run = "rival:agent"
may_subscribe = ["job.new"]
may_enter = ["job.done"]
"""
    code = """
        from reach_agents import Agent
        agent = Agent("rival")
        agent.on("job.new")(lambda event, ctx: ctx.transition("done"))
    """
    stack.write({"reach.toml": (stack.folder / "reach.toml").read_text() + rival, "rival.py": code})
    await stack.apply()
    receiver.faults["/reserve"].append(answer := asyncio.Event())
    task = await stack.begin('await ctx.call("reserve", ref | {"n": 1})')
    await stack.start_agent("rival")
    await stack.reach.wait(task.id)
    answer.set()
    await stack.result(task)
    assert ledger(receiver, task) == ["reserve 1", "release 1"]
