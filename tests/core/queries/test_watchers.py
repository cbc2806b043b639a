"""The log, as watchers, waiters and plain AMQP consumers see it."""

import asyncio
import json
from datetime import UTC, datetime

import aio_pika
import pytest

from benchmarks import relay
from reach_agents import ReachError
from reach_coordinator.testing import Stack, eventually

pytestmark = pytest.mark.slow

NOTIFIER = """
from reach_agents import Agent

agent = Agent("notifier")

@agent.on("relay.done")
async def notify(event, ctx):
    print(event.task_id, file=open("notified", "a"), flush=True)
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    folder = tmp_path_factory.mktemp("watching")
    async with Stack(services, folder, relay.project(concurrency=4), cores=2) as stack:
        yield stack


async def take(stream, count):
    async with asyncio.timeout(60):
        return [await anext(stream) for _ in range(count)]


async def test_a_watcher_can_resume_anywhere_with_no_gap_or_repeat(stack):
    position = await stack.reach.position()
    work = asyncio.create_task(relay.throughput(stack.reach, 300, 50))
    seen = []
    for count in (1, 399, 800):
        seen += await take(stack.reach.watch(after=position), count)
        position = seen[-1].position
    await work
    paths = {}
    for move in seen:
        paths.setdefault(move.task_id, []).append(move.to)
    assert list(paths.values()) == [["new", "parsed", "packed", "done"]] * 300


async def test_a_watch_can_be_narrowed_to_a_task_a_state_or_a_time(stack):
    first = await stack.run("relay")
    since = datetime.now(UTC)
    second = await stack.run("relay")
    assert await take(stack.reach.watch(task_id=first.id), 4) == first.history
    assert await take(stack.reach.watch(since=since), 4) == second.history
    assert await take(stack.reach.watch(since=since, state="packed"), 1) == [second.history[2]]
    with pytest.raises(ReachError, match="did you mean 'packed'"):
        await take(stack.reach.watch(state="paked"), 1)
    with pytest.raises(ReachError, match="no task has the id"):
        await stack.reach.wait("nonsense")


async def test_urgent_work_overtakes_a_backlog(stack):
    position = await stack.reach.position()
    await asyncio.gather(*(stack.reach.submit("relay", {}, priority="low") for _ in range(400)))
    urgent = await stack.run("relay", priority="urgent")
    done = await take(stack.reach.watch(after=position, state="done"), 401)
    began, ended = urgent.history[0].position, urgent.history[-1].position
    assert sum(began < move.position < ended for move in done) < 60
    assert sum(move.position > ended for move in done) > 200


async def test_plain_consumers_get_cloudevents_by_topic_but_no_test_events(stack):
    async with await aio_pika.connect(stack.amqp_url) as connection:
        queue = await (await connection.channel()).declare_queue(exclusive=True)
        await queue.bind("reach.events", "*.done")
        test_task = await stack.reach.inject("relay.packed")
        await stack.reach.wait(test_task.id)
        task = await stack.run("relay", {"n": 1})
        events = {}
        while task.id not in events:
            message = await eventually(lambda: queue.get(fail=False))
            assert message.content_type == "application/cloudevents-batch+json"
            events |= {event["subject"]: event for event in json.loads(message.body)}
    assert test_task.id not in events
    event = events[task.id]
    assert (event["specversion"], event["type"], event["data"]) == ("1.0", "relay.done", {"n": 1})


async def test_tasks_are_listed_newest_first_in_pages(stack):
    big = {"text": "x" * 900_000}
    ids = [(await stack.run("relay", big, key=f"big-{index}")).id for index in range(7)]
    assert [task.id for task in await stack.reach.tasks(limit=7)] == ids[::-1]
    assert [task.id for task in await stack.reach.tasks(key="big-2")] == [ids[2]]


async def test_a_new_agent_is_owed_events_from_the_moment_it_is_applied(stack):
    config = (stack.folder / "reach.toml").read_text()
    grants = '[agents.notifier]\nrun = "notifier:agent"\nmay_subscribe = ["relay.done"]\n'
    stack.write({"reach.toml": config + grants, "notifier.py": NOTIFIER})
    assert (await stack.apply(dry_run=True)).changes == ["add agents.notifier"]
    assert (await stack.apply()).changes == ["add agents.notifier"]
    task = await stack.reach.submit("relay", {})
    await stack.reach.wait(task.id)

    stack.write({"reach.toml": config})
    with pytest.raises(ReachError, match="'notifier' would be removed with 1 open steps"):
        await stack.apply()
    stack.write({"reach.toml": config + grants})
    assert (await stack.apply()).changes == []
    await stack.start_agent("notifier")
    assert await eventually(lambda: stack.lines("notified")) == [task.id]
