"""Every feature is left halfway, both cores are killed, and each must carry on."""

import asyncio
from datetime import datetime, timedelta
from itertools import pairwise
from types import SimpleNamespace

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.core.domain.tasks.project import DONE, events, go, ledger
from tests.support.receiver import Hit

pytestmark = pytest.mark.slow


def trigger(name, *lines):
    return "\n".join(
        [f"[triggers.{name}]", 'workflow = "chore"', f'data.by = "{name}"', *lines, ""]
    )


WATCH = ('every = "200ms"', 'tool = "find"', 'args.ref = "stock"')
MORE = "".join(
    [
        trigger("ticks", 'cron = "* * * * * *"', 'missed = "all"'),
        *(
            trigger(rule, 'cron = "0 9 * * *"', 'timezone = "Asia/Tokyo"', f'missed = "{rule}"')
            for rule in ("once", "skip", "all")
        ),
        trigger("any_low", *WATCH, 'when = "result.exists(row, row.left < 3)"'),
        trigger(
            "each_low", *WATCH, 'each = "result"', 'key = "item.sku"', 'when = "item.left < 3"'
        ),
        trigger("broken", *WATCH[:2], 'args.ref = "none"', 'when = "result.missing"'),
        '[triggers.news]\nevery = "1s"\nevent = "shop.news"\n',
        '[agents.idler]\nrun = "clerk:agent"\nmay_subscribe = ["shop.idled"]\n',
        'env.AGENT = "idler"\n',
    ]
)


def stock(receiver, **left):
    receiver.hits[:] = [hit for hit in receiver.hits if hit.path != "/stock"] + [
        Hit("/stock", {"ref": "stock", "sku": sku, "left": n}, None, 0, applied=True)
        for sku, n in left.items()
    ]


async def polls(receiver):
    """Until both watchers have looked twice more."""
    seen = len(receiver.seen("/find", ref="stock"))
    await eventually(lambda: len(receiver.seen("/find", ref="stock")) >= seen + 6)


@pytest.fixture(scope="module")
async def before(shop, receiver):
    tasks, reach = SimpleNamespace(), shop.reach
    stock(receiver, mug=1, pot=9)
    await shop.fired("any_low", 1)
    await shop.fired("each_low", 1)
    await shop.fired("ticks", 1)
    await reach.pause("idler")
    await reach.publish("shop.paid", {"sum": 1}, id="early", key="not-yet")
    child = {"new": "await ctx.call('reserve', ref)\n" + go("unpaid"), "paid": DONE}
    family = {"new": f"ctx.spawn('order', {child!r})\n" * 2 + go("split")}
    tasks.parent = await shop.order(**family, children_finished=DONE)
    tasks.cancelled = await shop.order(**family)
    tasks.aliased = await shop.order(new="ctx.alias('T-9')\n" + go("sent"), arrived=DONE)
    tasks.paused = await shop.order(new="ctx.emit('shop.paid')\n" + go("unpaid"))
    await reach.publish("shop.idled", task_id=tasks.paused.id)
    tasks.runaway = await shop.order(new="ctx.emit('shop.ping')", ping="ctx.emit('shop.ping')")
    timed = {"new": "ctx.emit('shop.reminded', after='1s')\n" + go("hurried")}
    tasks.timed = await asyncio.gather(*(shop.order(**timed) for _ in range(40)))
    await reach.cancel(tasks.cancelled.id)

    async def three_days_pass():
        await shop.sql(
            "UPDATE timers SET due_at = due_at - interval '72h',"
            " data = json_build_object('at', to_char("
            "   (due_at - interval '72h') AT TIME ZONE 'UTC', 'YYYY-MM-DD HH24:MI:SS+00:00'))"
            " WHERE task_id IN (SELECT id FROM tasks WHERE key = ANY($1))",
            ["trigger:once", "trigger:skip", "trigger:all"],
        )

    await shop.restart_cores(three_days_pass)
    return tasks


async def test_timers_fire_once(shop, before):
    for task in before.timed:
        task = await shop.reaches(task, "expired")
        assert events(task) == ["shop.reminded"]
        assert [move.to for move in task.history] == ["new", "hurried", "expired"]


async def test_held_events_ids_and_aliases_are_kept(shop, before):
    assert (await shop.reach.publish("shop.paid", id="early", key="not-yet")).status == "duplicate"
    assert (await shop.order("not-yet", new=go("unpaid"), paid=DONE)).data["got"] == {"sum": 1}
    await shop.reach.publish("shop.arrived", key="T-9")
    await shop.reaches(before.aliased, "done")


async def test_a_parent_still_hears_of_its_children(shop, before):
    for child in await shop.reach.tasks(parent_id=before.parent.id):
        await shop.reach.publish("shop.paid", task_id=child.id)
    parent = await shop.reaches(before.parent, "done")
    assert (events(parent), len(parent.data["got"]["children"])) == (["order.children_finished"], 2)


async def test_a_cancel_still_reaches_the_children(shop, before, receiver):
    for child in await shop.reach.tasks(parent_id=before.cancelled.id):
        await shop.reaches(child, "cancelled")
        assert set(ledger(receiver, child)) == {"reserve", "release"}


async def test_a_runaway_stays_stopped(shop, before):
    task = await shop.rested(before.runaway)
    assert (len(events(task)), task.waiting_for[0].kind) == (20, "person")


async def test_a_pause_lasts_until_it_is_lifted(shop, before):
    steps = (await shop.reach.task(before.paused.id)).steps
    assert [(step.agent, step.status) for step in steps] == [("idler", "ready")]
    assert await shop.reach.pause() == ["clerk", "idler"]
    assert await shop.reach.resume("clerk") == ["idler"]
    assert await shop.reach.resume() == []
    assert not (await shop.rested(before.paused)).steps


async def test_a_schedule_fires_once_for_each_time(shop, before):
    ticks = await shop.fired("ticks", len(await shop.started_by("ticks")) + 1)
    times = sorted(datetime.fromisoformat(task.data["scheduled_at"]) for task in ticks)
    assert {later - earlier for earlier, later in pairwise(times)} == {timedelta(seconds=1)}
    assert await shop.sql("SELECT FROM events WHERE type = 'shop.news'")


async def test_missed_firings_follow_their_rule_in_their_time_zone(shop, before):
    every = [task.data["scheduled_at"] for task in await shop.fired("all", 3)]
    [once] = await shop.fired("once", 1)
    assert [moment[10:] for moment in every] == ["T00:00:00+00:00"] * 3
    assert once.data["scheduled_at"] == max(every)
    just_now = once.created_at - datetime.fromisoformat(max(every)) < timedelta(minutes=1)
    assert just_now or not await shop.started_by("skip")


async def test_a_watcher_fires_only_when_its_condition_becomes_true(shop, before, receiver):
    async def firings():
        await polls(receiver)
        each = [task.data["item"]["sku"] for task in await shop.started_by("each_low")]
        return len(await shop.started_by("any_low")), each

    assert await firings() == (1, ["mug"])
    stock(receiver, mug=0, pot=2)
    await shop.fired("each_low", 2)
    assert await firings() == (1, ["mug", "pot"])
    stock(receiver, mug=9, pot=9)
    await polls(receiver)
    stock(receiver, mug=2, pot=9)
    await shop.fired("each_low", 3)
    await shop.fired("any_low", 2)
    assert await firings() == (2, ["mug", "pot", "mug"])


async def test_a_failing_watcher_alerts_once(shop, before):
    [alert] = await eventually(lambda: shop.reach.inbox(kind="alert"))
    assert "trigger:broken is failing" in alert.summary


async def test_an_item_that_cannot_be_judged_neither_stops_the_rest_nor_fires_again(
    shop, before, receiver
):
    stock(receiver, mug=2, pot=9)
    await polls(receiver)
    earlier = len(await shop.started_by("each_low"))
    stock(receiver, mug=None, pot=0)
    await shop.fired("each_low", earlier + 1)
    stock(receiver, mug=2, pot=0)
    await polls(receiver)
    assert len(await shop.started_by("each_low")) == earlier + 1
    summaries = [item.summary for item in await shop.reach.inbox(kind="alert")]
    assert any("each_low is failing: for mug" in each for each in summaries)


async def test_a_watcher_may_not_write(shop, before):
    with pytest.raises(ReachError, match="may only read"):
        await shop.change('tool = "find"', 'tool = "buy"')
