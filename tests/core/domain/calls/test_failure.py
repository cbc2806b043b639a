"""Retries, doubt, stand-ins and outages."""

import asyncio
import random

import pytest

from reach_agents import ToolError
from reach_coordinator.testing import eventually
from tests.support.scripted import Scripted, http_tool, script

pytestmark = pytest.mark.slow

READ = 'effect = "read"\nbackoff = "10ms"\n'
VERIFY = 'timeout = "0.5s"\nverify = { tool = "find", args = { ref = "args.ref" }, after = "0.1s" }'

TOOLS = """
import os, time
from reach_agents import ToolError

def odd(case: str):
    if case == "code":
        raise ToolError(404, "file \\udcff", retry_after="1")
    return {"huge": {"id": 10**5000}, "text": '{"salary": 5}'}[case]

def slow():
    time.sleep(1)

def hesitant(ref: str):
    if not os.path.exists(ref):
        raise ToolError("not_yet", "try again", retryable=True, retry_after=0.2)

def paid():
    return []
"""
FILES = {"tools.py": TOOLS}


def config(url):
    tools = {
        "get": READ,
        "find": READ,
        "pay": 'backoff = "10ms"',
        "keyed": 'backoff = "10ms"\nidempotent = true',
        "checked": VERIFY,
        "vague": 'verify = { tool = "get", after = "0s" }\ntimeout = "0.3s"',
        "masked": VERIFY + '\nmask = { card = "true" }',
        "cached": READ + 'cache = "1h"',
        "flaky": READ + 'stale = "1h"\nretries = 0',
        "primary": 'fallback = "backup"\nretries = 0',
        "backup": "",
        "outage": READ,
        "strict": 'output_schema = { required = ["receipt"] }',
    }
    python = """[tools]
        odd = { kind = "python", run = "tools:odd", mask = { salary = "true" }, retries = 0 }
        hesitant = { kind = "python", run = "tools:hesitant", idempotent = true }
        paid = { kind = "python", run = "tools:paid", effect = "read" }
        slow = { kind = "python", run = "tools:slow", timeout = "0.2s", verify = "paid" }
    """
    return 'may_call = ["*"]\n' + python + "".join(http_tool(n, url, p) for n, p in tools.items())


async def call(stack, tool, args=None, **options):
    try:
        return await stack.reach.call(tool, args, agent="worker", **options)
    except ToolError as error:
        return error.code


@pytest.mark.parametrize(
    ("tool", "faults", "hits", "outcome"),
    [
        ("get", [500, "vanish"], 3, "live"),
        ("get", [500, 500, 500], 3, "server_error"),
        ("get", [401], 1, "unauthorized"),
        ("get", [422], 1, "bad_request"),
        ("pay", [(503, {"retry-after": 0})], 2, "live"),
        ("pay", [503], 1, "needs_person"),
        ("pay", [500], 1, "needs_person"),
        ("pay", ["drop"], 1, "needs_person"),
        ("keyed", ["drop", 500], 3, "live"),
        ("keyed", ["drop", 422], 2, "needs_person"),
    ],
)
async def test_only_what_is_safe_and_useful_is_retried(
    stack, receiver, tool, faults, hits, outcome
):
    ref = str(random.random())
    receiver.faults[f"/{tool}"].extend(faults)
    result = await call(stack, tool, {"ref": ref})
    assert getattr(result, "source", result) == outcome
    assert len(receiver.seen(ref=ref)) == hits
    assert len({hit.key for hit in receiver.seen(ref=ref)}) == 1


async def test_an_uncaught_auth_failure_does_not_rerun_the_handler(stack, receiver):
    receiver.faults["/get"].append(401)
    task = await stack.play('await ctx.call("get", ref)')
    assert [item.kind for item in await stack.items(task)] == ["dead_step"]
    assert len(receiver.seen(ref=task.id)) == 1


async def test_a_key_that_failed_cleanly_can_be_tried_again_but_succeeds_once(stack, receiver):
    receiver.faults["/pay"].append(422)
    results = [await call(stack, "pay", {"ref": "again"}, key="k") for _ in range(3)]
    assert (results[0], results[1].replayed, results[2].replayed) == ("bad_request", False, True)
    assert len(receiver.applied(ref="again")) == 1
    assert await call(stack, "pay", {"ref": "other"}, key="k") == "conflict"


@pytest.mark.parametrize(
    ("fault", "source", "sends"), [("drop", "verified", 1), ("vanish", "live", 2)]
)
async def test_verify_settles_a_doubt_after_the_send_deadline(
    stack, receiver, fault, source, sends
):
    receiver.faults["/checked"].append(fault)
    task = await stack.play('return (await ctx.call("checked", ref)).source')
    sent, [lookup] = receiver.seen("/checked", ref=task.id), receiver.seen("/find", ref=task.id)
    assert (task.data["result"], len(sent)) == (source, sends)
    assert len(receiver.applied("/checked", ref=task.id)) == 1
    assert lookup.at - sent[0].at > 0.45


async def test_a_lookup_that_cannot_tell_leaves_it_to_a_person(stack, receiver):
    receiver.faults["/vague"].append("vanish")
    assert await call(stack, "vague") == "needs_person"  # it answers with an object
    assert await call(stack, "slow") == "needs_person"  # its thread may yet write
    assert len(await stack.reach.audit(subject="paid")) == 0


async def test_a_verified_result_does_not_slip_past_the_mask(stack, receiver):
    receiver.faults["/masked"].append("drop")
    result = await call(stack, "masked", {"ref": "m", "card": "4242"})
    assert (result.source, result.data) == ("verified", None)


@pytest.mark.parametrize(
    ("case", "code"), [("code", "404"), ("huge", "invalid_data"), ("text", "invalid_result")]
)
async def test_an_odd_answer_ends_its_call(stack, case, code):
    assert await call(stack, "odd", {"case": case}) == code


async def test_retrying_a_stalled_task_reads_afresh(stack):
    task = await stack.play('return "ok" if (await ctx.call("find", ref)).data else "stay"')
    [item] = await stack.items(task)
    await call(stack, "pay", {"ref": task.id})
    await stack.reach.decide(item.id, "retry")
    assert await stack.result(task) == "ok"


async def test_a_failed_verify_asks_a_person(stack, receiver):
    receiver.faults["/checked"].append("vanish")
    receiver.faults["/find"].append(403)
    task = await stack.play('return (await ctx.call("checked", ref)).source')
    [item] = await stack.items(task)
    await stack.reach.decide(item.id, "retry")
    assert (item.kind, await stack.result(task)) == ("unknown_outcome", "live")
    assert len(receiver.applied(ref=task.id)) == 1


async def test_a_fallback_runs_only_if_the_first_call_certainly_had_no_effect(stack, receiver):
    receiver.faults["/primary"].extend([(503, {"retry-after": 0}), "drop", 422])
    clean, doubtful, refused = [await call(stack, "primary", {"ref": f"f{n}"}) for n in range(3)]
    assert (clean.source, clean.data["ref"]) == ("fallback", "f0")
    assert (doubtful, refused) == ("needs_person", "bad_request")
    assert [hit.args["ref"] for hit in receiver.seen("/backup")] == ["f0"]


async def test_a_cached_read_is_shared_by_cores_but_not_by_users(stack, receiver):
    results = [await call(stack, "cached", {"q": 1}) for _ in range(4)]
    assert [result.source for result in results] == ["live", "cache", "cache", "cache"]
    assert results[3].age > results[1].age > 0
    assert (await call(stack, "cached", {"q": 2})).source == "live"
    assert (await call(stack, "cached", {"q": 1}, user={"id": "u"})).source == "live"


async def test_the_last_good_result_stands_in_marked_as_stale(stack, receiver):
    good = await call(stack, "flaky", {"q": 1})
    receiver.faults["/flaky"].extend([500, 500])
    stale = await call(stack, "flaky", {"q": 1})
    assert (stale.source, stale.data) == ("stale", good.data)
    assert await call(stack, "flaky", {"q": 2}) == "server_error"


async def test_a_write_with_a_bad_result_fails_but_is_not_repeated(stack, receiver):
    task = await stack.play("""
        code = await outcome(ctx.call("strict", ref))
        assert ctx.attempt > 1
        return code
    """)
    assert (task.data["result"], len(receiver.seen(ref=task.id))) == ("invalid_result", 1)


async def test_a_breaker_parks_steps_through_an_outage_without_using_their_attempts(
    stack, receiver
):
    receiver.faults["/outage"].extend([503] * 10_000)
    tasks = [await stack.begin('await ctx.call("outage", ref); return 1') for _ in range(30)]

    async def all_parked():
        return len(await stack.sql("SELECT 1 FROM steps WHERE status = 'parked'")) >= 30

    await eventually(all_parked)
    hammered = len(receiver.seen("/outage"))
    await eventually(lambda: len(receiver.seen("/outage")) >= hammered + 2)
    assert len(receiver.seen("/outage")) < 60
    receiver.faults["/outage"].clear()
    assert [await stack.result(task) for task in tasks] == [1] * 30


async def core_that_has_just_written(stack, receiver):
    """The worst moment: the receiver has applied a write, and has not yet answered."""
    mark = len(receiver.seen("/blind"))
    receiver.faults["/blind"].append(asyncio.Event())
    await eventually(lambda: len(receiver.seen("/blind")) > mark)
    [(pid,)] = await stack.sql(
        "SELECT pid FROM open_calls JOIN processes p ON p.id = holder WHERE task_id = $1",
        receiver.seen("/blind")[mark].args["ref"],
    )
    return next(core for core in stack.running("core") if core.pid == pid)


async def test_no_write_is_doubled_when_cores_and_agents_are_killed_at_random(
    services, tmp_path, receiver
):
    chance = random.Random(7)
    tools = http_tool("blind", receiver.url, 'limits = ["wide"]') + http_tool(
        "sure", receiver.url, VERIFY.replace("0.5s", "2s") + '\nlimits = ["wide"]'
    )
    project = f'may_call = ["*"]\nconcurrency = 16\n{tools}{http_tool("find", receiver.url, READ)}'
    project += "[limits.wide]\nconcurrency = 100"
    body = """
        await ctx.call("sure", ref)
        await ctx.call("blind", ref | {"roll": str(ctx.uuid())})
    """
    receiver.delay = 0.03
    async with Scripted(services, tmp_path, project, cores=2) as stack:
        tasks = await asyncio.gather(
            *(stack.reach.submit("job", script(body)) for _ in range(1000))
        )
        for victim in ["core", "worker", "core", "core", "worker", "core"]:
            mark = len(receiver.hits) + chance.randint(20, 120)
            await eventually(lambda: len(receiver.hits) > mark, every=0.005)  # noqa: B023
            process = chance.choice(stack.running(victim))
            if victim == "core" and chance.random() < 0.7:
                process = await core_that_has_just_written(stack, receiver)
            process.kill()
            await process.wait()
            await (stack.start_core() if victim == "core" else stack.start_agent(victim))
        ended = await asyncio.gather(*(stack.reach.wait(task.id, timeout=90) for task in tasks))
        items = {item.task_id: item for item in await stack.reach.inbox(limit=1000)}
    receiver.delay = 0
    assert {item.detail["tool"] for item in items.values()} == {"blind"}
    for task in ended:
        assert task.final != (task.id in items)
        assert len(receiver.applied("/sure", ref=task.id)) == 1
        assert len(receiver.applied("/blind", ref=task.id)) in ((1,) if task.final else (0, 1))


async def test_a_pause_holds_a_write_that_has_no_limit(stack):
    held = "SELECT tries FROM open_calls WHERE tool = 'hesitant' AND status = 'paused'"
    await stack.reach.pause()
    try:
        calling = asyncio.create_task(call(stack, "hesitant", {"ref": "go"}))
        [[tries]] = await eventually(lambda: stack.sql(held))
        (stack.folder / "go").touch()
    finally:
        await stack.reach.resume()
    assert (tries, (await calling).source) == (0, "live")
