"""`ctx.wait_for` and `ctx.sleep`, and all three waits across kills, scenarios and replays."""

import asyncio

import pytest

from reach_agents import ReachError
from reach_agents.rehearsal.scenario import Scenario
from reach_contracts.requests.operating import GetOutlook
from reach_coordinator.testing import Stack, eventually
from tests.core.domain.tasks.project import events, go
from tests.docs.pages import ROOT, blocks_of

MORE = """
[workflows.case]
start = "new"
states = { new = ["closed"], closed = [] }

[agents.watcher]
run = "clerk:agent"
env = { AGENT = "watcher", PREFIX = "watcher_" }
may_subscribe = ["order.*", "shop.#"]
may_enter = ["order.*"]
"""
# It has no handler for what it waits for, and one slot.
PLAIN = """
from reach_agents import Agent

agent = Agent("plain")

@agent.on("case.new")
def handle(event, ctx):
    code = "await ctx.sleep(data['nap']); ctx.transition('done')"
    child = ctx.delegate("order", {"new": code} | event.data)
    ctx.sleep(event.data["nap"])
    cleared = ctx.wait_for("case.close", timeout="1h")
    ctx.transition("closed", {"child": child.state, "cleared": cleared and cleared.data})

@agent.on("case.loose")
def loose(event, ctx):
    ctx.delegate("order", {"new": "ctx.transition('done')"})
    ctx.sleep(0)
    ctx.wait_for("case.close")
"""
PLAIN_CONFIG = """
[agents.plain]
run = "plain:agent"
concurrency = 1
may_subscribe = ["case.*"]
may_enter = ["case.*"]
may_spawn = ["order"]
"""
REPORT = "\nctx.transition('done', {'got': got})"


@pytest.fixture(scope="module")
async def shop(shop):
    shop.write({"plain.py": PLAIN})
    await shop.change(add=PLAIN_CONFIG)
    await shop.start_agent("plain")
    return shop


async def send(shop, task, type, *numbers):
    return [await shop.reach.publish(type, {"n": n}, task_id=task.id) for n in numbers]


def waits(task):
    return [(wait.kind, wait.detail.partition(" at ")[0]) for wait in task.waiting_for]


async def test_a_waiting_task_is_at_rest_and_says_for_what(shop):
    task = await shop.order(new="got = await ctx.wait_for('shop.rang', timeout='1h')" + REPORT)
    assert waits(task) == [("event", "shop.rang"), ("timer", "clerk stops waiting")]
    assert await shop.reach.inbox(task_id=task.id) == []
    await send(shop, task, "shop.other", 0)
    [sent] = await send(shop, task, "shop.rang", 1)
    got = (await shop.reaches(task, "done")).data["got"]
    assert (got["id"], got["type"], got["data"]) == (sent.id, "shop.rang", {"n": 1})


async def test_each_event_ends_one_wait_in_order_whenever_it_came(shop):
    take = "[(await ctx.wait_for('shop.rang')).data['n'] for _ in range({})]"
    for n in (1, 2):
        await shop.reach.publish("shop.rang", {"n": n}, key="in-order")
    both = "await asyncio.gather(ctx.wait_for('shop.rang'), ctx.wait_for('shop.rang'))"
    task = await shop.order(
        "in-order",
        new=f"ctx.transition('open', {{'first': {take.format(1)}}})",
        open=f"got = {take.format(3)} + [each.data['n'] for each in {both}]" + REPORT,
        watcher_new=f"ctx.update({{'other': {take.format(6)}}})",
    )
    await send(shop, task, "shop.rang", 3)
    await shop.rested(task)
    await send(shop, task, "shop.rang", 4, 5, 6, 7)
    data = (await shop.reaches(task, "done")).data
    assert (data["first"], data["got"], data["other"]) == ([1], [2, 3, 4, 5, 6], [1, 2, 3, 4, 5, 6])


async def test_a_loop_of_waits_keeps_up_with_a_flood_that_queues_behind_its_step(shop):
    code = "got = [(await ctx.wait_for('shop.rang')).data['n'] for _ in range(45)]"
    task = await shop.order(new=code + REPORT)
    await asyncio.gather(*(send(shop, task, "shop.rang", n) for n in range(45)))
    task = await shop.reaches(task, "done")
    assert task.data["got"] == [e.data["n"] for e in task.events if e.type == "shop.rang"]


async def test_a_handler_that_waits_for_its_own_type_is_not_started_again_for_those(shop):
    code = "more = event.data['n'] and await ctx.wait_for('shop.said')\n"
    code += "ctx.emit('shop.heard', {'pair': [event.data['n'], more and more.data['n']]})"
    task = await shop.order(new=go("open"), said=code)
    await send(shop, task, "shop.said", 0, 1, 2, 3, 4)
    heard = [e.data["pair"] for e in (await shop.rested(task)).events if e.type == "shop.heard"]
    assert heard == [[0, 0], [1, 2], [3, 4]]


@pytest.mark.parametrize("added", ["small", "large" * 1000], ids=["small", "large"])
async def test_a_wait_can_be_for_one_of_several_types_or_for_a_state(shop, added):
    code = "e = await ctx.wait_for(['order.failed', 'order.done'])\n"
    code += "ctx.update({'saw': [e.type, e.data['kept'], e.data['added']]})"
    paid = f"ctx.transition('done', {{'added': {added!r}}})"
    late = code.replace("saw", "saw_late")
    task = await shop.order(kept=1, new=go("unpaid"), paid=paid, watcher_new=code, asked=late)
    await send(shop, task, "shop.paid", 1)
    await shop.rested(task)
    await send(shop, task, "shop.asked", 1)
    data = (await shop.rested(task)).data
    assert data["saw"] == data["saw_late"] == ["order.done", 1, added]


async def test_an_event_that_a_later_state_awaits_is_given_to_a_handler_that_waits_now(shop):
    await shop.reach.publish("shop.arrived", {"n": 1}, key="held")
    code = "got = [(await ctx.wait_for('shop.arrived')).data['n'] for _ in range(2)]"
    task = await shop.order("held", new=code + REPORT)
    assert [each.status for each in await send(shop, task, "shop.arrived", 2)] == ["delivered"]
    assert (await shop.reaches(task, "done")).data["got"] == [1, 2]


async def test_an_event_that_races_the_timeout_goes_to_that_wait_or_the_next(shop):
    code = "got = [await ctx.wait_for('shop.rang', timeout=0.3)]\n"
    code += "got += [await ctx.wait_for('shop.rang', timeout=0 if got[0] else None)]"

    async def race(number):
        task = await shop.reach.submit("order", {"new": code + REPORT})
        await asyncio.sleep(number / 20)
        await send(shop, task, "shop.rang", number)
        got = (await shop.reaches(task, "done")).data["got"]
        assert [each["data"] for each in got if each] == [{"n": number}]

    await asyncio.gather(*map(race, range(16)))


async def test_a_rerun_with_another_timeout_keeps_its_event_and_does_not_sleep_again(shop):
    code = "await ctx.sleep(0.05 if ctx.attempt == 1 else '1h', name='nap')\n"
    code += "got = await ctx.wait_for('shop.rang', timeout=3600 * ctx.attempt)\n"
    task = await shop.reach.submit("order", {"new": code + "assert ctx.attempt > 1" + REPORT})
    await send(shop, task, "shop.rang", 1)
    task = await shop.reaches(task, "done")
    assert (task.data["got"]["data"], len(task.calls)) == ({"n": 1}, 2)
    nap = task.calls[0]
    assert (nap.finished_at - nap.created_at).total_seconds() >= 0.05


@pytest.mark.parametrize("wait", ["sleep('1h')", "wait_for('shop.rang')"])
@pytest.mark.parametrize("end", ["cancelled", "failed", "done"])
async def test_a_wait_ends_with_its_task(shop, wait, end):
    code = f"if ctx.outdated: return\nawait ctx.{wait}\nctx.emit('shop.woke')"
    task = await shop.order(new=code, watcher_poked=go(end))
    await send(shop, task, "shop.poked", 1)
    task = await shop.reaches(task, end)
    assert (task.steps, task.waiting_for, events(task)) == ([], [], ["shop.poked"])
    assert [call.error.code for call in task.calls] == ["withdrawn"]


async def test_a_wait_whose_grant_is_taken_away_fails_and_a_retry_finds_its_event(shop):
    task = await shop.reach.submit("case", {"nap": 0})
    await eventually(lambda: is_waiting(shop, task, "case.close"))
    granted, narrowed = '["case.*"]\nmay_enter', '["case.new", "case.loose"]\nmay_enter'
    await shop.change(granted, narrowed)
    await send(shop, task, "case.close", 7)
    [item] = await eventually(lambda: shop.reach.inbox(task_id=task.id), within=60)
    assert "may not subscribe" in item.summary
    with pytest.raises(ReachError, match="reach inbox retry"):
        await shop.reach.retry(task.id)
    await shop.change(narrowed, granted)
    await shop.reach.decide(item.id, "retry")
    assert (await shop.reaches(task, "closed")).data["cleared"] == {"n": 7}


async def is_waiting(shop, task, event_type):
    return ("event", event_type) in waits(await shop.reach.task(task.id))


async def test_a_resume_does_not_claim_to_set_off_a_step_that_still_waits(shop):
    endless, timed = [
        await shop.order(new=f"await ctx.wait_for('shop.rang', timeout={timeout})")
        for timeout in (None, 3600)
    ]
    await shop.reach.pause()
    try:
        groups = (await shop.reach.send(GetOutlook(limit=1000))).groups
    finally:
        await shop.reach.resume()
    due = {
        held.task_id: held.due_at for each in groups if each.kind == "steps" for held in each.first
    }
    assert endless.id not in due and due[timed.id] > timed.updated_at


async def test_a_pause_of_everything_holds_the_clock_but_not_events(shop):
    code = {"new": "got = await ctx.wait_for('shop.rang', timeout='1h')" + REPORT}
    late, missed = await shop.order(**code), await shop.order(**code)
    await shop.reach.pause()
    ids = [late.id, missed.id]
    await shop.sql("UPDATE open_calls SET due_at = now() WHERE task_id = ANY($1)", ids)
    await send(shop, missed, "shop.other", 1)
    await send(shop, late, "shop.rang", 1)
    assert [call.status for call in (await shop.reach.task(missed.id)).calls] == ["event"]
    await shop.reach.resume()
    assert (await shop.reaches(late, "done")).data["got"]["data"] == {"n": 1}
    assert (await shop.reaches(missed, "done")).data["got"] is None


@pytest.mark.parametrize("cleared", [None, {"by": "ann"}])
async def test_a_scenario_skips_the_time_and_a_replay_does_the_same(shop, cleared):
    last = {"inject": "case.close", "data": cleared} if cleared else {"advance": "2m"}
    steps = [
        {"inject": "case.new", "data": {"nap": "1d"}},
        {"advance": "2d59m", "expect": {"state": "new"}},
        last | {"expect": {"state": "closed", "data": {"child": "done", "cleared": cleared}}},
    ]
    await shop.scenario(Scenario.model_validate({"steps": steps}))

    task = await shop.reach.submit("case", {"nap": 0.01})

    async def waits_for_the_event():
        return ("event", "case.close") in waits(await shop.reach.task(task.id))

    await eventually(waits_for_the_event)
    if cleared:
        await shop.reach.publish("case.close", cleared, task_id=task.id)
    await shop.rested(task)
    replay = await shop.reach.replay(task.id)
    assert (replay.differences, replay.notes) == ([], [])


async def test_a_scenario_reaches_a_delegated_child_by_its_workflow_and_stubs_no_wait(shop):
    child = {"new": "await ctx.wait_for('shop.rang'); ctx.transition('failed')", "nap": 0}
    steps = [
        {"inject": "case.new", "data": child},
        {"inject": "shop.rang", "child": "order"},
        {"advance": "1h", "expect": {"data": {"child": "failed"}}},
    ]
    await shop.scenario(Scenario.model_validate({"steps": steps}))
    stubs = [{"tool": "reach.delegate", "result": {}}]
    with pytest.raises(ReachError, match="takes no stub"):
        await shop.scenario(Scenario.model_validate({"steps": steps, "stubs": stubs}))


async def test_an_event_with_no_task_can_delegate_and_sleep_but_gets_no_more_events(shop):
    sent = await shop.reach.inject("case.loose", {}, live=True)
    [item] = await eventually(lambda: shop.reach.inbox(task_id=sent.id))
    assert "belongs to no task" in item.summary
    calls = (await shop.reach.task(sent.id)).calls
    assert [(c.tool, c.status) for c in calls] == [
        ("reach.delegate", "done"),
        ("reach.sleep", "done"),
    ]


@pytest.mark.slow
async def test_sync_waits_hold_no_slot_and_outlive_every_process(shop):
    tasks = await asyncio.gather(*(shop.run("case", {"nap": "1d"}, test=True) for _ in range(4)))
    await asyncio.gather(shop.kill("plain"), shop.kill("clerk"), shop.restart_cores())
    for task in tasks:
        await shop.reach.inject("case.close", {"n": 1}, task_id=task.id)
        [child] = await shop.reach.tasks(parent_id=task.id)
        await shop.reach.elapse(child.id, 86400)
    await asyncio.gather(shop.start_agent("plain"), shop.start_agent("clerk"))
    for task in tasks:

        async def sleeps(task=task):
            return waits(await shop.reach.task(task.id)) == [("timer", "plain wakes")]

        await eventually(sleeps)
        await shop.reach.elapse(task.id, 86400)
        assert (await shop.reaches(task, "closed")).data["cleared"] == {"n": 1}
        assert len(await shop.reach.tasks(parent_id=task.id)) == 1


async def test_the_manuals_example_passes_its_scenario(services, tmp_path):
    blocks = list(blocks_of(ROOT / "docs/how-to/processes.md"))
    code, config, scenario = (each.text for each in blocks[:3])
    async with Stack(services, tmp_path, {"responder.py": code, "reach.toml": config}) as stack:
        await stack.scenario(Scenario.parse(scenario))
