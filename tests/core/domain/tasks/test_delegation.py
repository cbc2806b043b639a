"""`ctx.delegate`."""

import pytest

from reach_agents import ReachError, Task
from reach_coordinator.testing import eventually
from tests.core.domain.tasks.project import events, go, ledger

MORE = """
[workflows.strict]
start = "done"
states = { done = [] }
input_schema = { type = "object", required = ["host"] }

[agents.rival]
run = "clerk:agent"
env = { AGENT = "rival", PREFIX = "rival_" }
may_subscribe = ["shop.poked"]
may_enter = ["order.*"]
may_spawn = ["strict"]
"""
RESERVE = "await ctx.call('reserve', ref)\n"
QUICK, SLOW = {"new": RESERVE + go("done")}, {"new": RESERVE + go("unpaid"), "paid": go("done")}


def delegate(*children):
    calls = "".join(f"ctx.delegate('order', {child!r}), " for child in children)
    return f"got = await asyncio.gather({calls})\n"


REPORT = "ctx.transition('done', {'got': got})"


async def children_of(shop, task):
    return sorted(await shop.reach.tasks(parent_id=task.id), key=lambda child: child.id)


async def test_gathered_children_come_back_final_and_identical_ones_are_two(shop, receiver):
    counted = {"n": 1, "new": "ctx.transition('done', {'n': 2})"}
    task = await shop.order(new=delegate(QUICK, QUICK, counted, {"new": go("failed")}) + REPORT)
    got = task.data["got"]
    assert [child["state"] for child in got] == ["done", "done", "done", "failed"]
    assert got[2]["data"] == counted | {"n": 2}
    stored = await children_of(shop, task)
    returned = sorted(map(Task.model_validate, got), key=lambda child: child.id)
    but = {"updated_at"}  # a handler has heard of its end since
    assert [c.model_dump(exclude=but) for c in returned] == [
        c.model_dump(exclude=but) for c in stored
    ]
    assert [ledger(receiver, child) for child in stored].count(["reserve"]) == 2
    assert events(task) == []


async def test_a_join_leaves_delegated_children_out(shop):
    task = await shop.order(
        new=f"ctx.spawn('order', {SLOW!r}, key='joined')\n" + go("split"),
        split=delegate(QUICK),
        children_finished="ctx.transition('done', event.data)",
    )
    assert task.state == "split"
    await shop.reach.publish("shop.paid", key="joined")
    task = await shop.reaches(task, "done")
    assert [child["key"] for child in task.data["children"]] == ["joined"]


async def test_a_child_inherits_and_the_parent_says_that_it_waits_for_it(shop):
    code = {"new": delegate(SLOW) + REPORT}
    task = await shop.run("order", code, test=True, user={"id": "ann"}, priority="low")
    [child] = await children_of(shop, task)
    assert (child.test, child.user.id, child.priority) == (True, "ann", "low")
    assert child.trace_id == task.id
    assert [(wait.kind, child.id in wait.detail) for wait in task.waiting_for] == [
        ("children", True)
    ]
    assert [step.status for step in task.steps] == ["parked"]
    assert await shop.reach.inbox(task_id=task.id) == []

    await shop.reach.prioritize(task.id, "high")
    await shop.rested(task)
    await shop.reach.cancel(child.id)
    [got] = (await shop.reaches(task, "done")).data["got"]
    assert (got["state"], got["priority"]) == ("cancelled", "high")


@pytest.mark.parametrize("how", ["cancelled", "failed", "open"])
async def test_children_are_called_off_with_the_work_that_wanted_them(shop, receiver, how):
    task = await shop.order(new=RESERVE + delegate(QUICK, SLOW) + REPORT, rival_poked=go(how))
    _, slow = children = await children_of(shop, task)
    await shop.reach.publish("shop.poked", task_id=task.id)
    if how == "open":  # the step goes on, and is superseded when it ends
        await shop.reaches(task, how)
        await shop.reach.publish("shop.paid", task_id=slow.id)
    for each in [task, *children]:
        await eventually(lambda each=each: ledger(receiver, each) == ["reserve", "release"])
    task = await shop.reaches(task, how)
    assert (await shop.rested(slow)).state == ("done" if how == "open" else "cancelled")
    assert task.steps == []
    assert not [item for item in await shop.reach.inbox(task_id=task.id) if item.kind != "alert"]


async def test_a_child_that_is_past_cancelling_does_not_hold_up_the_parents_undo(shop, receiver):
    task = await shop.order(new=RESERVE + delegate({"new": go("sent")}))
    await shop.reach.cancel(task.id)
    await shop.rested(task)
    [child] = await children_of(shop, task)
    assert (ledger(receiver, task), child.state) == (["reserve", "release"], "sent")


async def test_a_child_that_its_handler_gave_up_on_runs_to_its_end(shop):
    code = f"await asyncio.wait([asyncio.create_task(ctx.delegate('order', {SLOW!r})), "
    code += "asyncio.create_task(ctx.sleep(0))], return_when='FIRST_COMPLETED')\n"
    task = await shop.order(new=code + go("done"))
    [child] = await children_of(shop, task)
    assert (task.state, child.state) == ("done", "unpaid")
    with pytest.raises(ReachError, match="still needs its data"):
        await shop.reach.forget(task.id)
    await shop.reach.publish("shop.paid", task_id=child.id)
    task = await shop.rested(task)
    assert ([call.status for call in task.calls], task.waiting_for) == (["done", "done"], [])
    await shop.reach.forget(task.id)
    assert not await shop.sql(
        "SELECT FROM calls WHERE task_id = $1 AND result::text <> ''", task.id
    )


async def test_a_rerun_that_wants_another_child_starts_none_until_a_person_decides(shop, receiver):
    code = f"got = [await ctx.delegate('order', {QUICK!r} | {{'try': ctx.attempt}})]\n"
    task = await shop.order(new=code + "assert ctx.attempt > 1\n" + REPORT)
    [item], [first] = await shop.reach.inbox(task_id=task.id), await children_of(shop, task)
    assert item.kind == "conflict"
    await shop.reach.decide(item.id, "replace")
    assert (await shop.reaches(task, "done")).data["got"][0]["data"]["try"] == 2
    assert ledger(receiver, first) == ["reserve", "release"]


async def test_a_named_delegation_keeps_its_child_whatever_a_rerun_asks(shop):
    code = f"got = [await ctx.delegate('order', {QUICK!r} | {{'try': ctx.attempt}}, name='it')]\n"
    task = await shop.order(new=code + "assert ctx.attempt > 1\n" + REPORT)
    assert [child.data["try"] for child in await children_of(shop, task)] == [1]
    assert task.state == "done"


async def test_a_retry_takes_up_the_same_child_and_the_events_that_were_waited_for(shop, receiver):
    child = {"new": "await ctx.call('refund', ref)\n" + RESERVE + go("done")}
    code = "rang = [await ctx.wait_for('shop.rang', timeout=t) for t in (None, 0, 0)]\n"
    code += delegate(child) + "got = [each and each.data for each in rang] + [got[0].state]\n"
    code += "ctx.transition(data.get('end', 'failed'), {'got': got})"
    await shop.reach.publish("shop.rang", {"n": 1}, key="retried")
    task = await shop.order("retried", new=code)
    await shop.reach.publish("shop.rang", {"n": 2}, key="retried")
    [first] = await children_of(shop, task)
    await shop.reach.retry(task.id, data={"end": "done"})
    assert (await shop.reaches(task, "done")).data["got"] == [{"n": 1}, {"n": 2}, None, "done"]
    assert [each.id for each in await children_of(shop, task)] == [first.id]
    assert ledger(receiver, first) == ["refund", "reserve", "release", "reserve"]
    assert "order.children_finished" not in events(await shop.rested(task))


async def test_a_child_that_is_retried_by_itself_leaves_its_parent_alone(shop):
    task = await shop.order(
        new=delegate({"new": "ctx.transition(data.get('end', 'failed'))"}) + go("open")
    )
    [child] = await children_of(shop, task)
    await shop.reach.retry(child.id, data={"end": "done"})
    await shop.reaches(child, "done")
    task = await shop.rested(task)
    assert (events(task), [wait.kind for wait in task.waiting_for]) == ([], ["event"])


async def test_tasks_that_delegate_to_their_own_kind_are_stopped(shop):
    task = await shop.order(new="await ctx.delegate('order', data)")
    family = await shop.sql("SELECT id FROM tasks WHERE trace_id = $1 ORDER BY id", task.id)
    assert len(family) == 8
    assert [item.kind for item in await shop.reach.inbox(task_id=family[-1]["id"])] == ["runaway"]


async def test_a_loop_of_delegations_is_stopped_and_a_person_can_let_it_go_on(shop):
    code = (
        "await asyncio.gather(*(ctx.delegate('order', {'new': data['child']}) for _ in range(70)))"
    )
    task = await shop.order(new=code + "\n" + go("done"), child=go("done"))
    [item] = await shop.reach.inbox(task_id=task.id)
    assert item.kind == "runaway"
    await shop.reach.decide(item.id, "retry")
    await shop.reaches(task, "done")
    assert len(await shop.reach.tasks(parent_id=task.id, limit=100)) == 70


@pytest.mark.parametrize(
    ("code", "problem"),
    [
        ("await ctx.delegate('chore')", "agents.rival.may_spawn"),
        ("await ctx.delegate('strict', {'hots': 1})", "breaks the schema of 'strict'"),
        ("await ctx.call('reach.call_off', {'id': ctx.task.id})", "only the core"),
        ("await ctx.wait_for('shop.paid')", "agents.rival.may_subscribe"),
        ("await ctx.wait_for('shop.*')", "bad arguments"),
    ],
)
async def test_what_is_refused_says_why(shop, code, problem):
    task = await shop.order(new=go("open"), rival_poked=code)
    await shop.reach.publish("shop.poked", task_id=task.id)
    assert problem in (await shop.rested(task)).waiting_for[0].detail
    assert await children_of(shop, task) == []


async def test_only_a_handler_can_wait(shop):
    with pytest.raises(ReachError, match="only a handler"):
        await shop.reach.call("reach.sleep", {"seconds": 1}, agent="clerk")
