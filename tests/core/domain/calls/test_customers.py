"""One customer's trouble stays its own, on two shared cores."""

import asyncio

import pytest

from reach_contracts.errors import ToolError
from reach_coordinator.testing import eventually
from tests.support.scripted import http_tool

pytestmark = pytest.mark.slow

SPLITS = {"per": 'per = "args.shop"', "fair": 'fair_by = "args.shop"'}
KINDS = [f"{trouble}_{split}" for trouble in ("sick", "throttled", "down") for split in SPLITS]
MORE = """
may_call = ["*"]
concurrency = 64

[limits.carrier]
rate = "1000/s"
burst = 50
[limits.turns]
concurrency = 2
fair_by = "args.shop"
[limits.short]
concurrency = 1
per = "args.shop"
queue = 2
"""


def config(url):
    """Each shop has a path of its own at the receiver, for its faults."""

    def tool(name, policy):
        return http_tool(name, url, f'effect = "read"\ntimeout = "60s"\n{policy}').replace(
            f'/{name}"', f'/{name}/{{shop}}"'
        )

    parts = [MORE, tool("turns", 'limits = ["turns"]'), tool("short", 'limits = ["short"]')]
    for name in KINDS:
        parts.append(f"[limits.{name}]\nconcurrency = 4\n{SPLITS[name.partition('_')[2]]}\n")
        parts.append(tool(name, f'limits = ["{name}", "carrier"]\nretries = 10\nbackoff = "10ms"'))
    parts.append(tool("first", 'limits = ["sick_per"]\nretries = 0\nfallback = "second"'))
    return "".join([*parts, tool("second", "retries = 0")])


async def begin(stack, tool, shops):
    bodies = (f"await ctx.call({tool!r}, {{'shop': {shop!r}, **ref}}); return 1" for shop in shops)
    return await asyncio.gather(*map(stack.begin, bodies))


async def ask(stack, tool, shop):
    """Outside a task, so an open breaker would fail it."""
    return await asyncio.wait_for(stack.reach.call(tool, {"shop": shop}, agent="worker"), 30)


async def waiting_at(stack, name):
    [status] = [each for each in await stack.reach.limits() if each.name == name]
    return sum(each.waiting for each in status.priorities)


async def until_parked(stack, tasks):
    parked = "SELECT count(*) FROM steps WHERE status = 'parked' AND task_id = ANY($1)"

    async def all_parked():
        return (await stack.sql(parked, [task.id for task in tasks]))[0][0] == len(tasks)

    await eventually(all_parked)


@pytest.mark.parametrize("tool", ["sick_per", "sick_fair"])
async def test_healthy_shops_do_not_notice_one_that_gets_500s(stack, receiver, tool):
    faults = receiver.faults[f"/{tool}/sick"]
    faults.extend([500] * 1000)
    tasks = await begin(stack, tool, ["sick"] * 50)
    await until_parked(stack, tasks)
    answers = await asyncio.gather(*(ask(stack, tool, f"shop{n % 5}") for n in range(20)))
    assert {answer.source for answer in answers} == {"live"}
    assert len(receiver.seen(f"/{tool}/sick")) < 50  # healthy answers did not close its breaker
    faults.clear()
    assert [await stack.result(task) for task in tasks] == [1] * 50


@pytest.mark.parametrize("tool", ["throttled_per", "throttled_fair"])
async def test_a_429_pauses_its_shop_and_not_the_limits_that_it_shares(stack, receiver, tool):
    receiver.faults[f"/{tool}/greedy"].append((429, {"retry-after": "600"}))
    await until_parked(stack, await begin(stack, tool, ["greedy"]))
    await until_parked(stack, await begin(stack, tool, ["greedy"] * 3))
    await asyncio.gather(*(ask(stack, tool, f"shop{n}") for n in range(10)))
    assert len(receiver.seen(f"/{tool}/greedy")) == 1
    assert await waiting_at(stack, tool) == 3


@pytest.mark.parametrize("tool", ["down_per", "down_fair"])
async def test_a_service_that_is_down_for_every_shop_is_spared(stack, receiver, tool):
    shops = [f"shop{n}" for n in range(100)]
    for shop in shops:
        receiver.faults[f"/{tool}/{shop}"].extend([503] * 1000)
    tasks = [task for shop in shops for task in await begin(stack, tool, [shop])]
    await until_parked(stack, tasks)
    assert sum(hit.path.startswith(f"/{tool}/") for hit in receiver.hits) < 70
    for shop in shops:
        receiver.faults[f"/{tool}/{shop}"].clear()
    assert [await stack.result(task) for task in tasks] == [1] * 100


async def test_a_shop_whose_fallback_fails_too_leaves_both_tools_to_the_others(stack, receiver):
    for path in ("/first/lost", "/second/lost"):
        receiver.faults[path].extend([500] * 1000)
    for _ in range(20):
        with pytest.raises(ToolError):
            await ask(stack, "first", "lost")
    assert (await ask(stack, "first", "well")).source == "live"
    receiver.faults["/first/unlucky"].append(500)
    assert (await ask(stack, "first", "unlucky")).source == "fallback"
    assert (await ask(stack, "second", "well")).source == "live"


async def test_a_shop_with_one_task_starts_within_a_few_grants_of_a_full_limit(stack, receiver):
    receiver.faults["/turns/big"].extend([gate := asyncio.Event()] * 2)
    tasks = await begin(stack, "turns", ["big"] * 100)
    await until_waiting(stack, "turns", 98)
    tasks += await begin(stack, "turns", ["small"])
    await until_waiting(stack, "turns", 99)
    gate.set()
    await asyncio.gather(*map(stack.result, tasks))
    sent = await stack.sql("SELECT task_id FROM calls WHERE tool = 'turns' ORDER BY started_at")
    assert tasks[-1].id in [row[0] for row in sent[:5]]


async def test_a_shop_that_overflows_its_queue_sheds_only_its_own_calls(stack, receiver):
    for shop in ("flood", "calm"):
        receiver.faults[f"/short/{shop}"].append(gate := asyncio.Event())
    calm = await begin(stack, "short", ["calm"] * 3)
    await begin(stack, "short", ["flood"] * 10)
    shed = "SELECT FROM calls WHERE tool = 'short' AND error ->> 'code' = 'busy' OFFSET 6"
    await eventually(lambda: stack.sql(shed))
    gate.set()
    assert [await stack.result(task) for task in calm] == [1] * 3
    assert not await stack.sql(
        "SELECT FROM calls WHERE args ->> 'shop' = 'calm' AND error IS NOT NULL"
    )


async def until_waiting(stack, name, count):
    async def that_many_wait():
        return await waiting_at(stack, name) == count

    await eventually(that_many_wait)
