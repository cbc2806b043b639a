"""Forgetting what outlives a task: its audit rows, its names and its user's calls."""

import json

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.core.domain.tasks.project import go
from tests.core.domain.tasks.test_retention import none_left, tables_holding
from tests.support.operations import reach

pytestmark = pytest.mark.slow

MORE = """
[agents.teller]
may_call = ["buy"]

[agents.opener]
run = "opener:agent"
may_subscribe = ["mail.came"]
may_spawn = ["order"]
replicas = 0
"""
OPENER = """
from reach_agents import Agent

agent = Agent("opener")

@agent.on("mail.came")
async def open_order(event, ctx):
    ctx.spawn("order", event.data["order"], key=event.data["key"])
"""


def buys(name, then=""):
    return {"new": f"await ctx.call('buy', {{'name': {name!r}}})\n{then}\n{go('done')}"}


def family(name):
    """Only the grandchild makes a call, so the audit trail says nothing of the other two."""
    child = {"new": f"ctx.spawn('order', {buys(name)!r})\n" + go("done")}
    return {"new": f"ctx.spawn('order', {child!r})\n" + go("done")}


async def prune(shop, what, rows):
    await shop.change(add=(retention := f'[retention]\n{what} = "10ms"\n'))
    await none_left(shop, rows)
    await shop.change(retention, "")
    await shop.restart_cores()  # or one that has not seen the change could prune on


async def test_a_pruned_replay_is_erased_with_its_original(shop):
    task = await shop.run("order", buys("Di-Replayed"))
    replay = await shop.reach.replay(task.id)
    await prune(shop, "tasks", "tasks")
    assert {*await shop.reach.forget(task.id)} == {task.id, replay.replay_id}
    assert await tables_holding(shop, "Di-Replayed") == set()


async def test_a_pruned_family_is_erased_from_the_audit_trail(shop):
    first, early = [await shop.run("order", family(name)) for name in ("Ada-Pruned", "Bo-Early")]
    await shop.run("order", family("Cy-Pruned"), user={"id": "cy@example.com"})
    [bos] = await shop.sql("SELECT task_id FROM audit WHERE strpos(detail::text, 'Bo-Early') > 0")
    await prune(shop, "tasks", "tasks")
    head = (await shop.reach.verify_audit()).head
    assert await tables_holding(shop, "Ada-Pruned") == {"audit"}

    assert len(await shop.reach.forget(first.id)) == 3
    assert await tables_holding(shop, "Ada-Pruned") == set()
    assert await tables_holding(shop, "Cy-Pruned") == {"audit"}
    assert len((await shop.reach.forget_user("cy@example.com")).tasks) == 3
    assert await tables_holding(shop, "Cy-Pruned") == await tables_holding(shop, "cy@") == set()

    # As version 0.1 left it, with nothing but audit rows.
    await shop.sql("DELETE FROM pruned_tasks")
    assert await shop.reach.forget(bos["task_id"]) == [bos["task_id"]]
    assert await tables_holding(shop, "Bo-Early") == set()
    with pytest.raises(ReachError, match="no task has the id"):
        await shop.reach.forget(early.id)
    assert (await shop.reach.verify_audit(head)).problems == []


async def test_a_forgotten_key_or_alias_starts_nothing(shop, receiver):
    data = buys("Di-Keyed", "ctx.alias('di-alias')")
    task = await shop.run("order", data, key="di@example.com")
    await shop.reach.publish("shop.noted", {"name": "Di-Keyed"}, task_id=task.id)
    await shop.rested(task)
    hashes = "SELECT origin, occurrences::text, c.key FROM tasks t JOIN calls c ON task_id = t.id"
    [before] = await shop.sql(hashes + " WHERE t.id = $1", task.id)
    for _ in range(2):
        await shop.reach.forget(task.id)
        for key in ("di@example.com", "di-alias"):
            again = await shop.reach.submit("order", data, key=key)
            assert (again.id, again.outcome, again.data) == (task.id, "duplicate", {})
            late = await shop.reach.publish("shop.noted", {"name": "Di-Keyed"}, key=key)
            assert late.status == "duplicate"
    assert len(receiver.seen(name="Di-Keyed")) == 1
    for value in ("di@example.com", "di-alias", "Di-Keyed", *before):
        assert await tables_holding(shop, value) == set()
    assert (await shop.reach.submit("chore", {}, key="di-alias")).outcome == "created"


async def test_a_forgotten_key_is_not_spawned_again(shop, receiver):
    shop.write({"opener.py": OPENER})
    await shop.start_agent("opener")

    async def mail_comes():
        await shop.reach.publish("mail.came", {"order": buys("Ed-Spawned"), "key": "ed"})
        await none_left(shop, "steps")

    await mail_comes()
    [task] = await shop.reach.tasks(key="ed")
    await shop.reach.forget(task.id)
    await mail_comes()
    assert len(receiver.seen(name="Ed-Spawned")) == 1


async def test_a_user_is_forgotten_with_their_calls_outside_any_task(shop, receiver):
    flo, other = {"id": 'flo"é@example.com'}, {"id": "gus", "friend": 'flo"é@example.com'}

    def buy(name, user):
        args = {"name": name, "odd": "\0", "user": flo["id"] if user is other else None}
        return shop.reach.call("buy", args, agent="teller", key=name, user=user)

    await buy("Flo-Old", flo)
    await shop.reach.verify_audit()
    await prune(shop, "audit", "audit WHERE action = 'call'")
    await buy("Flo-New", flo)
    with pytest.raises(ReachError, match="may not call"):
        await shop.reach.call("reserve", {"name": "Flo-Denied"}, agent="teller", user=flo)
    await buy("Gus-Stays", other)
    done = await shop.run("order", buys("Flo-Task"), user=flo)
    kept = await shop.run("order", buys("Gus-Task"), user=other)
    waiting = await shop.run("order", {"new": go("unpaid")}, user=flo)
    with pytest.raises(ReachError, match=f"{waiting.id} still needs"):
        await shop.reach.forget_user(flo["id"])
    assert await shop.reach.task(done.id) == done
    await shop.reach.cancel(waiting.id)
    await shop.rested(waiting)

    receiver.faults["/buy"].append("drop")
    with pytest.raises(ReachError):
        await buy("Flo-Doubt", flo)
    [item] = await eventually(lambda: shop.reach.inbox(kind="unknown_outcome"))
    with pytest.raises(ReachError, match="a call to buy"):
        await shop.reach.forget_user(flo["id"])
    await shop.reach.decide(item.id, "resolve", note="Flo-Note")
    head = (await shop.reach.verify_audit()).head

    ran = await reach("tasks", "forget", "--user", flo["id"], "--json", env=shop.env)
    assert json.loads(ran.out) == {"forgotten": [done.id, waiting.id], "calls": 3}
    assert await tables_holding(shop, "Flo-") == set()
    assert await tables_holding(shop, "may or may not") == set()
    assert await tables_holding(shop, "Gus-Stays") == {"calls", "audit"}
    assert await shop.reach.task(kept.id) == kept
    assert (await shop.reach.verify_audit(head)).problems == []
    with pytest.raises(ReachError):
        await buy("Flo-New", flo)
    assert len(receiver.seen(name="Flo-New")) == 1

    # Blanking another row in the same way is not covered by that erasure.
    await shop.sql(
        "UPDATE audit SET detail = NULL, erased = sha256(convert_to(detail::text, 'UTF8')), "
        "erased_by = (SELECT max(erased_by) FROM audit) WHERE strpos(detail::text, 'Gus-Stays') > 0"
    )
    assert len((await shop.reach.verify_audit()).problems) == 1
