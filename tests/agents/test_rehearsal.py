"""Scenarios and replays, against real agents."""

import pytest

from reach_agents import ReachError
from reach_agents.rehearsal.player import play
from reach_coordinator.testing import Scenario, Stack
from tests.coordinator.cli.test_commands import reach as cli

CONFIG = """
[workflows.order]
start = "new"
waits = { unpaid = "payment.made" }
timeouts = { unpaid = { after = "2d", to = "late" }, late = { after = "1d", to = "failed" } }
[workflows.order.states]
new = ["unpaid", "failed"]
unpaid = ["paid", "late"]
late = ["failed"]
paid = ["done"]
done = []
failed = []

[workflows.parcel]
start = "new"
states = { new = ["sent"], sent = [] }

[events."receipt.lost"]
schema = { type = "object" }

[agents.clerk]
run = "clerk:agent"
attempts = 1
may_subscribe = ["order.*", "parcel.new", "payment.made"]
may_emit = ["receipt.*"]
may_enter = ["order.*", "parcel.*"]
may_spawn = ["parcel"]
may_call = ["*"]

[tools]
price = { kind = "python", run = "shop:count", effect = "read" }
charge = { kind = "python", run = "shop:count", approval = "args.amount > 100" }
label = { kind = "python", run = "shop:count" }
"""
SHOP = """
import time

def count(amount=0, ref="", item=""):
    print(ref, file=open("used", "a"), flush=True)
    return {"n": time.time_ns()}
"""
CLERK = """
import os
from reach_agents import Agent, ToolError

agent = Agent("clerk")

@agent.on("order.new")
async def price(event, ctx):
    try:
        quote = await ctx.call("price", {"item": event.data["item"]})
    except ToolError as error:
        return ctx.transition("failed", {"why": error.code})
    ctx.transition("unpaid", {"quote": quote.data["n"], "item": "read", "key": ctx.task.key})

@agent.on("payment.made")
async def charge(event, ctx):
    amount = event.data["amount"] + os.path.exists("changed")
    ref = f"{ctx.task.id}/{ctx.uuid()}/{ctx.now().isoformat()}"
    paid = await ctx.call("charge", {"amount": amount, "ref": ref})
    parcels = await ctx.ask("How many parcels?", int)
    for number in range(parcels + os.path.exists("changed")):
        ctx.spawn("parcel", {"number": number}, key=f"{ctx.task.id}-{number}")
    ctx.emit("receipt.sent", {"amount": amount, "to": ctx.task.user and ctx.task.user.id})
    ctx.transition("paid", {"charge": paid.data})

@agent.on("parcel.new")
async def send(event, ctx):
    ctx.transition("sent", (await ctx.call("label", {"ref": ctx.task.id})).data)

@agent.on("order.children_finished")
async def close(event, ctx):
    ctx.transition("done")
"""
START = """
stubs = [{ tool = "price", args = { item = "mug" }, result = { n = 7 } }]
[[steps]]
inject = "order.new"
data = { item = "mug" }
"""
WHOLE = f"""
user = "ann"
{START}
expect = {{ state = "unpaid", data = {{ quote = 7 }}, inbox = [] }}
[[steps]]
inject = "payment.made"
data = {{ amount = 500 }}
expect.inbox = ["approval"]
[[steps]]
decide = "approve"
expect.calls = [{{ tool = "charge", args.amount = 500, status = "done", times = 1 }}]
[[steps]]
answer = 2
expect.states = ["paid", "done"]
expect.events = [{{ type = "receipt.sent", data.to = "ann" }}]
expect.children = [{{ workflow = "parcel", state = "sent", times = 2 }}]
expect.calls = [{{ tool = "label", times = 2 }}, {{ tool = "price", times = 0 }}]
"""


@pytest.fixture(scope="module")
async def stack(services, tmp_path_factory):
    files = {"reach.toml": CONFIG, "clerk.py": CLERK, "shop.py": SHOP}
    async with Stack(services, tmp_path_factory.mktemp("rehearsal"), files, cores=2) as running:
        yield running


@pytest.fixture
def change_the_agent(stack):
    yield (stack.folder / "changed").touch
    (stack.folder / "changed").unlink(missing_ok=True)


async def mismatches(stack, text):
    return (await play(stack.reach, Scenario.parse(text))).mismatches


async def real_order(stack, key):
    task = await stack.run("order", {"item": "mug"}, key=key, user={"id": "ann"})
    await stack.reach.publish("payment.made", {"amount": 500}, task_id=task.id)
    for decision, answer in (("approve", None), ("resolve", 2)):
        [wait] = [w for w in (await stack.reach.wait(task.id, timeout=30)).waiting_for if w.item_id]
        await stack.reach.decide(wait.item_id, decision, answer)
    assert (await stack.reach.wait(task.id, timeout=30, settled=True)).state == "done"
    return task


async def test_a_scenario_steers_a_task_through_people_and_children_and_uses_no_tool(stack):
    used = stack.lines("used")
    assert (await stack.scenario(Scenario.parse(WHOLE))).passed
    assert stack.lines("used") == used


async def test_a_stubbed_fault_reaches_the_agent(stack):
    faulty = START.replace("result = { n = 7 }", 'error = "unavailable"')
    assert not await mismatches(stack, faulty + 'expect.data.why = "unavailable"')


async def test_skipped_time_fires_each_timeout_in_turn_and_none_early(stack):
    steps = {"47h": [], "26h": ["late", "failed"]}
    text = "".join(f'[[steps]]\nadvance = "{t}"\nexpect.states = {s}\n' for t, s in steps.items())
    assert not await mismatches(stack, START + text)


async def test_a_real_tasks_time_cannot_be_skipped(stack):
    task = await stack.run("order", {"item": "mug"})
    with pytest.raises(ReachError, match="is real"):
        await stack.reach.elapse(task.id, "3d")


@pytest.mark.parametrize(
    ("expect", "what", "found"),
    [
        ('expect.state = "done"', "state", "unpaid"),
        ('expect.states = ["new"]', "states", ["new", "unpaid"]),
        ("expect.data.quote = 8", "data.quote", 7),
        ('expect.events = ["receipt.sent"]', "events: 0 like this, not at least 1", []),
        ('expect.calls = ["label"]', "calls: 0 like this, not at least 1", ["price"]),
        ('expect.inbox = ["question"]', "inbox: 0 like this, not at least 1", []),
        ('expect.children = ["parcel"]', "children: 0 like this, not at least 1", []),
        ('[expect]\nstate = "done"', "state", "unpaid"),
    ],
)
async def test_each_kind_of_expectation_can_fail(stack, expect, what, found):
    assert [(m.what, m.found) for m in await mismatches(stack, START + expect)] == [(what, found)]


async def test_a_crashing_agent_fails_the_scenario_and_leaves_the_inbox_empty(stack):
    [crash] = await mismatches(stack, '[[steps]]\ninject = "order.new"\nexpect.state = "new"')
    assert "KeyError" in crash.found
    assert await stack.reach.inbox() == []


async def test_a_decision_that_nobody_asked_for_is_a_mismatch(stack):
    [miss] = await mismatches(stack, START + '[[steps]]\ndecide = "approve"\nexpect.inbox = []')
    assert (miss.where, miss.found) == ("step 2 (approve)", "0 items fit; the inbox has nothing")


async def test_the_command_plays_every_file_and_fails_on_a_mismatch(stack):
    stack.write({"bad.toml": START + 'expect.state = "done"'})
    (stack.folder / "good.toml").write_text(WHOLE, encoding="utf-8-sig", newline="\r\n")
    files = ("good.toml", "bad.toml", "good.toml")
    rows = (await cli(stack, "inject", "--scenario", *files, "--json", status=1)).rows
    assert [row["passed"] for row in rows] == [True, False, True]
    report = (await cli(stack, "inject", "--file", "bad.toml", status=1)).out
    assert 'expected  "done"' in report
    assert 'found     "unpaid"' in report
    await cli(stack, "inject", "--scenario", "good.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("steps = [", "not TOML"),
        (START, "expects nothing"),
        (START + 'expect.stat = "x"', "steps.1.expect: unknown key 'stat'; did you mean 'state'"),
        (START + "cancel = true", "does one of"),
        ("[[steps]]\ncancel = true", "the first step starts the task"),
        (START.replace('"price"', '"prise"') + "expect.calls = []", "did you mean 'price'"),
    ],
)
async def test_a_wrong_scenario_is_refused_with_its_cause(stack, text, message):
    with pytest.raises(ReachError, match=message):
        await mismatches(stack, text)


async def test_an_unchanged_agent_replays_the_same_with_no_tool_used(stack):
    task = await real_order(stack, "same")
    before, used = await stack.reach.task(task.id), stack.lines("used")
    replay = await stack.reach.replay(task.id)
    assert (replay.differences, replay.notes) == ([], [])
    rerun = await stack.reach.task(replay.replay_id)
    assert (rerun.test, rerun.state, rerun.data) == (True, "done", before.data)
    assert (await stack.reach.task(task.id), stack.lines("used")) == (before, used)
    assert "the same" in (await cli(stack, "tasks", "replay", task.id)).out


async def test_a_changed_call_is_shown_and_does_not_get_the_old_approval(stack, change_the_agent):
    task = await real_order(stack, "changed")
    change_the_agent()
    replay = await stack.reach.replay(task.id)
    [call] = [d for d in replay.differences if d.name == "charge"]
    assert (call.was["args"]["amount"], call.now["args"]["amount"]) == (500, 501)
    assert [d.name for d in replay.differences if d.kind == "move"] == ["paid", "done"]
    assert [d.now for d in replay.differences if d.kind == "child"] == [None, None]
    assert "did not ask for it" in replay.notes[0]
    assert await stack.reach.inbox() == []
    report = (await cli(stack, "tasks", "replay", task.id, status=1)).out
    assert "args.amount: 500 → 501" in report


async def test_a_cancellation_is_replayed(stack):
    task = await stack.run("order", {"item": "mug"})
    await stack.reach.cancel(task.id)
    await stack.reach.wait(task.id, settled=True)
    assert (await stack.reach.replay(task.id)).same


async def test_a_task_that_timed_out_days_ago_replays_at_once(stack):
    task = await stack.run("order", {"item": "mug"})
    for shift in (
        "UPDATE tasks SET created_at = created_at - interval '50 hours' WHERE id = $1",
        "UPDATE timers SET due_at = now() WHERE task_id = $1",
    ):
        await stack.sql(shift, task.id)
    assert (await stack.reach.wait(task.id, timeout=30, settled=True)).state == "late"
    assert (await stack.reach.replay(task.id)).differences == []


async def test_a_forgotten_task_is_refused(stack):
    task = await real_order(stack, "forgotten")
    await stack.reach.forget(task.id)
    with pytest.raises(ReachError, match="was forgotten"):
        await stack.reach.replay(task.id)


async def test_a_tasks_replays_are_forgotten_with_it(stack):
    task, other = await real_order(stack, "copied"), await real_order(stack, "kept")
    copies = [(await stack.reach.replay(each.id)).replay_id for each in (task, task, other)]
    await stack.reach.forget(task.id)
    assert [bool((await stack.reach.task(id)).data) for id in copies] == [False, False, True]


async def test_an_event_with_no_task_replays_too(stack):
    sent = await stack.reach.inject("receipt.lost", {"n": 1}, live=True)
    assert (await stack.reach.replay(sent.id)).same
