"""A handler that kills or blocks its process costs its neighbours nothing but time."""

import asyncio
import contextlib
import signal
import sys

import asyncpg
import pytest

from reach_coordinator.testing import eventually
from reach_core.store.trials import arrange_trials
from tests.support.operations import reach

pytestmark = pytest.mark.slow

CONFIG = """
core.lease = "3s"

[workflows.job]
start = "new"
states = {{ new = ["done"], done = [] }}

[agents.worker]
run = "worker:agent"
attempts = 1
may_subscribe = ["job.new"]
may_enter = ["job.done"]
{}
"""
WORKER = """
import asyncio, ctypes, os, re, resource, threading, time
from reach_agents import Agent

resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
agent = Agent("worker")

async def spin():
    while True:
        pass

@agent.on("job.new")
async def work(event, ctx):
    with open("runs", "a") as runs:
        print(ctx.task.id, file=runs)
    match event.data.get("does"):
        case "exit":
            os._exit(1)
        case "segfault":
            ctypes.string_at(0)
        case "be killed once answered":
            await ctx.ask("Go on?", {"type": "boolean"})
            os.kill(os.getpid(), 9)
        case "sleep":
            time.sleep(600)
        case "spin in a child":
            await asyncio.gather(spin())
        case "backtrack":
            re.match("(a+)+$", "a" * 64 + "b")
        case "hold the GIL":
            ctypes.PyDLL(None).sleep(600)
        case "hang a thread":
            await asyncio.to_thread(threading.Event().wait)
        case "wait":
            while not os.path.exists("go"):
                await asyncio.sleep(0.2)
    await asyncio.to_thread(time.sleep, 0.2)
    ctx.transition("done")
"""
OVER_HTTP = """
import os, threading, time, httpx2

url, token = os.environ["URL"], os.environ["TOKEN"]
http = httpx2.Client(
    base_url=f"{url}/api/work/", headers={"Authorization": f"Bearer {token}"}, trust_env=False
)
me, held = {"session": str(os.getpid())}, []

def beat():
    while True:
        http.post("heartbeat", json=me | {"steps": [each["step"] for each in held]})
        time.sleep(1)

threading.Thread(target=beat, daemon=True).start()
while True:
    held = http.post("claim", json=me | {"limit": 64}).raise_for_status().json()
    if any(each["event"]["data"].get("does") for each in held):
        os._exit(1)
    for each in held:
        move = {"to": "done", "data": {}, "entered": each["entered"]}
        http.post("commit", json={"step": each["step"], "move": move}).raise_for_status()
"""


def project(settings=""):
    return {"reach.toml": CONFIG.format(settings), "worker.py": WORKER, "puller.py": OVER_HTTP}


@contextlib.asynccontextmanager
async def restarting(start_replica, replicas=1):
    async def keep():
        while True:
            process = await start_replica()
            try:
                await process.wait()
            finally:
                if process.returncode is None:
                    process.kill()

    keepers = [asyncio.create_task(keep()) for _ in range(replicas)]
    try:
        yield
    finally:
        for keeper in keepers:
            keeper.cancel()
        await asyncio.wait(keepers)


async def submit(stack, count=1, does=None):
    return await asyncio.gather(*(stack.reach.submit("job", {"does": does}) for _ in range(count)))


async def finish(stack, tasks):
    ended = await asyncio.gather(*(stack.reach.wait(task.id, timeout=120) for task in tasks))
    assert {task.state for task in ended} == {"done"}


async def dead_steps(stack, culprits):
    """Their summaries, once each culprit has one and no other task has."""

    async def all_in():
        items = [item for item in await stack.reach.inbox() if item.kind == "dead_step"]
        return len(items) >= len(culprits) and {item.task_id: item.summary for item in items}

    summaries = await eventually(all_in, within=180, every=0.3)
    assert summaries.keys() == {task.id for task in culprits}
    return summaries


async def check_blame(stack, culprits):
    for task_id, summary in (await dead_steps(stack, culprits)).items():
        assert f"task {task_id} kills its process" in summary


@pytest.mark.parametrize(
    ("ways", "replicas"), [(["exit"], 1), (["segfault", "exit", "be killed once answered"], 2)]
)
async def test_culprits_are_named_and_all_other_work_finishes(start, ways, replicas):
    stack = await start(project(), agents=False, cores=replicas)
    healthy = await submit(stack, 10)
    culprits = [task for way in ways for task in await submit(stack, does=way)]
    healthy += await submit(stack, 10)
    async with restarting(lambda: stack.start_agent("worker", wait=False), replicas):
        blame, newcomers = asyncio.create_task(check_blame(stack, culprits)), []
        while not blame.done():
            newcomers += await submit(stack)
            for item in await stack.reach.inbox():
                if item.kind == "question":
                    await stack.reach.decide(item.id, "resolve", True)
            await asyncio.wait([blame], timeout=0.5)
        await blame
        await finish(stack, healthy + newcomers)
    [(meanwhile,)] = await stack.sql(
        "SELECT count(*) FROM events WHERE type = 'job.done' AND task_id = ANY($1)"
        " AND position < (SELECT max(position) FROM events WHERE type = 'dead')",
        [task.id for task in newcomers],
    )
    assert meanwhile > len(newcomers) / 2


async def test_a_culprit_is_found_in_a_replica_over_http(start):
    stack = await start(project(), agents=False)
    env = {
        "URL": await stack.start_server(),
        "TOKEN": await stack.reach.create_token("puller", agent="worker"),
    }
    healthy, culprits = await submit(stack, 20), await submit(stack, does="exit")
    async with restarting(
        lambda: asyncio.create_subprocess_exec(
            sys.executable, "puller.py", cwd=stack.folder, env=env
        )
    ):
        await check_blame(stack, culprits)
        await finish(stack, healthy)


async def test_after_plain_crashes_hundreds_of_long_steps_run_side_by_side_again(start):
    stack = await start(project("concurrency = 300"))
    tasks = await submit(stack, 300, "wait")
    for runs in (300, 600):
        await eventually(lambda: len(stack.lines("runs")) == runs)  # noqa: B023
        await stack.kill("worker")
        await stack.start_agent("worker")
    await eventually(lambda: len(stack.lines("runs")) == 900, within=90)
    stack.write({"go": ""})
    await finish(stack, tasks)


@pytest.mark.parametrize("does", ["sleep", "spin in a child", "backtrack"])
async def test_a_handler_that_blocks_the_loop_for_good_fails_alone(start, does):
    stack = await start(project("max_block = 1"))
    healthy, culprits = await submit(stack, 20), await submit(stack, does=does)
    [summary] = (await dead_steps(stack, culprits)).values()
    assert "blocked the event loop for over 1 s" in summary
    await finish(stack, healthy)
    assert len(stack.lines("runs")) == 21


async def test_a_replica_that_no_signal_can_free_exits(start):
    stack = await start(project("max_block = 1"))
    await submit(stack, does="hold the GIL")
    await eventually(lambda: not stack.running("worker"))
    assert 'worker.py", line' in stack.log("worker")


async def test_a_step_that_freezes_a_second_replica_does_not_get_max_block_again(start):
    stack = await start(project('max_block = "1h"'))
    await submit(stack, does="hold the GIL")
    await eventually(lambda: stack.lines("runs"))
    await stack.kill("worker")
    await stack.start_agent("worker")
    await eventually(lambda: not stack.running("worker"), within=60)
    assert len(stack.lines("runs")) == 2 and 'worker.py", line' in stack.log("worker")


async def test_handlers_that_hang_in_every_slot_time_out(start):
    stack = await start(project("concurrency = 40\ntimeout = 3"))
    culprits = await submit(stack, 40, "hang a thread")
    await finish(stack, await submit(stack, 5))
    for summary in (await dead_steps(stack, culprits)).values():
        assert "still running after 3 s (agents.worker.timeout)" in summary
    await asyncio.wait_for(stack.kill("worker", signal.SIGTERM), 20)


async def test_status_names_an_agent_whose_every_slot_hangs(start):
    stack = await start(project("concurrency = 2"))

    async def worker():
        [agent] = (await stack.reach.status()).agents
        return agent

    tasks = await submit(stack, 3, "wait")
    await eventually(lambda: len(stack.lines("runs")) == 2)
    assert (await worker()).problem is None
    await stack.sql("UPDATE steps SET started_at = started_at - interval '1 minute'")
    shown = await reach("status", env=stack.env, cwd=stack.folder)
    assert "Agent worker is held up" in shown.out and "agents.worker.timeout" in shown.out
    (stack.folder / "go").touch()
    await finish(stack, tasks)
    assert (await worker()).problem is None


async def test_a_step_claimed_since_the_transaction_began_is_not_on_trial(start):
    stack = await start(project())
    _, suspect = await submit(stack, 2, does="wait")
    await eventually(lambda: len(stack.lines("runs")) == 2)
    connection = await asyncpg.connect(stack.database_url)
    try:
        await connection.execute(f"""
            BEGIN;
            SELECT FROM head FOR UPDATE;
            UPDATE processes SET seen_at = now(), steady_since = now() - interval '1 minute';
            UPDATE steps SET lease = (extract(epoch FROM now()) + 1) * 1e6;
            UPDATE steps SET status = 'ready', holder = NULL, company = 3, trial_seconds = 4
            WHERE task_id = '{suspect.id}'
        """)
        assert len(await arrange_trials(connection, "worker", 8, None, None)) == 1
    finally:
        await connection.close()
    (stack.folder / "go").touch()
