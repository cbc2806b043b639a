"""Outside events, time, children, cancellation and runaways."""

import asyncio
import random
from collections import Counter

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.core.domain.tasks.project import DONE, events, go, ledger

RESERVE = "await ctx.call('reserve', ref)\n"
BUY = "await ctx.call('buy', ref)\n"


def split(*children):
    return "".join(f"ctx.spawn('order', {child!r})\n" for child in children) + go("split")


async def test_a_task_says_which_event_it_awaits_and_one_id_counts_once(shop):
    task = await shop.order("once", new=go("unpaid"), paid=DONE)
    assert [(wait.kind, wait.detail) for wait in task.waiting_for] == [("event", "shop.paid")]
    sent = await asyncio.gather(
        *(shop.reach.publish("shop.paid", {"sum": 5}, id="pay-1", key="once") for _ in range(20))
    )
    assert Counter(each.status for each in sent) == {"delivered": 1, "duplicate": 19}
    task = await shop.rested(task)
    assert (task.data["got"], events(task)) == ({"sum": 5}, ["shop.paid"])


async def test_an_id_counts_once_for_its_sender_and_type_or_for_an_exact_copy(shop):
    task = await shop.order(new=go("open"))
    bank = shop.reach.acting_as(await shop.reach.create_token("bank", "operator"))

    async def send(sender, type, amount):
        return (await sender.publish(type, {"sum": amount}, id="7", task_id=task.id)).status

    assert await send(shop.reach, "shop.billed", 1) == "delivered"
    assert await send(shop.reach, "shop.billed", 2) == "duplicate"
    assert await send(shop.reach, "shop.refunded", 1) == "delivered"
    assert await send(bank, "shop.billed", 1) == "duplicate"
    assert await send(bank, "shop.billed", 3) == "delivered"
    assert await send(bank, "shop.billed", 4) == "duplicate"
    assert events(await shop.rested(task)) == ["shop.billed", "shop.refunded", "shop.billed"]
    # An id is no name for its task.
    assert not await shop.reach.tasks(key="7")
    assert (await shop.reach.publish("shop.billed", key="7")).status == "held"


async def test_an_id_that_was_stored_with_no_sender_still_counts_once(shop):
    task = await shop.order(new=go("open"))
    await shop.sql("INSERT INTO names VALUES ('old-7', '#event', false, $1)", task.id)
    sent = await shop.reach.publish("shop.billed", id="old-7", task_id=task.id)
    assert (sent.status, sent.task_id) == ("duplicate", task.id)


async def test_an_event_that_races_its_task_arrives_once(shop):
    async def race(number):
        key, code = f"race-{number}", {"new": go("unpaid"), "paid": DONE}

        async def pay():
            await asyncio.sleep(number / 500)
            await shop.reach.publish("shop.paid", {"n": number}, key=key)

        async def submit():
            await asyncio.sleep(random.Random(number).random() / 10)
            return await shop.reach.submit("order", code, key=key)

        task = await shop.rested((await asyncio.gather(pay(), submit()))[1])
        assert (task.data["got"], events(task)) == ({"n": number}, ["shop.paid"])

    await asyncio.gather(*map(race, range(50)))


async def test_events_sent_to_an_alias_wait_for_it_and_keep_their_order(shop):
    for name in ("scanned", "arrived"):
        assert (await shop.reach.publish(f"shop.{name}", key="TRACK-1")).status == "held"
    task = await shop.order(new="ctx.alias('TRACK-1')\n" + go("sent"), arrived=DONE)
    assert (task.state, events(task)) == ("done", ["shop.scanned", "shop.arrived"])
    assert [each.id for each in await shop.reach.tasks(key="TRACK-1")] == [task.id]
    rival = await shop.order(new="ctx.alias('TRACK-1')\n" + go("sent"))
    assert "already names" in rival.waiting_for[0].detail


async def test_an_event_with_no_task_reaches_subscribers(shop):
    published = await shop.reach.publish("shop.opened", id="open-1")
    assert (published.status, published.task_id) == ("delivered", None)
    assert (await shop.reach.publish("shop.opened", id="open-1")).status == "duplicate"
    query = (
        "SELECT FROM events e JOIN events handled USING (task_id)"
        " WHERE e.type = 'shop.opened' AND handled.type = 'handled'"
    )
    assert len(await eventually(lambda: shop.sql(query))) == 1


@pytest.mark.parametrize(
    ("event", "address", "code"),
    [
        ("order.done", {}, "denied"),
        ("order.children_finished", {}, "denied"),
        ("shop.paid", {"task_id": "nobody"}, "not_found"),
        ("shop.paid", {"key": "k", "workflow": "ordre"}, "not_found"),
        ("shop.paid", {"key": "twin"}, "ambiguous"),
    ],
)
async def test_a_misdirected_event_is_refused(shop, event, address, code):
    for workflow in ("order", "chore"):
        await shop.reach.submit(workflow, {"new": go("done")}, key="twin")
    with pytest.raises(ReachError) as refusal:
        await shop.reach.publish(event, **address)
    assert refusal.value.code == code


async def test_a_state_times_out_unless_it_is_left(shop):
    late, prompt = [await shop.order(new=go("hurried"), paid=DONE) for _ in range(2)]
    await shop.reach.publish("shop.paid", task_id=prompt.id)
    late = await shop.reaches(late, "expired")
    assert (late.history[-1].at - late.history[-2].at).total_seconds() > 0.9
    assert (await shop.rested(prompt)).state == "done"
    assert not await shop.sql("SELECT FROM timers WHERE task_id = $1", prompt.id)


async def test_a_parent_gets_one_event_for_each_round_of_children(shop):
    children = [{"new": f"ctx.transition('done', {{'n': {n}}})"} for n in range(30)]
    again = f"""
        if len(found := event.data['children']) > 1:
            ctx.spawn('order', {{'new': "ctx.transition('failed')", 'seen': len(found)}})
        else:
            {DONE}
    """
    task = await shop.order(new=split(*children), children_finished=again)
    first, second = (e.data["children"] for e in task.events if e.kind == "event")
    assert sorted(child["data"]["n"] for child in first) == list(range(30))
    assert [(child["state"], child["data"]["seen"]) for child in second] == [("failed", 30)]
    assert (task.state, len(await shop.reach.tasks(parent_id=task.id))) == ("done", 31)


async def test_children_inherit_and_a_key_spawns_once(shop):
    spawn = f"ctx.spawn('order', {{'new': {RESERVE + go('done')!r}}}, key=ctx.task.id)\n"
    code = {"new": spawn * 2 + go("split"), "children_finished": DONE}
    real = await shop.run("order", code, priority="high", user={"id": "ann"})
    test = await shop.rested(await shop.reach.inject("order.new", code))
    [child], [test_child] = [await shop.reach.tasks(parent_id=each.id) for each in (real, test)]
    assert (child.priority, child.user.id, child.trace_id) == ("high", "ann", real.id)
    assert [call.source for call in (await shop.rested(test_child)).calls] == ["simulated"]


async def test_another_parents_key_stops_the_step_and_says_what_to_do(shop):
    child = {"new": go("done")}
    code = {"new": f"ctx.spawn('order', {child!r}, key='leeds')\n" + go("split")}
    first, second = await shop.run("order", code), await shop.run("order", code)
    assert second.state == "new" and "put the parent's id in it" in second.waiting_for[0].detail
    assert [each.parent_id for each in await shop.reach.tasks(key="leeds")] == [first.id]


async def test_a_spawn_is_stored_only_with_its_step(shop):
    task = await shop.order(new="ctx.spawn('order')\n" + go("expired"))
    assert "no move" in task.waiting_for[0].detail
    assert not await shop.reach.tasks(parent_id=task.id)


async def test_a_cancel_that_races_writes_leaves_nothing_reserved_or_bought(shop, receiver):
    leaf = {"new": RESERVE + BUY + go("open")}
    finisher = {"new": RESERVE + go("done"), "done": BUY}
    starter = {"new": "await ctx.start('reserve', ref, event='shop.held')\n" + go("open")}
    branch = {"new": RESERVE + split(leaf)}
    code = {"new": RESERVE + BUY + split(leaf, finisher, starter | {"held": BUY}, branch)}

    async def race(seed):
        await asyncio.sleep(seed / 40)
        task = await shop.reach.submit("order", code)
        # Scaled to this machine's speed, so that the cancels land all along the way.
        dice = random.Random(seed)
        await asyncio.sleep(dice.random() * whole_run * dice.choice((0.5, 1, 4)))
        await shop.reach.cancel(task.id)
        return await shop.rested(task)

    receiver.delay, began = 0.02, asyncio.get_running_loop().time()
    await shop.reach.cancel((await shop.run("order", code)).id)
    whole_run = asyncio.get_running_loop().time() - began
    roots = await asyncio.gather(*map(race, range(100)))
    receiver.delay = 0
    family = await shop.sql("SELECT * FROM tasks WHERE trace_id = ANY($1)", [t.id for t in roots])
    writes = Counter()
    for task in family:
        done = Counter(hit.path for hit in receiver.applied(ref=task["id"]))
        undone = (done["/reserve"], done["/buy"]) == (done["/release"], done["/refund"])
        assert undone, (await shop.reach.task(task["id"])).model_dump_json()
        assert (task["final"], task["waits"]) == (True, "[]")
        writes[task["trace_id"]] += done["/reserve"] + done["/buy"]
    assert len(set(writes.values())) >= 4, "the cancels did not race anything"


async def test_a_cancel_can_be_too_late_for_a_task_or_its_child(shop, receiver):
    parent = await shop.order(new=split({"new": BUY + go("sent")}))
    [child] = await shop.reach.tasks(parent_id=parent.id)
    with pytest.raises(ReachError, match="too late"):
        await shop.reach.cancel(child.id)
    await shop.reach.cancel(parent.id)
    await shop.rested(parent)
    [alert] = await shop.reach.inbox(task_id=child.id)
    assert (alert.kind, ledger(receiver, child)) == ("alert", ["buy"])


async def test_a_cancelled_task_acts_only_on_its_cancellation(shop, receiver):
    task = await shop.order(
        new="ctx.emit('shop.reminded', after='1h')\n" + go("unpaid"),
        cancelled="await ctx.call('refund', ref)",
        paid=BUY,
    )
    await shop.reach.cancel(task.id)
    await shop.reach.publish("shop.paid", {"sum": 7}, task_id=task.id)
    task = await shop.rested(task)
    [alert] = await shop.reach.inbox(task_id=task.id)
    assert (ledger(receiver, task), task.waiting_for) == (["refund"], [])
    assert alert.detail["data"] == {"sum": 7}


async def test_a_step_from_before_a_failure_spawns_nothing(shop):
    task = await shop.order(
        new="ctx.emit('shop.checked')\n" + go("failed"), checked="ctx.spawn('order')"
    )
    assert (task.state, await shop.reach.tasks(parent_id=task.id)) == ("failed", [])


async def test_endless_answers_are_stopped_and_a_person_may_let_them_go_on(shop):
    task = await shop.order(
        new="ctx.emit('shop.ping')", ping="ctx.emit('shop.pong')", pong="ctx.emit('shop.ping')"
    )
    [item] = await shop.reach.inbox(task_id=task.id)
    assert (item.kind, len(events(task))) == ("runaway", 20)
    await shop.reach.decide(item.id, "retry")
    assert len(events(await shop.rested(task))) == 40


async def test_events_that_multiply_are_stopped(shop):
    double = "ctx.emit('shop.ping')\n" * 2
    task = await shop.order(new=double, ping=double)
    assert "max_events" in task.waiting_for[0].detail
    assert len(events(task)) == 60


async def test_outside_events_and_their_answers_are_no_runaway(shop):
    task = await shop.order(
        new=go("open"), nudged="ctx.emit('shop.ping')", ping="ctx.emit('shop.pong')"
    )
    await asyncio.gather(*(shop.reach.publish("shop.nudged", task_id=task.id) for _ in range(70)))
    assert events(await shop.rested(task)).count("shop.pong") == 70
    assert not await shop.reach.inbox(task_id=task.id)


async def test_a_slow_loop_is_stopped_though_outside_events_keep_coming(shop):
    again = "ctx.emit('shop.ping', after=0.001)\n" * 2
    task = await shop.order(new=again + go("open"), ping=again)

    async def nudged_and_stopped():
        await shop.reach.publish("shop.nudged", task_id=task.id)
        return await shop.reach.inbox(task_id=task.id)

    [item] = await eventually(nudged_and_stopped, every=0.5)
    assert "max_events" in item.summary


async def test_tasks_that_spawn_their_own_kind_are_stopped(shop):
    task = await shop.order(new="ctx.spawn('order', data)\n" + go("split"))
    query = "SELECT kind FROM inbox JOIN tasks t ON t.id = task_id WHERE trace_id = $1"
    assert [row["kind"] for row in await shop.sql(query, task.id)] == ["runaway"]


async def test_an_event_that_no_task_claims_goes_to_the_inbox(shop):
    await shop.change('hold_early_events = "1h"', 'hold_early_events = "100ms"')
    await shop.reach.publish("shop.paid", {"sum": 9}, key="nobody")

    async def alerts():
        return [item for item in await shop.reach.inbox(kind="alert") if "nobody" in item.summary]

    [alert] = await eventually(alerts)
    assert alert.detail["data"] == {"sum": 9}
    await shop.change('hold_early_events = "100ms"', 'hold_early_events = "1h"')
