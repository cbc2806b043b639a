"""Limits as the receiver sees them. Each test has limits of its own, on two shared cores."""

import asyncio
import itertools
import json
import os
import sys
import time
from collections import Counter

import pytest

from reach_agents import Client, ToolError
from reach_contracts.errors import ReachError
from reach_coordinator.testing import eventually
from tests.support.scripted import Scripted, http_tool

pytestmark = pytest.mark.slow

ONE_AT_A_TIME = "concurrency = 1"
# A tool and a limit of the same name.
LIMITS = {
    "paced": 'rate = "20/s"\nburst = 5',
    "hourly": 'rate = "1/h"\nburst = 3\nmax_wait = "200ms"',
    "raised": 'rate = "1/h"',
    "slots": "concurrency = 3",
    "by_region": 'rate = "1/h"\nper = "args.region"\nmax_wait = "200ms"',
    "by_agent": 'rate = "1/h"\nper = "agent"\nmax_wait = "200ms"',
    "first": 'rate = "1/h"\nburst = 2\nmax_wait = "200ms"',
    "second": 'rate = "1/h"\nmax_wait = "200ms"',
    "short": "concurrency = 1\nqueue = 2",
    "ranked": ONE_AT_A_TIME,
    "weighted": ONE_AT_A_TIME,
    "promoted": ONE_AT_A_TIME,
    "crowded": ONE_AT_A_TIME,
    "held": ONE_AT_A_TIME,
    "shown": ONE_AT_A_TIME,
    "left": 'concurrency = 1\nrate = "1/h"\nburst = 2',
    "impatient": 'concurrency = 1\nrate = "1/h"\nburst = 2\nmax_wait = "200ms"',
    "paused429": 'rate = "100/s"',
    "paused503": 'rate = "100/s"',
    "slowed": 'rate = "100/s"',
}
MORE = """
may_call = ["*"]
may_use = ["held", "own"]
max_priority = "high"
concurrency = 16

[agents.light]
may_call = ["*"]
[agents.heavy]
may_call = ["*"]
weight = 3
[agents.thrifty]
may_call = ["*"]
budget = { tokens = 100 }
[operators.intern]
max_priority = "normal"
[workflows.job.budget]
tokens = 100

[limits.tokens]
tokens = "200/s"
token_burst = 50
[limits.ample]
tokens = "10000/s"
[limits.own]
tokens = "1/h"
token_burst = 30
max_wait = "200ms"
[limits.wide]
rate = "100/s"
[limits.narrow]
rate = "50/s"
"""
TOOLS = {
    "weighty": 'limits = ["tokens"]\ncost = "args.size"',
    "priced": 'limits = ["ample"]\ncost = "args.size"',
    "both": 'limits = ["first", "second"]',
    "twice": 'limits = ["wide", "narrow"]',
    "plain_read": 'effect = "read"\ntimeout = "60s"',
    "plain_write": 'timeout = "60s"',
    "free": "",
}


def limited_tool(name, url, limit):
    policy = f'limits = ["{name}"]\ntimeout = "60s"\nidempotent = true'
    return f"[limits.{name}]\n{limit}\n{http_tool(name, url, policy)}"


def config(url):
    limited = (limited_tool(name, url, limit) for name, limit in LIMITS.items())
    read = http_tool("by_region.read", url, 'effect = "read"\nlimits = ["by_region"]')
    return "".join([MORE + read, *limited, *(http_tool(name, url, x) for name, x in TOOLS.items())])


def call(stack, tool, *, agent="light", priority="normal", **args):
    """Starts at once, and gives "ok" or the error's code."""

    async def outcome():
        try:
            await stack.reach.call(tool, args, agent=agent, priority=priority)
        except ToolError as error:
            return error.code
        return "ok"

    return asyncio.create_task(outcome())


async def status(stack, name):
    return next(each for each in await stack.reach.limits() if each.name == name)


async def until_waiting(stack, name, count):
    async def that_many_wait():
        return sum(each.waiting for each in (await status(stack, name)).priorities) == count

    await eventually(that_many_wait)


async def occupy(stack, receiver, tool):
    """Takes a slot until the returned event is set."""
    receiver.faults[f"/{tool}"].append(gate := asyncio.Event())
    gate.call = call(stack, tool, name="occupant")
    await eventually(lambda: receiver.seen(f"/{tool}", name="occupant"))
    return gate


def order(receiver, tool):
    return [hit.args["name"] for hit in receiver.seen(f"/{tool}") if hit.args["name"] != "occupant"]


def assert_never_ahead(hits, began, rate, burst, amount=lambda _: 1):
    """Unlike a sliding window, this holds however late a busy machine lets the receiver look."""
    total = 0
    for hit in hits:
        total += amount(hit)
        assert total <= burst + rate * (hit.at - began)


async def reach(stack, *args):
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        "-P",
        "-m",
        "reach_coordinator.cli",
        *args,
        cwd=stack.folder,
        env=os.environ | {"REACH_AMQP_URL": stack.amqp_url},
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await process.communicate()
    assert process.returncode == 0
    return output.decode()


async def test_a_rate_holds_across_cores(stack, receiver):
    began, calls = time.monotonic(), []
    for _ in range(30):
        calls.append(call(stack, "paced"))
        await asyncio.sleep(0.002)  # separate frames, which the cores take in turn
    assert set(await asyncio.gather(*calls)) == {"ok"}
    assert_never_ahead(receiver.seen("/paced"), began, rate=20, burst=5)


async def test_a_burst_goes_at_once_and_no_more(stack, receiver):
    outcomes = await asyncio.gather(*(call(stack, "hourly") for _ in range(5)))
    assert Counter(outcomes) == {"ok": 3, "busy": 2}
    assert len(receiver.seen("/hourly")) == 3


async def test_fifty_weighted_calls_at_once_stay_within_rate_and_burst(stack, receiver):
    began = time.monotonic()
    async with Client(stack.amqp_url) as other:
        clients = [stack.reach, other]
        await asyncio.gather(
            *(
                clients[n % 2].call("weighty", {"size": 1 + n % 15}, agent="light")
                for n in range(50)
            )
        )
    hits = receiver.seen("/weighty")
    assert len(hits) == 50
    assert_never_ahead(hits, began, 200, 50, lambda hit: hit.args["size"])


@pytest.mark.parametrize(
    ("tool", "limit", "slots"),
    [
        ("slots", "slots", 3),
        ("plain_read", "tool:plain_read", 5),
        ("plain_write", "tool:plain_write", 2),
    ],
)
async def test_concurrency_holds_and_has_a_default(stack, receiver, tool, limit, slots):
    receiver.faults[f"/{tool}"].extend([gate := asyncio.Event()] * 10)
    calls = [call(stack, tool) for _ in range(10)]
    await eventually(lambda: len(receiver.seen(f"/{tool}")) >= slots)
    await until_waiting(stack, limit, 10 - slots)
    assert len(receiver.seen(f"/{tool}")) == (await status(stack, limit)).running == slots
    gate.set()
    assert set(await asyncio.gather(*calls)) == {"ok"}


async def test_a_limit_splits_by_argument_and_calls_without_it_share_one_part(stack):
    parts = [{"region": "eu"}, {"region": 'u/s"'}, {"region": "x" * 5000}, {}]
    assert [await call(stack, "by_region", **args) for args in parts] == ["ok"] * 4
    again = await asyncio.gather(*(call(stack, "by_region", **args) for args in parts))
    assert again == ["busy"] * 4


async def test_a_limit_splits_by_agent(stack):
    outcomes = [await call(stack, "by_agent", agent=name) for name in ("light", "heavy", "light")]
    assert outcomes == ["ok", "ok", "busy"]


async def test_a_call_takes_all_its_limits_or_none(stack):
    outcomes = [await call(stack, tool) for tool in ("both", "both", "second", "first", "first")]
    assert outcomes == ["ok", "busy", "busy", "ok", "busy"]


async def test_low_calls_behind_two_limits_are_planned_at_nearly_the_full_rate(stack, receiver):
    began = time.monotonic()
    await asyncio.gather(*(call(stack, "twice", priority="low") for _ in range(60)))
    assert_never_ahead(receiver.seen("/twice"), began, rate=50, burst=1)
    sent = await stack.sql("SELECT started_at FROM calls WHERE tool = 'twice' ORDER BY 1")
    gaps = sorted((b[0] - a[0]).total_seconds() for a, b in itertools.pairwise(sent))
    # A busy machine stretches some gaps, but a planner that held back would stretch them all.
    assert gaps[len(gaps) // 4] < 1 / (50 * 0.95)


async def test_raising_a_rate_frees_its_waiters(stack, receiver):
    assert await call(stack, "raised") == "ok"
    waiter = call(stack, "raised")
    await until_waiting(stack, "raised", 1)
    text = (stack.folder / "reach.toml").read_text()
    stack.write({"reach.toml": text.replace('raised]\nrate = "1/h"', 'raised]\nrate = "10/s"')})
    await stack.apply()
    assert await asyncio.wait_for(waiter, 30) == "ok"


async def test_higher_classes_go_first_and_the_lower_keep_a_tenth(stack, receiver):
    gate = await occupy(stack, receiver, "ranked")
    classes = ["low"] * 5 + ["urgent"] * 20
    calls = [call(stack, "ranked", priority=each, name=each) for each in classes]
    await until_waiting(stack, "ranked", 25)
    gate.set()
    await asyncio.gather(*calls)
    assert (
        order(receiver, "ranked") == (["urgent"] * 9 + ["low"]) * 2 + ["urgent"] * 2 + ["low"] * 3
    )


async def test_agents_of_one_class_share_by_weight(stack, receiver):
    gate = await occupy(stack, receiver, "weighted")
    calls = [call(stack, "weighted", agent=x, name=x) for x in ["light"] * 16 + ["heavy"] * 16]
    await until_waiting(stack, "weighted", 32)
    gate.set()
    await asyncio.gather(*calls)
    assert order(receiver, "weighted")[:16].count("heavy") in (12, 13)


async def test_nobody_claims_more_than_their_max_priority(stack):
    async with Client(await stack.url_of("light")) as light:
        with pytest.raises(ToolError, match=r"agents\.light\.max_priority"):
            await light.call("free", priority="high")
    task = await stack.begin("return 'stay'")
    async with Client(await stack.url_of("intern", "operator")) as intern:
        with pytest.raises(ReachError, match=r"operators\.intern\.max_priority"):
            await intern.submit("job", {}, priority="high")
        with pytest.raises(ReachError, match=r"operators\.intern\.max_priority"):
            await intern.prioritize(task.id, "urgent")
        with pytest.raises(ReachError, match=r"operators\.intern\.max_priority"):
            await intern.inject("job.new", priority="high")


async def test_a_handler_raises_its_tasks_priority_within_its_grant_and_never_lowers_it(stack):
    assert (await stack.play("ctx.raise_priority('high')")).priority == "high"
    assert (await stack.play("ctx.raise_priority('low')")).priority == "normal"
    task = await stack.begin("ctx.raise_priority('urgent')")
    [item] = await stack.items(task)
    assert "agents.worker.max_priority" in item.summary


async def test_a_waiting_task_whose_priority_is_raised_goes_first(stack, receiver):
    gate = await occupy(stack, receiver, "promoted")
    tasks = []
    for name in "abc":
        body = f"await ctx.call('promoted', {{'name': '{name}'}})"
        tasks.append(await stack.begin(body, priority="low"))
        await until_waiting(stack, "promoted", len(tasks))
    await reach(stack, "tasks", "prioritize", tasks[-1].id, "urgent")
    gate.set()
    await asyncio.gather(*map(stack.result, tasks))
    assert order(receiver, "promoted") == ["c", "a", "b"]


async def test_throttled_low_tasks_hold_up_neither_urgent_nor_unthrottled_ones(stack, receiver):
    gate = await occupy(stack, receiver, "crowded")
    body = "await ctx.call('crowded', {'name': ctx.task.priority})"
    low = await asyncio.gather(*(stack.begin(body, priority="low") for _ in range(200)))
    await until_waiting(stack, "crowded", 200)
    assert (await stack.play("await ctx.call('free')", priority="low")).state == "done"
    urgent = await stack.begin(body, priority="urgent")
    await until_waiting(stack, "crowded", 201)
    gate.set()
    await asyncio.gather(*map(stack.result, [urgent, *low]))
    assert order(receiver, "crowded") == ["urgent"] + ["low"] * 200


@pytest.mark.parametrize("code", [429, 503])
async def test_retry_after_pauses_the_limit_for_everyone(stack, receiver, code):
    tool = f"paused{code}"
    receiver.faults[f"/{tool}"].append((code, {"retry-after": "1"}))
    refused = call(stack, tool)
    await eventually(
        lambda: stack.sql(
            "SELECT FROM buckets WHERE name = $1 AND (state ->> 'paused_until')::float8 > 0", tool
        )
    )
    assert await asyncio.gather(refused, call(stack, tool, agent="heavy")) == ["ok", "ok"]
    plea, *later = receiver.seen(f"/{tool}")
    assert len(later) == 2 and all(hit.at - plea.at > 0.9 for hit in later)
    assert (await status(stack, tool)).allowed_share == 1


async def test_repeated_pleas_lower_the_rate_which_then_recovers(stack, receiver):
    receiver.faults["/slowed"].extend([(429, {"retry-after": "0.1"})] * 7)
    assert await call(stack, "slowed") == "ok"
    began = time.monotonic()
    await asyncio.gather(*(call(stack, "slowed") for _ in range(10)))
    share = (await status(stack, "slowed")).allowed_share
    assert share < 0.9
    assert_never_ahead(receiver.seen("/slowed")[8:], began, rate=100 * share, burst=1)

    async def recovering():
        return (await status(stack, "slowed")).allowed_share > share

    await eventually(recovering)


async def test_a_waiter_that_times_out_gets_a_retryable_error_and_uses_nothing(stack, receiver):
    gate = await occupy(stack, receiver, "impatient")
    with pytest.raises(ToolError, match="at impatient: max_wait") as refusal:
        await stack.reach.call("impatient", {"name": "late"}, agent="light")
    assert (refusal.value.code, refusal.value.retryable) == ("busy", True)
    gate.set()
    await gate.call
    assert await call(stack, "impatient", name="next") == "ok"
    assert order(receiver, "impatient") == ["next"]


@pytest.mark.parametrize("tool", ["by_region", "by_region.read"])
async def test_a_paused_agents_waiter_outlasts_its_max_wait(stack, tool):
    await stack.reach.pause("heavy")
    waiter = asyncio.create_task(
        stack.reach.call(tool, {"region": f"paused {tool}"}, agent="heavy")
    )
    outlasted = "SELECT FROM open_calls WHERE agent = 'heavy' AND now() > queued_at + '0.6s'"
    await eventually(lambda: stack.sql(outlasted))
    await stack.reach.resume("heavy")
    assert (await waiter).source == "live"


async def test_cancelled_waiters_use_nothing(stack, receiver):
    gate = await occupy(stack, receiver, "left")
    caller = call(stack, "left", name="caller")
    task = await stack.begin("await ctx.call('left', {'name': 'task'})")
    await until_waiting(stack, "left", 2)
    caller.cancel()
    await stack.reach.cancel(task.id)
    await stack.play(
        """
        try:
            await asyncio.wait_for(ctx.call('left', {'name': 'handler'}), 0.02)
        except TimeoutError:
            pass
        """
    )
    await until_waiting(stack, "left", 0)
    gate.set()
    assert await asyncio.wait_for(call(stack, "left", name="next"), 30) == "ok"
    assert order(receiver, "left") == ["next"]


async def test_a_full_queue_sheds_the_newest_of_the_lowest(stack, receiver):
    gate = await occupy(stack, receiver, "short")
    calls = []
    for name in ("old", "new"):
        calls.append(call(stack, "short", priority="low", name=name))
        await until_waiting(stack, "short", len(calls))
    calls.append(call(stack, "short", priority="urgent", name="urgent"))
    assert await calls[1] == "busy"
    gate.set()
    await asyncio.gather(*calls)
    assert order(receiver, "short") == ["urgent", "old"]


async def test_a_handlers_own_code_holds_a_slot_until_its_block_ends(stack, receiver):
    receiver.faults["/free"].append(gate := asyncio.Event())
    task = await stack.begin(
        """
        async with ctx.limit('held'):
            await ctx.call('free', ref)
        await ctx.call('held', {'name': 'after'})
        """
    )
    await eventually(lambda: receiver.seen("/free", ref=task.id))
    other = call(stack, "held", name="other")
    await until_waiting(stack, "held", 1)
    gate.set()
    await asyncio.gather(other, stack.result(task))
    assert order(receiver, "held") == ["other", "after"]


async def test_a_slot_held_by_an_agent_that_dies_comes_back(stack):
    task = await stack.begin(
        """
        async with ctx.limit('held'):
            if ctx.attempt == 1:
                os._exit(1)
        return ctx.attempt
        """
    )
    await eventually(lambda: not stack.running("worker"))
    await stack.start_agent("worker")
    assert await stack.result(task) == 2
    assert (await status(stack, "held")).running == 0


async def test_a_handlers_own_code_draws_tokens_only_from_limits_it_is_granted(stack):
    task = await stack.play(
        """
        outcomes = []
        for name in ('own', 'own', 'paced'):
            try:
                async with ctx.limit(name, cost=20):
                    outcomes.append('ok')
            except ToolError as error:
                outcomes.append(error.code)
        return outcomes
        """
    )
    assert task.data["result"] == ["ok", "busy", "denied"]


async def test_a_tasks_budget_stops_a_runaway(stack, receiver):
    task = await stack.play(
        "return [await outcome(ctx.call('priced', {'size': 40, **ref})) for _ in range(3)]"
    )
    assert task.data["result"][2] == "over_budget"
    assert len(receiver.seen("/priced", ref=task.id)) == 2
    [row] = [row for row in await stack.reach.usage("task") if row.name == task.id]
    assert (row.calls, row.failed, row.tokens) == (3, 1, 80)


async def test_an_agents_budget_holds_under_a_rush_and_a_failure_costs_nothing(stack, receiver):
    receiver.faults["/priced"].append(400)
    assert await call(stack, "priced", agent="thrifty", size=90) != "ok"
    rush = [call(stack, "priced", agent="thrifty", size=30) for _ in range(10)]
    assert Counter(await asyncio.gather(*rush)) == {"ok": 3, "over_budget": 7}
    rows = map(json.loads, (await reach(stack, "usage", "--by", "agent", "--json")).splitlines())
    assert {"name": "thrifty", "calls": 4, "failed": 1, "tokens": 90, "cost": "0"} in rows
    table = await reach(stack, "usage", "--by", "tool", "--since", "1h")
    assert "priced" in table and "thrifty" not in table


async def test_reach_limits_shows_use_and_waiters_by_priority(stack, receiver):
    gate = await occupy(stack, receiver, "shown")
    calls = [call(stack, "shown", priority=each) for each in ("low", "low", "urgent")]
    await until_waiting(stack, "shown", 3)
    text, lines = await asyncio.gather(reach(stack, "limits"), reach(stack, "limits", "--json"))
    gate.set()
    await asyncio.gather(*calls)
    assert "shown  1 of 1 running" in text
    [shown] = [row for row in map(json.loads, lines.splitlines()) if row["name"] == "shown"]
    assert [each["waiting"] for each in shown["priorities"]] == [1, 0, 0, 2]
    low = (await status(stack, "shown")).priorities[-1]
    assert low.granted == 2 and low.max_wait >= shown["priorities"][-1]["oldest"] > 0


async def test_a_crash_neither_leaks_a_slot_nor_grants_a_second_burst(services, tmp_path, receiver):
    limit = limited_tool("crash", receiver.url, 'concurrency = 1\nrate = "1/h"\nburst = 3')
    config = f'may_call = ["*"]\n[agents.light]\nmay_call = ["*"]\n{limit}'
    async with Scripted(services, tmp_path, config, agents=False) as stack:
        gate = await occupy(stack, receiver, "crash")
        await stack.kill("core")
        await stack.start_core()
        assert await gate.call == "ok"  # sent again, which took the second of the burst
        assert await call(stack, "crash") == "ok"
        waiter = call(stack, "crash")
        await until_waiting(stack, "crash", 1)
        assert (await status(stack, "crash")).running == 0
        assert len(receiver.seen("/crash")) == 3
        waiter.cancel()
