"""Past a limit, input is refused quickly, even in raw frames. Below it, cost grows linearly."""

import contextlib
import json
import resource
from typing import get_origin

import psutil
import pytest

from reach_agents import ReachError, ToolError
from reach_bus.frames import MAX_FRAME_BYTES
from reach_bus.topology import SET_ASIDE_QUEUE
from reach_contracts.names import new_id
from reach_contracts.payloads import MAX_DATA_BYTES, MAX_DEPTH, MAX_RESULT_BYTES, Data
from reach_contracts.requests import REQUESTS
from reach_coordinator.testing import eventually
from tests.core.server.project import bodies, claimed_job
from tests.core.server.wire import Wire, code

MEMORY_CAP = 400 << 20  # beyond what the core starts with


@pytest.fixture(scope="module")
def core(stack):
    """Capped, so that a greedy refusal ends in a MemoryError and fails its test."""
    process = psutil.Process(stack.running("core")[0].pid)
    if hasattr(process, "rlimit"):
        cap = process.memory_info().data + MEMORY_CAP
        process.rlimit(resource.RLIMIT_DATA, (cap, cap))
    return process


def cpu(*processes):
    return sum(sum(each.cpu_times()[:2]) for each in processes)


@contextlib.contextmanager
def quickly(core, seconds=1):
    """By the core's CPU time, which a busy machine does not stretch."""
    before = cpu(core)
    yield
    assert cpu(core) - before < seconds


def nested(depth):
    return json.loads('{"a":' * depth + "1" + "}" * depth)


def of_size(size):
    return {"a": "x" * (size - len('{"a":""}'))}


EDGES = {
    "size": (of_size(MAX_DATA_BYTES), of_size(MAX_DATA_BYTES + 1), "too_large"),
    "depth": (nested(MAX_DEPTH), nested(MAX_DEPTH + 1), "too_deep"),
}


@pytest.mark.parametrize("op", ["Submit", "Publish", "Inject"])
@pytest.mark.parametrize("edge", EDGES)
async def test_data_is_taken_up_to_its_limit_and_no_further(core, admin, op, edge):
    most, too_much, refusal = EDGES[edge]
    with quickly(core):
        assert code(await admin.ask(op, bodies()[op] | {"data": too_much})) == refusal
    assert code(await admin.ask(op, bodies()[op] | {"data": most})) == "ok"


@pytest.mark.parametrize("edge", EDGES)
async def test_a_steps_arguments_and_effects_are_refused_past_the_limit(stack, core, owner, edge):
    _, data, refusal = EDGES[edge]
    for effects in (
        {"move": {"to": "done", "data": data, "entered": 1}},
        {"emits": [{"type": "it.fits", "data": {}}, {"type": "it.does-not", "data": data}]},
        {"spawns": [{"workflow": "bill", "data": {}}, {"workflow": "bill", "data": data}]},
    ):
        task, step = await claimed_job(stack.reach, owner)
        with quickly(core):
            call = {"tool": "echo", "args": {"value": data}, "step": step}
            assert code(await owner.ask("Call", call)) == refusal
            assert (await owner.ask("Commit", {"step": step} | effects))["ok"] == "refused"
        [item] = await stack.reach.inbox(task_id=task.id)
        assert "limit" in item.summary or "levels" in item.summary
        assert not await stack.reach.tasks(parent_id=task.id)
        assert "it.fits" not in str((await stack.reach.task(task.id)).events)


async def test_a_huge_error_is_cut_and_its_step_reaches_the_inbox(stack, owner):
    task, step = await claimed_job(stack.reach, owner)
    commit = {"step": step, "error": "x" * 2 * MAX_DATA_BYTES, "retryable": False}
    assert (await owner.ask("Commit", commit))["ok"] == "stored"
    assert [item.kind for item in await stack.reach.inbox(task_id=task.id)] == ["dead_step"]


async def test_a_result_is_taken_up_to_its_limit_and_no_further(stack, core):
    most = MAX_RESULT_BYTES - len('""')
    assert len((await stack.reach.call("blob", {"size": most}, agent="owner")).data) == most
    await stack.reach.call("blob", {"depth": MAX_DEPTH}, agent="owner")
    for args, refusal in (
        ({"size": most + 1}, "too_large"),
        ({"size": 5 * most}, "too_large"),
        ({"depth": MAX_DEPTH + 1}, "too_deep"),
    ):
        with quickly(core), pytest.raises(ToolError) as error:
            await stack.reach.call("blob", args, agent="owner")
        assert error.value.code == refusal


@pytest.mark.parametrize(
    ("op", "field", "most"),
    [("Submit", "key", 512), ("Publish", "type", 200), ("Publish", "id", 512)],
)
async def test_a_name_is_measured_in_bytes(admin, op, field, most):
    assert code(await admin.ask(op, bodies()[op] | {field: "é" * (most // 2)})) == "ok"
    refusal = await admin.ask(op, bodies()[op] | {field: "é" * (most // 2) + "x"})
    assert f"the limit is {most} bytes" in refusal["error"]["message"]


async def test_the_sdk_refuses_what_no_frame_could_carry(stack):
    with pytest.raises(ReachError, match="over the limit"):
        await stack.reach.submit("bill", of_size(MAX_RESULT_BYTES + 1))
    with pytest.raises(ReachError, match="nested"):
        await stack.reach.submit("bill", nested(200))


async def test_effects_that_no_frame_could_carry_fail_their_step_and_reach_the_inbox(stack):
    task = await stack.run("bill", {"how": "huge emits", "lines": [{}] * 9})
    [item] = await stack.reach.inbox(task_id=task.id)
    assert (task.state, item.kind) == ("new", "dead_step")
    assert "over the limit" in item.summary


AWKWARD = {
    "long text": json.dumps("x" * 100_000),
    "NUL": r'"a\u0000b"',
    "a huge number": "9" * 30,
    "infinity": "-1e400",
    "NaN": "NaN",
    "NaN within": '{"a":[NaN]}',
    "the first instant": '"0001-01-01T00:00:00+14:00"',
    "deep": json.dumps(nested(150)),
}


def places(kind, body):
    """Copies of the body with a mark in each field in turn, those of its parts too."""
    for field in kind.model_fields:
        yield field, body | {field: "MARK"}
        if isinstance(part := body.get(field), dict):
            for inner in part:
                yield f"{field}.{inner}", body | {field: part | {inner: "MARK"}}


@pytest.mark.parametrize("op", REQUESTS)
async def test_no_awkward_value_in_any_field_fails_the_core(core, admin, owner, op):
    kind = REQUESTS[op]
    asked = {
        (field, name): (op, json.dumps(body).replace('"MARK"', text).encode())
        for name, text in AWKWARD.items()
        for field, body in places(kind, bodies()[op])
    }
    asked |= {("the body", name): (op, text.encode()) for name, text in AWKWARD.items()}
    with quickly(core):
        replies = await (admin if "admin" in kind.senders else owner).ask_all(asked.values())
    for case, reply in zip(asked, replies, strict=True):
        assert code(reply) != "internal" and len(str(reply.get("error"))) < 20_000, case


async def test_a_million_wrong_items_cost_no_more_than_reading_them(core, admin, owner):
    wrong_list = "[" + "0," * 1_000_000 + "0]"
    wrong_keys = json.dumps({f"{number} ": 0 for number in range(300_000)})
    for op, kind in REQUESTS.items():
        for field, info in kind.model_fields.items():
            if (form := get_origin(info.annotation)) in (list, dict) and info.annotation != Data:
                text = wrong_list if form is list else wrong_keys
                body = json.dumps(bodies()[op] | {field: "MARK"}).replace('"MARK"', text)
                with quickly(core):
                    reply = await (admin if "admin" in kind.senders else owner).ask(
                        op, body.encode()
                    )
                assert code(reply) != "ok", (op, field)


@pytest.mark.parametrize(
    "frame",
    [b"\n" * 8_000_000, b"[" * 8_000_000, b"1" * 8_000_000, b"[]," * (MAX_FRAME_BYTES // 3 + 1)],
    ids=["blank lines", "brackets", "digits", "too long"],
)
async def test_a_hopeless_frame_is_set_aside_quickly(stack, core, owner, frame):
    async with Wire.open(stack.amqp_url) as broker:
        aside = await broker.channel.get_queue(SET_ASIDE_QUEUE)
        with quickly(core):
            await owner.send(frame)
            kept = await eventually(lambda: aside.get(no_ack=True, fail=False))
            assert code(await owner.ask("WhoAmI", {})) == "ok"
    assert frame.startswith(kept.body)


@pytest.mark.parametrize("how", ["data", "emits", "calls at once"])
async def test_ten_times_the_lines_cost_at_most_about_ten_times_as_much(stack, how):
    workers = [psutil.Process(stack.running(name)[0].pid) for name in ("core", "biller")]

    async def cost(count, times):
        before = cpu(*workers)
        for _ in range(times):
            lines = [{"sku": new_id(), "name": "Blue mug", "price": 4.5} for _ in range(count)]
            task = await stack.reach.submit("bill", {"how": how, "lines": lines})
            assert (await stack.reach.wait(task.id)).data["billed"] == lines
        return cpu(*workers) - before

    # The same number of lines in all, so linear cost gives 1 and quadratic cost gives 10.
    usual = 700 if how == "data" else 70
    small, large = await cost(usual, 10), await cost(10 * usual, 1)
    assert large < 2 * small + 0.2
