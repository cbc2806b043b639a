"""Steps: order, retries, refusals and the inbox."""

import asyncio
import signal

import pytest

from reach_agents import ReachError
from reach_coordinator.testing import Stack, eventually

CONFIG = """
[workflows.job]
start = "new"
states = { new = ["done", "other", "idle"], other = ["done"], idle = ["done"], done = [] }

[events."job.checked"]
schema = { type = "object", required = ["score"] }

[agents.worker]
run = "worker:agent"
replicas = 2
attempts = 3
backoff = "20ms"
may_subscribe = ["job.new", "tick", "typed", "blocking"]
may_emit = ["tick", "job.checked", "job.*"]
may_enter = ["job.done", "job.idle"]

[agents.rival]
run = "rival:agent"
may_subscribe = ["job.new"]
may_enter = ["job.other"]
"""
WORKER = """
import asyncio, pathlib, sys, threading
from pydantic import BaseModel
from reach_agents import Agent, Event

agent = Agent("worker")

def record(file, line):
    with open(file, "a") as out:
        print(line, file=out)

@agent.on("job.new")
async def work(event, ctx):
    data = ctx.task.data
    record(f"{ctx.task.id}.runs", f"{ctx.now().isoformat()} {ctx.uuid()} {ctx.uuid()}")
    while "wait_for" in data and not pathlib.Path(data["wait_for"]).exists():
        await asyncio.sleep(0.02)
    for index in range(data.get("ticks", 0)):
        ctx.emit("tick", {"index": index})
    if "emit" in data:
        ctx.emit(data["emit"])
    if ctx.attempt <= data.get("fail", 0) and not pathlib.Path(ctx.task.id + ".fixed").exists():
        raise RuntimeError("it broke\\0here")
    if data.get("exit"):
        sys.exit(1)
    ctx.transition(data.get("to", "done"), {"by": "worker", "seen": event.data})

@agent.on("tick")
async def tick(event, ctx):
    record(f"{ctx.task.id}.ticks", f"start {event.data['index']}")
    await asyncio.sleep(0.002)
    record(f"{ctx.task.id}.ticks", f"end {event.data['index']}")

class Parcel(BaseModel):
    grams: int

@agent.on("typed")
async def typed(event: Event[Parcel], ctx):
    ctx.emit("job.checked", {"score": event.data.grams + 1})

@agent.on("blocking")
def blocking(event, ctx):
    ctx.emit("job.checked", {"score": threading.current_thread().name})
"""
RIVAL = """
from reach_agents import Agent

agent = Agent("rival")

@agent.on("job.new")
async def rival(event, ctx):
    if event.data.get("rival"):
        ctx.transition("other")
"""
FILES = {"reach.toml": CONFIG, "worker.py": WORKER, "rival.py": RIVAL}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("steps"), FILES, cores=2) as stack:
        yield stack


def types(task, kind):
    return [entry.type for entry in task.events if entry.kind == kind]


async def test_a_transition_merges_its_data_and_is_recorded(stack):
    task = await stack.run("job", {"by": "nobody", "kept": 10**30})
    assert task.data == {"by": "worker", "kept": 10**30, "seen": {"by": "nobody", "kept": 10**30}}
    assert [(move.from_, move.to) for move in task.history] == [(None, "new"), ("new", "done")]
    assert (task.history[1].agent, task.final) == ("worker", True)


async def test_one_key_is_one_task_even_when_submitted_at_once(stack):
    tasks = await asyncio.gather(
        *(stack.reach.submit(None, {"a": 1, "b": 2}, key="k") for _ in range(600))
    )
    again = await stack.reach.submit("job", {"b": 2, "a": 1}, key="k")
    assert {task.id for task in tasks} == {again.id}
    with pytest.raises(ReachError, match="other data") as refusal:
        await stack.reach.submit("job", {"a": 2}, key="k")
    assert refusal.value.code == "conflict"
    with pytest.raises(ReachError, match="another user"):
        await stack.reach.submit("job", {"a": 1, "b": 2}, key="k", user={"id": "u"})


async def test_an_agent_takes_a_tasks_events_in_order_across_replicas(stack):
    tasks = await asyncio.gather(*(stack.run("job", {"ticks": 15}) for _ in range(5)))
    expected = [f"{edge} {index}" for index in range(15) for edge in ("start", "end")]
    assert [stack.lines(f"{task.id}.ticks") for task in tasks] == [expected] * 5


async def test_a_retried_handler_stores_its_effects_once_and_sees_the_same_time_and_ids(stack):
    task = await stack.run("job", {"fail": 2, "ticks": 1})
    assert (task.state, types(task, "event")) == ("done", ["tick"])
    runs = stack.lines(f"{task.id}.runs")
    assert len(runs) == 3
    assert len(set(runs)) == 1
    assert len(set(runs[0].split())) == 3


async def test_a_step_that_keeps_failing_reaches_the_inbox_and_can_be_retried_once(stack):
    task = await stack.run("job", {"fail": 99})
    [wait] = task.waiting_for
    item = await stack.reach.item(wait.item_id)
    assert (item.kind, item.task_id, item.detail["attempts"]) == ("dead_step", task.id, 3)
    assert "Traceback" in item.detail["error"]
    assert "it broke\0here" in item.detail["error"]

    (stack.folder / f"{task.id}.fixed").touch()
    await stack.reach.decide(item.id, "retry")
    assert (await stack.reach.wait(task.id)).state == "done"
    with pytest.raises(ReachError, match="already closed"):
        await stack.reach.decide(item.id, "retry")


async def test_exiting_in_a_handler_fails_only_its_step(stack):
    task = await stack.run("job", {"exit": True})
    assert "SystemExit" in task.waiting_for[0].detail
    assert len(stack.running("worker")) == 2


@pytest.mark.parametrize(
    ("data", "complaint"),
    [
        ({"to": "new"}, "no move from 'new' to 'new'"),
        ({"to": "other"}, "add it to agents.worker.may_enter"),
        ({"emit": "payment.made"}, "add it to agents.worker.may_emit"),
        ({"emit": "job.done"}, "is a state and cannot be emitted"),
        ({"emit": "job.checked"}, '"score" is a required property'),
    ],
)
async def test_a_refused_commit_stores_none_of_its_effects(stack, data, complaint):
    task = await stack.run("job", data | {"ticks": 1})
    assert (task.state, types(task, "event")) == ("new", [])
    assert complaint in task.waiting_for[0].detail


async def test_a_move_after_another_agents_move_is_superseded(stack):
    task = await stack.reach.submit("job", {"rival": True, "wait_for": "go", "ticks": 1})

    async def rival_has_moved():
        return (await stack.reach.task(task.id)).state == "other"

    await eventually(rival_has_moved)
    (stack.folder / "go").touch()
    await stack.reach.wait(task.id)
    task = await stack.reach.task(task.id)
    assert (task.state, types(task, "event")) == ("other", [])
    assert "superseded" in types(task, "note")


async def test_a_task_that_nothing_will_move_goes_to_the_inbox(stack):
    task = await stack.run("job", {"to": "idle"})
    [item] = await stack.reach.inbox(task_id=task.id)
    assert item.kind == "stalled"
    with pytest.raises(ReachError, match="it may go to done"):
        await stack.reach.decide(item.id, "resolve", {"state": "new"})
    await stack.reach.decide(item.id, "resolve", {"state": "done", "data": {"by": "hand"}})
    task = await stack.reach.wait(task.id)
    assert (task.state, task.data["by"]) == ("done", "hand")
    assert await stack.reach.inbox(task_id=task.id) == []


async def test_cancelling_fences_the_running_step(stack):
    task = await stack.reach.submit("job", {"wait_for": "released"})
    await eventually(lambda: stack.lines(f"{task.id}.runs"))
    assert (await stack.reach.cancel(task.id)).state == "cancelled"
    (stack.folder / "released").touch()
    await stack.run("job")
    assert [move.to for move in (await stack.reach.task(task.id)).history] == ["new", "cancelled"]


async def injected(stack, event_type, data=None):
    task = await stack.reach.inject(event_type, data)
    await stack.reach.wait(task.id, settled=True)
    return await stack.reach.task(task.id)


async def test_typed_events_are_validated_and_a_misfit_is_not_retried(stack):
    assert (await injected(stack, "typed", {"grams": "41"})).events[-1].data == {"score": 42}
    misfit = await injected(stack, "typed", {"grams": "heavy"})
    assert types(misfit, "note") == ["dead"]
    assert "data.grams" in misfit.waiting_for[0].detail


async def test_sync_handlers_run_in_threads(stack):
    assert (await injected(stack, "blocking")).events[-1].data["score"].startswith("handler")


async def test_injecting_a_state_starts_a_test_task_and_real_tasks_need_live(stack):
    task = await injected(stack, "job.new")
    assert (task.test, task.state) == (True, "done")
    real = await stack.run("job")
    with pytest.raises(ReachError, match="--live"):
        await stack.reach.inject("tick", {"index": 0}, task_id=real.id)
    with pytest.raises(ReachError, match="is a state"):
        await stack.reach.inject("job.new", task_id=real.id, live=True)
    await stack.reach.inject("tick", {"index": 7}, task_id=real.id, live=True)
    await stack.reach.wait(real.id, settled=True)
    assert stack.lines(f"{real.id}.ticks") == ["start 7", "end 7"]


async def test_nul_characters_are_kept_and_bad_neighbours_spoil_nothing(stack):
    nested = {}
    for _ in range(100):
        nested = {"in": nested}
    inputs = [{"t\0": "a\0b"}, {"x": float("nan")}, {"x": "\ud800"}, {"x": "y" * 2**20}, nested, {}]
    nul, nan, surrogate, large, deep, plain = await asyncio.gather(
        *(stack.run("job", data) for data in inputs), return_exceptions=True
    )
    assert (nul.state, nul.data["t\0"], plain.state) == ("done", "a\0b", "done")
    codes = [refusal.code for refusal in (nan, surrogate, large, deep)]
    assert codes == ["invalid_data", "invalid_data", "too_large", "too_deep"]


async def test_a_value_that_the_database_refuses_fails_alone(stack):
    await stack.sql("ALTER TABLE tasks ADD CONSTRAINT unlucky CHECK (key <> 'n13')")
    results = await asyncio.gather(
        *(stack.reach.submit("job", {}, key=f"n{index}") for index in range(40)),
        return_exceptions=True,
    )
    assert [index for index, each in enumerate(results) if isinstance(each, ReachError)] == [13]


async def test_a_step_waiting_to_retry_is_finished_by_a_fixed_agent(start):
    stack = await start(FILES | {"reach.toml": CONFIG.replace('"20ms"', '"1s"')})
    task = await stack.reach.submit("job", {"fail": 99})
    await eventually(lambda: stack.sql("SELECT 1 FROM steps WHERE status = 'delayed'"))
    await stack.kill("worker", signal.SIGTERM)
    stack.write({"worker.py": WORKER.replace('data.get("fail", 0)', "0")})
    await stack.start_agent("worker")
    assert (await stack.reach.wait(task.id)).state == "done"


async def test_an_old_replica_does_not_swallow_events_that_only_new_code_handles(start):
    old = WORKER.replace('agent.on("blocking")', 'agent.on("unused")')
    stack = await start(FILES | {"worker.py": old})
    stack.write({"worker.py": WORKER})
    await stack.start_agent("worker")
    tasks = await asyncio.gather(*(injected(stack, "blocking") for _ in range(12)))
    assert [types(task, "event") for task in tasks] == [["blocking", "job.checked"]] * 12


async def test_sigterm_lets_running_handlers_finish(start):
    stack = await start(FILES | {"reach.toml": CONFIG.replace("replicas = 2", "")})
    task = await stack.reach.submit("job", {"wait_for": "go"})
    await eventually(lambda: stack.lines(f"{task.id}.runs"))
    [worker] = stack.running("worker")
    worker.terminate()
    await eventually(lambda: "draining" in stack.log("worker"))
    (stack.folder / "go").touch()
    assert await worker.wait() == 0
    assert (await stack.reach.task(task.id)).state == "done"
