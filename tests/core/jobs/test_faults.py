"""Whatever dies, every task ends, and ends once."""

import asyncio
import signal
import time

import pytest

from reach_agents import Client, ReachError
from reach_coordinator.local.services import Services
from reach_coordinator.testing import eventually

pytestmark = pytest.mark.slow

CONFIG = """
core.lease = "3s"

[workflows.job]
start = "a"
states = { a = ["b"], b = ["c"], c = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
concurrency = 16
may_subscribe = ["job.*"]
may_emit = ["passed"]
may_enter = ["job.*"]
may_call = ["mark"]

[tools.mark]
kind = "python"
run = "tools:mark"
effect = "read"
"""
WORKER = """
import asyncio, os, time
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.a", "job.b", "job.c")
async def advance(event, ctx):
    if ctx.task.state == "a":
        with open("runs", "a") as runs:
            print(os.getpid(), file=runs)
        time.sleep(event.data.get("block", 0))
        await asyncio.sleep(event.data.get("sleep", 0))
        if event.data.get("call"):
            await ctx.call("mark", {"pid": os.getpid()})
    await asyncio.sleep(0.03)
    ctx.emit("passed")
    ctx.transition({"a": "b", "b": "c", "c": "done"}[ctx.task.state], {ctx.task.state: os.getpid()})
"""
TOOLS = """
def mark(pid: int):
    with open("marks", "a") as marks:
        print(pid, file=marks)
"""
FILES = {"reach.toml": CONFIG, "worker.py": WORKER, "tools.py": TOOLS}


@pytest.fixture(scope="module")
async def fragile(tmp_path_factory):
    """Services of our own, since these tests kill them."""
    async with Services(tmp_path_factory.mktemp("fragile")) as services:
        yield services


class Workload:
    """Tasks in flight, and a watcher that must see each move exactly once."""

    def __init__(self, stack, count):
        self.stack, self.count, self.seen = stack, count, []

    async def __aenter__(self):
        reach = self.stack.reach
        self.watcher = asyncio.create_task(self.watch())
        self.tasks = await asyncio.gather(*(reach.submit("job", {}) for _ in range(self.count)))
        await self.progress()
        return self

    async def watch(self):
        async for move in self.stack.reach.watch(after=0):
            self.seen.append(move)

    async def progress(self):
        mark = max(len(self.seen), self.count) + 20
        await eventually(lambda: len(self.seen) > mark, within=60)
        assert len(self.seen) < 4 * self.count, "the fault would come after the work"

    async def __aexit__(self, error, *_):
        try:
            if not error:
                await self.check()
        finally:
            self.watcher.cancel()

    async def check(self):
        reach = self.stack.reach
        await asyncio.gather(*(reach.wait(task.id, timeout=90) for task in self.tasks))
        await eventually(lambda: len(self.seen) >= 4 * self.count)
        paths = {task.id: [] for task in self.tasks}
        for move in self.seen:
            paths[move.task_id].append(move.to)
        assert list(paths.values()) == [["a", "b", "c", "done"]] * self.count
        [(emitted,)] = await self.stack.sql("SELECT count(*) FROM events WHERE type = 'passed'")
        assert emitted == 3 * self.count
        assert await reach.inbox() == []


async def test_tasks_end_once_when_agents_and_cores_are_killed(start):
    stack = await start(FILES)
    async with Workload(stack, 600) as workload:
        await stack.kill("worker")
        await stack.start_agent("worker")
        await workload.progress()
        await stack.kill("core")
        await stack.start_core()
        await workload.progress()
        await stack.kill("core")
        await stack.kill("worker")
        await stack.start_core()
        await stack.start_agent("worker")


async def test_tasks_end_once_when_the_broker_restarts_and_when_it_comes_back_empty(start, fragile):
    stack = await start(FILES, services=fragile)
    async with Workload(stack, 600) as workload:
        await fragile.rabbitmq.kill()
        began = time.monotonic()
        async with Client(stack.amqp_url, patience=1) as impatient:
            with pytest.raises(ReachError, match=r"cannot reach RabbitMQ at 127\.0\.0\.1"):
                await impatient.submit("job", {})
        assert time.monotonic() - began < 5
        await fragile.rabbitmq.start()
        await workload.progress()
        await fragile.rabbitmq.kill()
        await fragile.rabbitmq.wipe()
        await fragile.rabbitmq.start()
    assert not await stack.sql("SELECT 1 FROM events WHERE type = 'lost'")


async def test_tasks_end_once_when_postgres_restarts_during_a_recovery(start, fragile):
    stack = await start(FILES, services=fragile, cores=2)
    async with Workload(stack, 300):
        await stack.kill("worker")
        await stack.start_agent("worker")
        await fragile.postgres.kill()
        async with Client(stack.amqp_url, patience=2) as impatient:
            with pytest.raises(ReachError, match=r"PostgreSQL at 127\.0\.0\.1"):
                await impatient.tasks()
        await fragile.postgres.start()


async def test_a_handler_that_outlasts_its_lease_runs_once_even_if_it_blocks(start):
    stack = await start(FILES)
    task = await stack.run("job", {"block": 4.5, "sleep": 3})
    assert (task.state, len(stack.lines("runs"))) == ("done", 1)


async def test_a_replica_paused_past_its_lease_can_neither_call_nor_commit(start):
    stack = await start(FILES)
    [paused] = stack.running("worker")
    tasks = [await stack.reach.submit("job", {"sleep": 1, "call": call}) for call in (True, False)]
    await eventually(lambda: len(stack.lines("runs")) == 2)
    paused.send_signal(signal.SIGSTOP)
    successor = await stack.start_agent("worker")
    for task in tasks:
        await stack.reach.wait(task.id)
    paused.send_signal(signal.SIGCONT)
    paused.terminate()
    await paused.wait()
    for task in tasks:
        task = await stack.reach.task(task.id)
        assert ([move.to for move in task.history], task.data["a"]) == (
            ["a", "b", "c", "done"],
            successor.pid,
        )
    assert stack.lines("marks") == [str(successor.pid)]


async def test_without_a_core_a_submit_fails_clearly(start):
    stack = await start(FILES, agents=False)
    await stack.kill("core", signal.SIGTERM)
    assert [core.returncode for core in stack.processes["core"]] == [0]
    async with Client(stack.amqp_url, patience=1) as impatient:
        with pytest.raises(ReachError, match="no reach core answered"):
            await impatient.submit("job", {})
