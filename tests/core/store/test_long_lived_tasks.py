"""A task's next turn costs the same whatever its age, and nothing of its past is lost for that."""

import asyncio
import json
from collections import Counter

import aio_pika
import pytest

from reach_agents import ReachError
from reach_bus.topology import Broker
from reach_coordinator.testing import Stack, eventually
from reach_core.admin import retention
from reach_core.db.pool import INDEX_LOOKUPS, open_pool
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Change, Unit
from reach_core.store.storage import Storage, apply
from tests.support.conversations import project, say, stored_bytes, talk, text_of

pytestmark = pytest.mark.slow

MORE = """
[core]
max_events = 30

[agents.scribe]
run = "scribe:agent"
may_subscribe = ["chat.open"]

[agents.listener]
run = "listener:agent"
may_subscribe = ["caller.#"]
may_enter = ["chat.*"]
"""
LISTENER = """
import asyncio
from reach_agents import Agent

agent = Agent("listener")

@agent.on("caller.spoke")
async def listen(event, ctx):
    waits = (ctx.wait_for(["caller.spoke", "caller.left"], timeout=0) for _ in range(3))
    heard = [each.data["n"] for each in [event, *await asyncio.gather(*waits)] if each]
    ctx.append("heard", sorted(heard))

@agent.on("caller.coughed")
async def ignore(event, ctx):
    pass
"""
SCRIBE = """
import json
from reach_agents import Agent

agent = Agent("scribe")

@agent.on("chat.open")
async def hear(event, ctx):
    with open(ctx.task.id, "a") as file:
        print(json.dumps(event.data), file=file)
"""
ROWS_READ = """
SELECT relname, idx_tup_fetch + seq_tup_read FROM pg_stat_xact_user_tables
WHERE relname IN ('steps', 'timers', 'calls')
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    files = project(MORE) | {"scribe.py": SCRIBE, "listener.py": LISTENER}
    async with Stack(services, tmp_path_factory.mktemp("chat"), files) as stack:
        yield stack


async def rows_read(stack, task, **asked):
    """By PostgreSQL, to load the task as for a commit, or for what is asked."""
    pool = await open_pool(stack.database_url, 1, INDEX_LOOKUPS)
    async with pool, pool.acquire() as connection, connection.transaction():
        now = await connection.fetchval("SELECT now()")
        unit = Unit(now, Rules(1, stack.config, {}, Broker(stack.amqp_url)), "core")
        await Storage(connection, unit).load([Change(None, task.id, journal=True, **asked)])
        return dict(await connection.fetch(ROWS_READ))


async def queue_up(stack, task, turns):
    await stack.reach.pause("support")
    await asyncio.gather(*(say(stack, task, turn) for turn in turns))


async def pages(stack, task, limit):
    found = [await stack.reach.task(task.id, limit=limit)]
    while found[0].earlier:
        found.insert(0, await stack.reach.task(task.id, before=found[0].earlier, limit=limit))
    return found


@pytest.fixture(scope="module")
async def old_chat(stack):
    """Its turns outnumber `max_events`. Gives the bytes stored after every twentieth too."""
    task, sizes = await stack.run("chat", {"keeps": "recent"}), []
    for start in range(0, 100, 20):
        await talk(stack, task, range(start, start + 20))
        sizes.append(await stored_bytes(stack, task))
    return task, sizes


async def test_a_late_turn_stores_as_much_as_an_early_one(stack, old_chat):
    task, sizes = old_chat
    assert sizes[4] - sizes[3] == pytest.approx(sizes[1] - sizes[0], rel=0.25)
    data = (await stack.reach.task(task.id, limit=1)).data
    assert (data["turn"], data["messages"]) == (100, [text_of(turn) for turn in range(92, 100)])
    [(row,)] = await stack.sql("SELECT occurrences::text FROM tasks WHERE id = $1", task.id)
    assert len(row) < 1000


async def test_pages_hold_every_event_and_call_once_and_the_newest_come_first(stack, old_chat):
    task, _ = old_chat
    whole, parts = await stack.reach.task(task.id), await pages(stack, task, 37)
    assert whole.earlier is None and len(whole.calls) == 100
    for part in ("events", "calls", "history"):
        assert [row for page in parts for row in getattr(page, part)] == getattr(whole, part)
    assert {len(page.events) + len(page.calls) for page in parts[1:]} == {37}
    for cursor in ("yesterday", "1.2", "9" * 12 + ".0."):
        with pytest.raises(ReachError, match="give the `earlier`"):
            await stack.reach.task(task.id, before=cursor)


async def test_a_commit_reads_few_of_the_writes_steps_and_timers_and_a_cancel_finds_all(stack):
    task = await stack.run("chat", {"keeps": "recent"})
    await say(stack, task, 0, reminders=500)
    await queue_up(stack, task, range(1, 60))
    await stack.reach.resume("support")
    await stack.reach.wait(task.id, timeout=60, settled=True)
    await queue_up(stack, task, range(300))
    try:
        for _statistics in ("unknown", "known"):
            read = await rows_read(stack, task)
            assert read["timers"] and max(read.values()) < 15, read
            await stack.sql("ANALYZE")
        shown = await stack.reach.task(task.id, limit=10)
        assert (len(shown.steps), shown.more_steps, shown.data["turn"]) == (10, 290, 60)
        await stack.reach.cancel(task.id)  # while its agent is paused, nothing is undone
        assert (await rows_read(stack, task))["calls"] < 15
    finally:
        await stack.reach.resume("support")
    await stack.reach.wait(task.id, timeout=60, settled=True)
    ended = await stack.reach.task(task.id)
    undone = [call.args["turn"] for call in ended.calls if call.tool == "unnote"]
    assert (undone, ended.steps) == (list(range(60, 0, -1)), [])
    assert not await stack.sql("SELECT FROM timers WHERE task_id = $1", task.id)


async def test_a_call_reads_only_the_undone_writes_that_had_its_key(stack):
    task = await stack.run("chat", {"keeps": "recent"})
    await talk(stack, task, range(50))
    await stack.sql("UPDATE calls SET undo_state = 'done' WHERE task_id = $1", task.id)
    await stack.sql(
        "UPDATE tasks SET changes = changes::jsonb || '{\"turn\": 6}' WHERE id = $1", task.id
    )
    await talk(stack, task, [6])
    made = await stack.sql(
        "SELECT id, key FROM calls WHERE task_id = $1 AND args ->> 'turn' = '7' ORDER BY id",
        task.id,
    )
    [(id, key), (old_id, old_key)] = made
    assert old_id.startswith(f"{id}/") and key != old_key
    for _statistics in ("unknown", "known"):
        assert (await rows_read(stack, task, call_ids=[id]))["calls"] < 15
        await stack.sql("ANALYZE")


async def test_a_decision_that_needs_all_of_one_kind_of_row_gets_no_others(stack):
    task = await stack.run("chat", {"keeps": "recent"})
    await say(stack, task, 0, reminders=50)
    await talk(stack, task, range(1, 20))
    seen = []

    def decide(unit):
        row = unit.tasks[task.id]
        seen.append((len(row.timers_of("emit")), row.writes_in_hand))

    pool = await open_pool(stack.database_url, 1, INDEX_LOOKUPS)
    async with pool, pool.acquire() as connection, connection.transaction():
        now = await connection.fetchval("SELECT now()")
        unit = Unit(now, Rules(1, stack.config, {}, Broker(stack.amqp_url)), "core")
        await apply(connection, unit, [Change(decide, task.id, journal=True)])
    assert seen == [(50, [])]


async def test_waits_take_events_from_all_over_a_queue_without_loading_it(stack):
    task = await stack.run("chat", {"keeps": "recent"})
    await stack.reach.pause("listener")
    for n in range(40):
        await stack.reach.publish("caller.spoke", {"n": n}, task_id=task.id)
        for _ in range(5 if n in (0, 13, 14) else 0):
            await stack.reach.publish("caller.coughed", {}, task_id=task.id)

    async def halfway():
        return len((await stack.reach.task(task.id, limit=1)).data.get("heard", ())) >= 5

    # If the last were ever loaded, the core would have to wait for this lock.
    pool = await open_pool(stack.database_url, 1, INDEX_LOOKUPS)
    async with pool, pool.acquire() as connection, connection.transaction():
        await connection.execute(
            "SELECT FROM steps WHERE task_id = $1 ORDER BY seq DESC LIMIT 1 FOR UPDATE", task.id
        )
        await stack.reach.resume("listener")
        await eventually(halfway)
    await stack.reach.wait(task.id, timeout=60, settled=True)
    ended = await stack.reach.task(task.id)
    assert ended.data["heard"] == [list(range(n, n + 4)) for n in range(0, 40, 4)]
    assert not ended.steps
    # The next search for what has never come starts near the end of the log.
    [(heard, last)] = await stack.sql(
        "SELECT heard::text, last_seq FROM tasks WHERE id = $1", task.id
    )
    assert last - json.loads(heard)["listener caller.left"] < 10


async def test_a_queue_is_answered_in_order_and_equal_events_keep_their_own_causes(stack):
    task = await stack.run("chat", {"keeps": "all"})
    await queue_up(stack, task, range(40))
    await queue_up(stack, task, [0, 39, 39, 50, 50, 50])
    causes = await stack.sql("SELECT cause FROM steps WHERE task_id = $1", task.id)
    await stack.reach.resume("support")
    assert Counter(cause.split()[1] for (cause,) in causes) == {"1": 41, "2": 3, "3": 2}
    await stack.reach.wait(task.id, timeout=60, settled=True)
    ended = await stack.reach.task(task.id)
    said = [entry.data["text"] for entry in ended.events if entry.type == "customer.said"]
    assert ended.data["messages"] == said and len(said) == 46


@pytest.mark.parametrize("keeps", ["all", "all, by updates"])
async def test_everyone_gets_the_whole_list_of_each_move_though_the_log_holds_it_once(stack, keeps):
    turns = [turn for turn in range(1, 61) if keeps == "all" or not turn % 3]
    added = [{}] + [{"turn": n, "messages": [*map(text_of, range(n))]} for n in turns]
    whole = [{"keeps": keeps} | each for each in added]
    async with await aio_pika.connect(stack.amqp_url) as broker:
        queue, public = await (await broker.channel()).declare_queue(exclusive=True), []

        async def hear(message):
            public.extend(json.loads(message.body))

        await queue.bind("reach.events", "chat.open")
        await queue.consume(hear, no_ack=True)
        await stack.reach.pause("scribe")  # so that it hears of each move long after
        task = await stack.reach.submit("chat", {"keeps": keeps})
        await asyncio.gather(*(say(stack, task, turn) for turn in range(60)))

        async def all_published():
            moves = {each["id"]: each["data"] for each in public if each["subject"] == task.id}
            return len(moves) == len(whole) and list(moves.values())

        assert await eventually(all_published) == whole
    await stack.reach.resume("scribe")
    await stack.reach.wait(task.id, timeout=60, settled=True)
    assert [*map(json.loads, (stack.folder / task.id).read_text().splitlines())] == whole
    entries = [entry for page in await pages(stack, task, 25) for entry in page.events]
    assert [entry.data for entry in entries if entry.kind == "move"] == added
    assert await stored_bytes(stack, task) < 60 * 2500

    await stack.reach.cancel(task.id)
    await stack.reach.wait(task.id, timeout=60, settled=True)
    await stack.reach.forget(task.id)
    assert not any(entry.data for entry in (await stack.reach.task(task.id)).events)
    assert not await stack.sql("SELECT FROM events WHERE task_id = $1 AND rewind > ''", task.id)
    assert not await stack.sql("SELECT FROM occurrences WHERE task_id = $1", task.id)


async def test_retention_leaves_no_move_that_cannot_be_rebuilt(stack):
    task = await stack.run("chat", {"keeps": "all"})
    await talk(stack, task, range(8))
    await stack.reach.cancel(task.id)
    await stack.reach.wait(task.id, timeout=60, settled=True)
    before = await stack.reach.task(task.id)
    await stack.sql(retention.SQL["delete_events"], [before.history[5].position])
    after = await stack.reach.task(task.id)
    assert after.history == before.history[6:]
    assert after.events == before.events[-len(after.events) :]
