"""Forgetting one task, and pruning what is old."""

import asyncio

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.core.domain.tasks.project import DONE, events, go, ledger

pytestmark = pytest.mark.slow

SECRET = "Zelda-Quux"


async def tables_holding(shop, text):
    tables = await shop.sql("SELECT tablename FROM pg_tables WHERE schemaname = 'reach'")
    query = " UNION ".join(
        f"SELECT '{name}' FROM {name} t WHERE strpos(t::text, $1) > 0" for (name,) in tables
    )
    return {name for (name,) in await shop.sql(query, text)}


async def none_left(shop, rows, *args):
    async def gone():
        return not await shop.sql(f"SELECT FROM {rows}", *args)

    await eventually(gone)


async def test_forget_leaves_a_planted_value_in_no_table(shop):
    await shop.change('hold_early_events = "1h"', 'hold_early_events = "10ms"')
    await shop.reach.publish("shop.lost", {"name": SECRET}, key=SECRET)
    await eventually(lambda: shop.reach.inbox(kind="alert"))
    await shop.change('hold_early_events = "10ms"', 'hold_early_events = "1h"')
    await shop.reach.publish("shop.paid", {"name": SECRET}, id="paid", key=SECRET)
    child = {"new": f"await ctx.call('buy', {{'name': '{SECRET}'}})\n" + go("failed")}
    code = {
        "new": f"""
            await ctx.call('reserve', {{'name': '{SECRET}'}})
            ctx.alias('{SECRET}-alias')
            ctx.spawn('order', {child!r}, key='{SECRET}-child')
            ctx.emit('shop.reminded', {{'name': '{SECRET}'}}, after='1h')
            {go("unpaid")}
        """,
        "paid": f"raise ValueError('{SECRET}')",
    }
    task = await shop.run("order", code, key=SECRET, user={"id": SECRET})
    with pytest.raises(ReachError, match="still needs its data"):
        await shop.reach.forget(task.id)
    await shop.reach.cancel(task.id)
    await shop.rested(task)
    [child] = await shop.reach.tasks(parent_id=task.id)
    with pytest.raises(ReachError, match=f"forget {task.id}"):
        await shop.reach.forget(child.id)
    bystander = await shop.order("bystander", new=go("done"))
    head = (await shop.reach.verify_audit()).head
    assert await tables_holding(shop, SECRET) == {
        "tasks",
        "names",
        "events",
        "calls",
        "inbox",
        "audit",
    }

    for _ in range(2):
        assert await shop.reach.forget(task.id) == [task.id, child.id]
    assert await tables_holding(shop, SECRET) == set()
    assert (await shop.reach.verify_audit(head)).problems == []
    assert (await shop.reach.task(task.id)).state == "cancelled"
    assert (await shop.reach.audit(task_id=task.id))[0].action == "forget"
    assert await shop.reach.task(bystander.id) == bystander
    assert (await shop.reach.publish("shop.paid", id="paid", key=SECRET)).status == "duplicate"


async def test_forget_drops_delayed_events_and_a_fenced_call_leaves_nothing(shop):
    delayed = await shop.order(
        new=f"ctx.emit('shop.reminded', {{'name': '{SECRET}'}}, after='1h')\n" + go("done")
    )
    call_on = f"""
        while True:
            call = ctx.call('find', {{'ref': '{SECRET}'}})
            await asyncio.gather(call, return_exceptions=True)
    """
    fenced = await asyncio.gather(*(shop.reach.submit("order", {"new": call_on}) for _ in range(9)))
    await eventually(lambda: shop.sql("SELECT FROM calls WHERE task_id = $1", fenced[-1].id))
    for task in fenced:
        await shop.reach.cancel(task.id)
    for task in (delayed, *fenced):
        await shop.reach.forget((await shop.rested(task)).id)
    await eventually(lambda: shop.reach.audit(action="denial"))
    assert await tables_holding(shop, SECRET) == set()


async def test_retention_prunes_only_what_is_finished_with(shop, receiver):
    reserve = "await ctx.call('reserve', ref)\n"
    middle = {"new": f"ctx.spawn('order', {{'new': {reserve + go('done')!r}}})\n" + go("done")}
    waiting = await shop.order(
        new=reserve + f"ctx.spawn('order', {middle!r})\n" + go("unpaid"), paid=DONE
    )
    [child] = await shop.reach.tasks(parent_id=waiting.id)
    [grandchild] = await shop.reach.tasks(parent_id=child.id)
    done = await shop.order("done", new=reserve + go("done"))
    await shop.reach.call("reserve", {"ref": "alone"}, agent="clerk", key="alone")
    await asyncio.gather(*(shop.reach.submit("chore", {}) for _ in range(2500)))
    assert not await shop.reach.audit(action="prune")

    await shop.change(add='[retention]\nresults = "10ms"\n')
    await none_left(shop, "calls WHERE result IS NOT NULL AND task_id = $1", done.id)
    await none_left(shop, "calls WHERE result IS NOT NULL AND task_id IS NULL")
    with pytest.raises(ReachError):
        await shop.reach.call("reserve", {"ref": "alone"}, agent="clerk", key="alone")
    assert len(receiver.applied(ref="alone")) == 1
    assert events(await shop.reach.task(done.id), "move") == ["order.new", "order.done"]

    await shop.change(add='events = "10ms"\naudit = "10ms"\n')
    await none_left(shop, "events WHERE task_id = $1", done.id)
    await none_left(shop, "audit WHERE task_id = $1", done.id)
    assert (await shop.reach.task(done.id)).state == "done"
    with pytest.raises(ReachError, match="retention has deleted"):
        await anext(shop.reach.watch(after=0))

    await shop.change(add='tasks = "10ms"\n')
    await shop.restart_cores()
    await none_left(shop, "tasks WHERE workflow = 'chore' OR id = $1", done.id)
    await none_left(shop, "calls WHERE task_id IS NULL")
    assert await tables_holding(shop, done.id) == set()
    assert (await shop.reach.verify_audit()).problems == []
    assert await shop.reach.task(waiting.id) == waiting
    await shop.reach.cancel(waiting.id)
    await eventually(lambda: ledger(receiver, grandchild) == ["reserve", "release"])


async def test_rows_cut_from_the_start_of_the_audit_trail_by_hand_are_noticed(shop):
    await shop.change('audit = "10ms"\n', "")
    # A core that has not yet seen the change could still prune, which would be in order.
    await shop.kill("core")
    await shop.start_core()
    await shop.reach.resume()  # any audited act
    assert (await shop.reach.verify_audit()).ok
    await shop.sql("UPDATE seals SET digests = ''")
    assert (await shop.reach.verify_audit()).problems
