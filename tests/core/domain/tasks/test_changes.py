"""Changing the config under work in flight, backfills, and the commands for all of it."""

import asyncio
import json
import os
import sys
from subprocess import PIPE

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import eventually
from tests.core.domain.tasks.project import DONE, events, go, ledger

pytestmark = pytest.mark.slow

SPARE = """
[workflows.spare]
start = "old"
states = { old = ["end"], kept = ["end"], end = [] }
waits = { old = "shop.never", kept = "shop.never" }
"""


def agent(name, *lines):
    head = f'[agents.{name}]\nrun = "clerk:agent"\nenv = {{ AGENT = "{name}", PREFIX = "{name}_" }}'
    return "\n".join([head, 'may_call = ["reserve"]', *lines, ""])


async def reach(shop, *words, fails=False):
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-m",
        "reach_coordinator.cli",
        *words,
        cwd=shop.folder,
        env=os.environ | {"REACH_AMQP_URL": shop.amqp_url},
        stdout=PIPE,
        stderr=PIPE,
    )
    out, err = (text.decode() for text in await process.communicate())
    assert bool(process.returncode) == fails, err
    assert "Traceback" not in err
    return [json.loads(line) for line in out.splitlines()] if "--json" in words else out + err


async def test_an_occupied_state_goes_only_once_its_tasks_have_a_place(shop):
    await shop.change(add=SPARE)
    task = await shop.run("spare")
    renamed = SPARE.replace("old", "fresh")
    with pytest.raises(ReachError, match=r"--move spare\.old=STATE"):
        await shop.change(SPARE, renamed)
    with pytest.raises(ReachError, match="no state 'kep'"):
        await shop.change(SPARE, renamed, moves={"spare.old": "kep"})
    assert "FROM=TO" in await reach(shop, "apply", "--move", "kept", fails=True)
    assert "move 1 task" in await reach(shop, "apply", "--dry-run", "--move", "spare.old=kept")
    assert "old" in (await shop.reach.config()).workflows["spare"].states
    assert not await shop.sql("SELECT FROM timers WHERE task_id = $1", task.id)
    await shop.change(SPARE, renamed, moves={"spare.old": "kept"})
    await shop.reaches(task, "kept")
    await shop.change(renamed, "", moves={"spare.kept": "cancelled"})
    await shop.reaches(task, "cancelled")


async def test_no_task_slips_into_a_state_as_it_is_removed(shop):
    await shop.change(add=SPARE)
    renamed, tasks = SPARE.replace("old", "fresh"), []
    changing = asyncio.create_task(shop.change(SPARE, renamed, moves={"spare.old": "fresh"}))

    async def keep_submitting():
        while not changing.done():
            tasks.append(await shop.reach.submit("spare", {}))

    await asyncio.gather(changing, *(keep_submitting() for _ in range(10)))
    await asyncio.gather(*(shop.reaches(task, "fresh") for task in tasks))


async def test_a_changed_timeout_holds_for_tasks_that_already_wait(shop):
    task = await shop.order(new=go("open"))
    limit = 'timeouts.open = { after = "1h", to = "done" }\ntoo_late_to'
    await shop.change("too_late_to", limit)
    await eventually(lambda: shop.sql("SELECT FROM timers WHERE kind = 'timeout'"))
    await shop.change(limit, limit.replace("1h", "10ms"))
    await shop.reaches(task, "done")
    await shop.change(limit.replace("1h", "10ms"), "too_late_to")


async def test_moves_and_backfills_outlast_a_restart(shop, receiver):
    reserve, takes = "await ctx.call('reserve', ref)\n", 'may_subscribe = ["shop.packed"]'
    past = await shop.order(
        new="".join(f"ctx.emit('shop.noted', {{'n': {n}}})\n" for n in range(3)) + go("open"),
        dry_noted=reserve + "ctx.emit('shop.echoed')",
        wet_noted="await ctx.call('reserve', ref | event.data)",
        now_noted=reserve,
    )
    leaving = agent("old", takes) + agent("unwanted", takes)
    await shop.change(add=leaving)
    owed = await shop.reach.submit(
        "order", {"new": "ctx.emit('shop.packed')\n" + go("open"), "now_packed": reserve}
    )
    await eventually(lambda: shop.sql("SELECT FROM steps WHERE agent = 'old'"))
    notes = 'may_subscribe = ["shop.noted", "shop.packed"]'
    coming = (
        agent("now", notes)
        + agent("dry", notes, 'may_emit = ["shop.echoed"]', 'since = "1h"')
        + agent("wet", notes, "since = 2020-01-01T00:00:00Z", "backfill_writes = true")
    )
    with pytest.raises(ReachError, match="--move old=AGENT"):
        await shop.change(leaving, coming)
    await shop.change(leaving, coming, moves={"old": "now", "unwanted": "drop"})
    await shop.restart_cores()
    await asyncio.gather(*map(shop.start_agent, ("now", "dry", "wet")))

    async def backfilled():
        return not await shop.sql("SELECT FROM backfills")

    await eventually(backfilled)
    past, owed = await shop.rested(past), await shop.rested(owed)
    assert ledger(receiver, owed) == ["reserve"]
    assert [hit.args["n"] for hit in receiver.applied(ref=past.id)] == [0, 1, 2]
    assert [call.source for call in past.calls if call.agent == "dry"] == ["simulated"] * 3
    assert events(past) == ["shop.noted"] * 3
    await shop.reach.cancel(past.id)
    await shop.rested(past)
    assert ledger(receiver, past) == ["reserve"] * 3 + ["release"] * 3


async def test_the_commands(shop):
    child = {"new": go("done")}
    task = await shop.order("cli", new=f"ctx.spawn('order', {child})\n" + go("unpaid"), paid=DONE)
    assert await reach(shop, "pause", "clerk", "--json") == [{"paused": ["clerk"]}]
    pay = ("publish", "shop.paid", "--data", '{"sum": 3}', "--id", "p-1", "--key", "cli")
    sent, status, children, old = await asyncio.gather(
        reach(shop, *pay, "--json"),
        reach(shop, "status"),
        reach(shop, "tasks", "list", "--parent", task.id, "--newer-than", "1h", "--json"),
        reach(shop, "tasks", "list", "--older-than", "1h", "--json"),
    )
    assert sent == [{"id": "p-1", "task_id": task.id, "status": "delivered"}]
    assert ("clerk (paused)" in status, len(children), old) == (True, 1, [])
    assert "No agent is paused" in await reach(shop, "resume")
    assert (await shop.rested(task)).data["got"] == {"sum": 3}
    forgotten = await reach(shop, "tasks", "forget", task.id, "--json")
    assert forgotten == [{"forgotten": [task.id, children[0]["id"]]}]
