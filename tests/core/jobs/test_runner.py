"""The call pipeline: checks, the journal and simulation."""

import ast
import asyncio

import pytest

from reach_agents import ToolError
from reach_coordinator.testing import Stack, eventually

pytestmark = pytest.mark.slow

CONFIG = """
core.lease = "3s"

[workflows.job]
start = "new"
states = { new = ["done"], done = [] }

[agents.worker]
run = "worker:agent"
backoff = "10ms"
concurrency = 8
may_subscribe = ["job.new"]
may_enter = ["job.done"]
may_call = ["*"]

[tools]
count = { kind = "python", run = "tools:count" }
send = { kind = "python", run = "tools:send" }
resend = { kind = "python", run = "tools:send", idempotent = true }
paced = { kind = "python", run = "tools:send", limits = ["slow"] }

[limits.slow]
rate = "20/s"
"""
TOOLS = """
import asyncio, itertools, pathlib
from typing import Literal
from pydantic import BaseModel
from reach_agents import ToolContext, ToolError, tool

counter = itertools.count()

class Receipt(BaseModel):
    id: str
    echo: str

@tool(effect="read")
def count(label: str = ""):
    "The next number."
    return next(counter)

async def send(
    to: str, context: ToolContext, then: Literal["ok", "refuse", "crash", "hang"] = "ok", size=0
) -> Receipt:
    if then == "refuse":
        raise ToolError("no_such_address", "nobody\\0there")
    with open(f"{context.task_id}.sent", "a") as sent:
        print(context.idempotency_key, file=sent)
    if then == "crash":
        raise KeyError("after sending")
    if then == "hang" and not pathlib.Path("restarted").exists():
        await asyncio.sleep(60)
    return Receipt(id=context.idempotency_key, echo=to + "x" * size)
"""
WORKER = """
from reach_agents import Agent, ToolError

agent = Agent("worker")

@agent.on("job.new")
async def script(event, ctx):
    results = []
    for tool, args in event.data["calls"]:
        try:
            results.append((await ctx.call(tool, args)).data)
        except ToolError as error:
            results.append([error.code, error.message])
    print(str(results)[:500], file=open(f"{ctx.task.id}.runs", "a"), flush=True)
    if ctx.attempt <= event.data.get("fail", 0):
        raise RuntimeError
    ctx.transition("done", {"results": [len(str(r)) if len(str(r)) > 999 else r for r in results]})
"""
FILES = {"reach.toml": CONFIG, "tools.py": TOOLS, "worker.py": WORKER}
MAIL = {"to": "a@example.com"}


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    async with Stack(services, tmp_path_factory.mktemp("calls"), FILES) as stack:
        yield stack


async def test_a_python_tool_declares_itself(stack):
    tools = (await stack.reach.config()).tools
    assert (tools["count"].effect, tools["count"].description) == ("read", "The next number.")
    assert (tools["send"].effect, tools["send"].input_schema["required"]) == ("write", ["to"])


@pytest.mark.parametrize(
    ("tool", "args", "code", "hint"),
    [
        ("sned", MAIL, "unknown_tool", "did you mean 'send'"),
        ("send", {}, "invalid_arguments", '"to" is a required property'),
        ("send", MAIL | {"then": "x"}, "invalid_arguments", 'then: "x" is not one of "ok"'),
        ("send", MAIL | {"then": "refuse"}, "no_such_address", "nobody\0there"),
    ],
)
async def test_a_refusal_says_how_to_fix_the_call(stack, tool, args, code, hint):
    with pytest.raises(ToolError) as refusal:
        await stack.reach.call(tool, args, agent="worker")
    assert refusal.value.code == code
    assert hint in refusal.value.message


async def test_a_rerun_replays_writes_and_the_reads_before_them_but_reads_the_rest_afresh(stack):
    calls = [["count", {}], ["send", {"to": "a\0"}], ["send", {"to": "a\0"}], ["count", {}]]
    task = await stack.run("job", {"calls": calls, "fail": 2})
    runs = [ast.literal_eval(line) for line in stack.lines(f"{task.id}.runs")]
    assert runs[0][:3] == runs[1][:3] == runs[2][:3]
    assert runs[0][3] < runs[1][3] < runs[2][3]
    assert runs[0][1]["echo"] == "a\0"
    assert len(set(stack.lines(f"{task.id}.sent"))) == len(stack.lines(f"{task.id}.sent")) == 2


async def test_a_write_that_returns_five_megabytes_is_stored_and_not_repeated(stack):
    task = await stack.run("job", {"calls": [["send", MAIL | {"size": 5_000_000}]], "fail": 1})
    assert task.data["results"][0] > 5_000_000
    assert len(stack.lines(f"{task.id}.sent")) == 1


async def test_a_test_task_reads_for_real_but_only_simulates_writes(stack):
    task = await stack.reach.inject("job.new", {"calls": [["count", {}], ["send", MAIL]]})
    number, receipt = (await stack.reach.wait(task.id)).data["results"]
    assert isinstance(number, int)
    assert receipt == {"id": "simulated", "echo": "simulated"}
    assert stack.lines(f"{task.id}.sent") == []


@pytest.mark.parametrize(
    ("decision", "result"), [("resolve", {"id": "found"}), ("reject", "rejected")]
)
async def test_a_write_that_breaks_halfway_waits_for_a_person(stack, decision, result):
    task = await stack.run("job", {"calls": [["send", MAIL | {"then": "crash"}]]})
    [item] = await stack.reach.inbox(task_id=task.id)
    assert (item.kind, item.detail["args"]["to"]) == ("unknown_outcome", MAIL["to"])
    await stack.reach.decide(item.id, decision, {"id": "found"})
    [outcome] = (await stack.reach.wait(task.id)).data["results"]
    assert result in (outcome, *outcome)
    assert len(stack.lines(f"{task.id}.sent")) == 1


async def test_throttled_bulk_work_parks_so_that_other_work_goes_on(stack):
    paced = {"calls": [["paced", MAIL]]}
    low = await asyncio.gather(
        *(stack.reach.submit("job", paced, priority="low") for _ in range(120))
    )
    urgent, free = await asyncio.gather(
        stack.run("job", paced, priority="urgent"), stack.run("job", {"calls": []}, priority="low")
    )
    ended = await asyncio.gather(*(stack.reach.wait(task.id) for task in low))
    assert {task.state for task in [*ended, urgent, free]} == {"done"}
    assert sum(task.updated_at < max(urgent.updated_at, free.updated_at) for task in ended) < 80
    assert {len(stack.lines(f"{task.id}.sent")) for task in low} == {1}
    assert not await stack.sql(
        "SELECT 1 FROM events WHERE kind = 'note' AND task_id = ANY($1)", [task.id for task in low]
    )


async def test_a_core_killed_during_a_write_resends_only_if_the_tool_is_idempotent(start):
    stack = await start(FILES)
    blind, keyed = [
        await stack.reach.submit("job", {"calls": [[tool, MAIL | {"then": "hang"}]]})
        for tool in ("send", "resend")
    ]
    await eventually(lambda: stack.lines(f"{blind.id}.sent") and stack.lines(f"{keyed.id}.sent"))
    await stack.kill("core")
    (stack.folder / "restarted").touch()
    await stack.start_core()

    assert (await stack.reach.wait(keyed.id)).state == "done"
    first_key, second_key = stack.lines(f"{keyed.id}.sent")
    assert first_key == second_key
    [wait] = (await stack.reach.wait(blind.id)).waiting_for
    assert (await stack.reach.item(wait.item_id)).kind == "unknown_outcome"
    assert len(stack.lines(f"{blind.id}.sent")) == 1


async def test_an_edited_tool_is_live_after_apply(start):
    stack = await start(FILES, agents=False)
    stack.write({"tools.py": TOOLS.replace("return next(counter)", "return 'edited'")})
    await stack.apply()
    assert (await stack.reach.call("count", agent="worker")).data == "edited"
