"""A failed task goes on: what stands is not written again, and what was undone is."""

import asyncio
import json

import httpx
import pytest

from reach_agents import ReachError
from reach_contracts.names import new_id
from reach_contracts.requests.operating import Retry
from reach_coordinator.testing import Stack, eventually

PROJECT = """
[workflows.job]
start = "new"
states = { new = ["reserved"], reserved = ["done", "failed"], done = [], failed = [] }

[workflows.sale]
start = "new"
states = { new = ["unpaid"], unpaid = ["done", "failed"], done = [], failed = [] }
waits = { unpaid = "sale.paid" }

[workflows.batch]
start = "new"
states = { new = ["running"], running = ["done", "failed"], done = [], failed = [] }
waits = { running = "batch.abort" }

[tools.reserve]
kind = "python"
run = "tools:reserve"
undo = "release"

[tools.release]
kind = "python"
run = "tools:release"

[tools.mail]
kind = "python"
run = "tools:mail"

[tools.ship]
kind = "python"
run = "tools:ship"

[tools.broken]
kind = "python"
run = "tools:broken"
effect = "read"

[agents.worker]
run = "worker:agent"
may_subscribe = ["job.*", "sale.*", "batch.*"]
may_enter = ["job.*", "sale.*", "batch.*"]
may_call = ["reserve", "mail", "ship", "broken"]
may_emit = ["reminder"]
may_spawn = ["job", "sale"]
"""
TOOLS = """
import json, os
from reach_agents import ToolContext, ToolError

def _write(tool, name, call, **more):
    with open("world", "a") as world:
        line = {"tool": tool, "name": name, "key": call.idempotency_key, **more}
        world.write(json.dumps(line) + "\\n")
    return {}

def reserve(name: str, call: ToolContext): return _write("reserve", name, call)
def mail(name: str, text: str, call: ToolContext): return _write("mail", name, call, text=text)
def ship(name: str, call: ToolContext): return _write("ship", name, call)
def broken(name: str): return os.path.exists(f"{name}.broken")

def release(name: str, call: ToolContext):
    if os.path.exists(f"{name}.stuck"):
        raise ToolError("refused", "the warehouse says no")
    return _write("release", name, call)
"""
WORKER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new", "sale.new")
async def reserve(event, ctx):
    await ctx.call("reserve", {"name": ctx.task.data["name"]})
    if ctx.task.key == "twice":
        ctx.emit("reminder", after="1h")
    ctx.transition("reserved" if ctx.task.workflow == "job" else "unpaid")

@agent.on("job.reserved", "sale.paid")
async def ship(event, ctx):
    name = {"name": ctx.task.data["name"]}
    broken = (await ctx.call("broken", name)).data
    await ctx.call("mail", name | {"text": ctx.task.data.get("text", "hello")})
    if not broken:
        await ctx.call("ship", name)
    ctx.transition("failed" if broken else "done")

@agent.on("batch.new")
async def split(event, ctx):
    for workflow, name, key in ctx.task.data["parts"]:
        ctx.spawn(workflow, {"name": name}, key=key)
    ctx.transition("running")

@agent.on("batch.children_finished")
async def join(event, ctx):
    states = [child["state"] for child in event.data["children"]]
    lenient = ctx.task.data.get("lenient")
    ctx.transition("done" if lenient or set(states) == {"done"} else "failed", {"states": states})

@agent.on("batch.abort")
async def abort(event, ctx):
    ctx.transition("failed")
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    files = {"reach.toml": PROJECT, "tools.py": TOOLS, "worker.py": WORKER}
    async with Stack(services, tmp_path_factory.mktemp("retry"), files) as stack:
        yield stack


def writes(stack, name, field="tool"):
    return [line[field] for line in map(json.loads, stack.lines("world")) if line["name"] == name]


def break_down(stack, name):
    (stack.folder / f"{name}.broken").touch()


def mend(stack, name):
    (stack.folder / f"{name}.broken").unlink()


async def failed_job(stack, name, **options):
    break_down(stack, name)
    task = await stack.run("job", {"name": name}, key=name, **options)
    assert task.state == "failed"
    return task


async def reaches(stack, name, state):
    async def is_there():
        task = await stack.reach.wait(name, settled=True)
        return task.state == state and task

    return await eventually(is_there)


async def test_it_goes_back_for_what_was_undone_as_often_as_it_fails(stack):
    task = await failed_job(stack, "twice")
    await stack.reach.retry("twice")
    await reaches(stack, "twice", "failed")
    assert writes(stack, "twice") == ["reserve", "mail", "release", "reserve", "release"]

    mend(stack, "twice")
    await stack.reach.retry("twice", data={"note": "mended"})
    done = await reaches(stack, "twice", "done")
    assert writes(stack, "twice")[5:] == ["reserve", "ship"]
    assert len(set(writes(stack, "twice", "key"))) == 7
    assert [wait.kind for wait in done.waiting_for] == ["timer"]
    assert done.data["note"] == "mended"
    moves = [move.to for move in (await stack.reach.task("twice")).history]
    assert moves == ["new", "reserved", "failed"] * 2 + ["new", "reserved", "done"]
    audited = await stack.reach.audit(task_id=task.id, action="decision")
    assert [(row.outcome, row.detail["from"]) for row in audited] == [("retry", "new")] * 2


async def test_a_resend_is_one_retry_and_a_second_retry_is_refused(stack):
    task = await failed_job(stack, "resent")
    request = Retry(id=new_id(), task_id=task.id, state="reserved")
    await stack.reach.send(request)
    await reaches(stack, "resent", "failed")
    mend(stack, "resent")
    assert (await stack.reach.send(request)).state == "failed"

    with pytest.raises(ReachError, match="cannot go on from 'done'"):
        await stack.reach.retry("resent", from_state="done")
    both = [stack.reach.retry("resent", from_state="reserved") for _ in range(2)]
    outcomes = await asyncio.gather(*both, return_exceptions=True)
    assert sum("only a failed task" in str(each) for each in outcomes) == 1
    await reaches(stack, "resent", "done")
    assert writes(stack, "resent") == ["reserve", "mail", "release", "ship"]


async def test_a_write_that_differs_from_one_that_stands_is_put_to_a_person(stack):
    await failed_job(stack, "reworded")
    mend(stack, "reworded")
    await stack.reach.retry("reworded", data={"text": "hello again"})
    [item] = await eventually(lambda: stack.reach.inbox(task_id="reworded"))
    assert item.kind == "conflict"
    await stack.reach.decide(item.id, "resolve")
    await reaches(stack, "reworded", "done")
    assert writes(stack, "reworded").count("mail") == 1


async def test_a_stuck_undo_must_be_decided_first_and_a_running_one_is_waited_for(stack):
    (stack.folder / "stuck.stuck").touch()
    await failed_job(stack, "stuck")
    [item] = await stack.reach.inbox(task_id="stuck")
    with pytest.raises(ReachError, match=item.id):
        await stack.reach.retry("stuck")
    (stack.folder / "stuck.stuck").unlink()
    mend(stack, "stuck")
    await stack.reach.decide(item.id, "retry")
    await stack.reach.retry("stuck")
    await reaches(stack, "stuck", "done")
    assert writes(stack, "stuck") == ["reserve", "mail", "release", "reserve", "ship"]


@pytest.mark.parametrize("state", [None, "unpaid"])
async def test_an_outside_event_comes_again_unless_its_state_is_named(stack, state):
    break_down(stack, name := f"sale-{state}")
    await stack.run("sale", {"name": name}, key=name)
    await stack.reach.publish("sale.paid", key=name)
    await reaches(stack, name, "failed")
    mend(stack, name)
    await stack.reach.retry(name, from_state=state)
    if state:
        assert (await stack.reach.wait(name)).state == "unpaid"
        await stack.reach.publish("sale.paid", key=name)
    await reaches(stack, name, "done")
    assert writes(stack, name).count("mail") == 1
    assert (await stack.reach.replay(name)).differences == []


async def test_a_replay_sends_no_event_that_its_own_retries_bring_again(stack):
    break_down(stack, name := "replayed")
    await stack.run("sale", {"name": name}, key=name)
    for _ in range(2):  # two alike, which are both real
        await stack.reach.publish("sale.noted", key=name)
    await stack.reach.publish("sale.paid", key=name)
    for _ in range(2):
        await reaches(stack, name, "failed")
        await stack.reach.retry(name)
    await reaches(stack, name, "failed")
    replay = await stack.reach.replay(name)
    assert (replay.differences, replay.notes) == ([], [])


async def test_a_parent_takes_up_the_children_that_it_called_off(stack):
    break_down(stack, "bad")
    parts = [["job", "good", None], ["job", "bad", "bad"]]
    await stack.reach.submit("batch", {"parts": parts}, key="family")
    await reaches(stack, "family", "failed")
    with pytest.raises(ReachError, match="retry that task"):
        await stack.reach.retry("bad")
    mend(stack, "bad")
    await stack.reach.retry("family")
    assert (await reaches(stack, "family", "done")).data["states"] == ["done", "done"]
    assert len(await stack.reach.tasks(parent_id="family")) == 2
    assert writes(stack, "good") == ["reserve", "mail", "ship", "release", "reserve"]
    assert writes(stack, "bad") == ["reserve", "mail", "release", "reserve", "ship"]


async def test_a_cancelled_child_goes_on_with_its_parent(stack):
    await stack.run("batch", {"parts": [["sale", "slow", "slow"]]}, key="aborted")
    await reaches(stack, "slow", "unpaid")
    await stack.reach.publish("batch.abort", key="aborted")
    await reaches(stack, "slow", "cancelled")
    await stack.reach.retry("aborted", from_state="new")
    await reaches(stack, "slow", "unpaid")
    await stack.reach.publish("sale.paid", key="slow")
    await reaches(stack, "aborted", "done")
    assert writes(stack, "slow") == ["reserve", "release", "reserve", "mail", "ship"]


async def test_a_parent_that_still_waits_hears_of_a_retried_child(stack):
    break_down(stack, "early")
    parts = [["job", "early", "early"], ["sale", "late", "late"]]
    await stack.run("batch", {"parts": parts}, key="waiting")
    await reaches(stack, "early", "failed")
    mend(stack, "early")
    await stack.reach.retry("early")
    await stack.reach.publish("sale.paid", key="late")
    assert (await reaches(stack, "waiting", "done")).data["states"] == ["done", "done"]


async def test_a_parent_that_has_moved_on_is_left_alone(stack):
    break_down(stack, "orphan")
    data = {"parts": [["job", "orphan", "orphan"]], "lenient": True}
    await stack.reach.submit("batch", data, key="moved-on")
    await reaches(stack, "moved-on", "done")
    before = await stack.reach.task("moved-on")
    mend(stack, "orphan")
    await stack.reach.retry("orphan")
    await reaches(stack, "orphan", "done")
    assert not await stack.sql("SELECT FROM timers WHERE task_id = $1", before.id)
    assert await stack.reach.task("moved-on") == before


async def test_a_filter_retries_its_failed_tasks_and_a_forgotten_one_is_refused(stack):
    users = {"many-1": "ann", "many-2": "ann", "other": "bob"}
    one, two, other = [await failed_job(stack, n, user={"id": u}) for n, u in users.items()]
    for name in users:
        mend(stack, name)
    headers = {"Authorization": f"Bearer {await stack.reach.create_token('ops', 'operator')}"}
    async with httpx.AsyncClient(base_url=await stack.start_server(), headers=headers) as http:
        assert (await http.post("/api/tasks/retry", json={"filter": {"usr": "x"}})).is_client_error
        answer = await http.post("/api/tasks/retry", json={"filter": {"user": "ann"}})
        assert sorted(answer.json()["retried"]) == [one.id, two.id]
        await reaches(stack, "many-2", "done")
        await stack.reach.forget("other")
        assert "was forgotten" in (await http.post(f"/api/tasks/{other.id}/retry")).text
