"""Admission on real tables, one transaction at a time, with more customers than a round sees."""

import asyncio
import itertools
import json
import random
from collections import Counter
from datetime import UTC, datetime
from decimal import Decimal

import pytest

from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_core.db.migrate import migrate
from reach_core.db.pool import INDEX_LOOKUPS, open_pool
from reach_core.domain.calls import outcomes, states
from reach_core.domain.limits.lanes import limit_of, read_lane
from reach_core.domain.rows import OpenCall
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Change, Unit
from reach_core.store.admission import admit_calls, wake_lines
from reach_core.store.storage import Storage

URGENT, HIGH, NORMAL, LOW = range(4)
BY_SHOP = {"concurrency": 1, "fair_by": "args.shop"}
COUNTS = [
    "SELECT * FROM trunks WHERE waiting <> 0 OR running <> 0 ORDER BY 1, 2",
    "SELECT lane, priority, trunk, waiting FROM lines ORDER BY 1, 2",
    "SELECT name, waiting, running FROM buckets WHERE waiting <> 0 OR running <> 0 ORDER BY 1",
]
ROWS_READ = """
SELECT sum(pg_stat_get_xact_tuples_returned(oid) + pg_stat_get_xact_tuples_fetched(oid))
FROM pg_class WHERE relnamespace = 'reach'::regnamespace
"""


class Limiter:
    """Each tool is named for its limits, a letter each."""

    def __init__(self, pool):
        self.pool = pool
        self.ids = itertools.count()
        self.waiting, self.running, self.granted = {}, {}, []
        self.rows_read = 0

    def configure(self, **limits):
        tool = {"kind": "http", "url": "http://127.0.0.1/"}
        sets = (each for n in (1, 2, 3) for each in itertools.combinations(limits, n))
        tools = {"".join(names): tool | {"limits": names} for names in sets}
        agents = {"a": {}, "b": {}, "heavy": {"weight": 3}}
        config = Config.model_validate({"limits": limits, "tools": tools, "agents": agents})
        self.rules = Rules(1, config, {}, Broker("amqp://localhost"))

    def call(self, tool, priority=NORMAL, agent="a", cost=0, **args):
        id, now = f"{next(self.ids):06}", datetime.now(UTC)
        facts = (id, None, agent, None, None, tool, "read", False, "", now, json.dumps(args), None)
        return OpenCall(*facts, cost, Decimal(0), id, None, priority, queued_at=now)

    async def transact(self, asked=(), ended=(), raised=(), unsent=()):
        async with self.pool.acquire() as connection, connection.transaction():
            before = await connection.fetchval(ROWS_READ)
            unit = Unit(datetime.now(UTC), self.rules, "core")
            storage = Storage(connection, unit)
            await storage.load([Change(None, call_ids=[id]) for id in (*ended, *raised, *unsent)])
            for id in raised:
                unit.open_calls[id].priority = URGENT
            for id in ended:
                states.succeed(unit, unit.open_calls[id], "null", "cache")
                assert self.running.pop(id, None) or self.waiting.pop(id)
            for id in unsent:
                outcomes.turned_back(unit, unit.open_calls[id], outcomes.requeue)
                self.waiting[id] = self.running.pop(id)
            for call in asked:
                states.register(unit, call)
                states.enqueue(unit, call)
                self.waiting[call.id] = call
            await storage.save()
            wait = await admit_calls(connection, unit, admitting=True)
            self.rows_read = await connection.fetchval(ROWS_READ) - before
        for call in unit.calls_to_run:
            self.running[call.id] = self.waiting.pop(call.id)
            self.granted.append(call)
        self.check_slots()
        return wait

    def check_slots(self):
        used = Counter(b for call in self.running.values() for b in read_lane(call.lane).buckets)
        for bucket, count in used.items():
            assert count <= (limit_of(self.rules, bucket).concurrency or count)

    async def serve(self, count, field="shop"):
        """Ends the oldest running call until that many more are granted, and says whose."""
        start = len(self.granted)
        async with asyncio.timeout(60):
            while len(self.granted) < start + count:
                await self.transact(ended=list(self.running)[:1])
        return [json.loads(call.args)[field] for call in self.granted[start : start + count]]

    async def check_counts(self):
        async with self.pool.acquire() as connection:
            kept = [await connection.fetch(query) for query in COUNTS]
            await connection.execute("BEGIN; CALL recount_lines()")
            assert kept == [await connection.fetch(query) for query in COUNTS]
            await connection.execute("ROLLBACK")


@pytest.fixture
async def limiter(own_database):
    pool = await open_pool(await own_database(), 1, INDEX_LOOKUPS | {"synchronous_commit": "off"})
    await migrate(pool)
    yield Limiter(pool)
    await pool.close()


@pytest.mark.parametrize(
    ("limits", "tool"),
    [
        ({"x": BY_SHOP}, "x"),
        ({"x": BY_SHOP | {"per": "args.region"}}, "x"),
        ({"x": BY_SHOP, "y": {"concurrency": 1, "per": "args.host"}}, "xy"),
        ({"x": BY_SHOP, "y": BY_SHOP | {"concurrency": 5}, "z": {"concurrency": 9}}, "xyz"),
    ],
    ids=["alone", "within a part", "a shop with many parts", "several limits"],
)
async def test_one_call_behind_anothers_thousand_goes_within_two_grants(limiter, limits, tool):
    limiter.configure(**limits)
    calls = [limiter.call(tool, shop="big", region="eu", host=n % 100) for n in range(1000)]
    await limiter.transact(calls)
    assert await limiter.serve(5) == ["big"] * 5
    await limiter.transact([limiter.call(tool, shop="small", region="eu", host="own")])
    assert "small" in await limiter.serve(2)


async def test_every_shop_goes_once_before_any_goes_twice(limiter):
    limiter.configure(x=BY_SHOP | {"concurrency": 3})
    await limiter.transact([limiter.call("x", shop=n // 3) for n in range(150)])
    order = [json.loads(call.args)["shop"] for call in limiter.granted] + await limiter.serve(97)
    assert sorted(order[:50]) == sorted(order[50:]) == list(range(50))


async def test_one_shop_alone_uses_everything_and_saves_up_no_debt(limiter):
    limiter.configure(x=BY_SHOP | {"concurrency": 8})
    await limiter.transact([limiter.call("x", shop="first") for _ in range(80)])
    assert len(limiter.running) == 8
    await limiter.serve(40)
    await limiter.transact([limiter.call("x", shop="late") for _ in range(20)])
    assert Counter(await limiter.serve(20)) == {"first": 10, "late": 10}


async def test_a_shop_gains_nothing_by_calling_through_more_agents_and_tools(limiter):
    limiter.configure(x=BY_SHOP, y={"concurrency": 9})
    ways = list(itertools.product(["x", "xy"], "ab")) * 10
    calls = [limiter.call(tool, agent=agent, shop="many") for tool, agent in ways]
    await limiter.transact(calls + [limiter.call("x", shop="one") for _ in range(40)])
    assert Counter(await limiter.serve(40))["one"] in (19, 20, 21)


async def test_shops_share_tokens_by_their_agents_weights(limiter):
    limiter.configure(x=BY_SHOP | {"tokens": 10**9})
    kinds = [("large", "a", 30), ("small", "a", 10), ("heavy", "heavy", 30)] * 30
    await limiter.transact([limiter.call("x", NORMAL, a, cost, shop=s) for s, a, cost in kinds])
    served = Counter(await limiter.serve(35))
    assert served == pytest.approx({"large": 5, "small": 15, "heavy": 15}, abs=1)


async def test_priority_comes_before_turns_and_the_lower_classes_keep_a_tenth(limiter):
    limiter.configure(x=BY_SHOP)
    await limiter.transact([limiter.call("x", LOW, shop=n, rank="low") for n in range(60)])
    await limiter.transact([limiter.call("x", URGENT, shop=n, rank="urgent") for n in range(60)])
    assert await limiter.serve(20, "rank") == (["urgent"] * 9 + ["low"]) * 2


async def test_without_fair_by_the_parts_of_a_shared_limit_go_in_the_order_they_came(limiter):
    limiter.configure(x={"concurrency": 1}, y={"concurrency": 1, "per": "args.shop"})
    await limiter.transact([limiter.call("xy", shop=n // 2) for n in range(60)])
    assert await limiter.serve(59) == [n // 2 for n in range(1, 60)]


async def test_a_call_that_needs_two_parts_goes_though_each_has_a_rival(limiter):
    limiter.configure(
        x={"concurrency": 1, "per": "args.shop"}, y={"concurrency": 1, "per": "args.shop"}
    )
    await limiter.transact([limiter.call(tool, LOW, shop=1, by=tool) for tool in "xy" * 20])
    await limiter.transact([limiter.call("xy", shop=1, by="both")])
    assert "both" in await limiter.serve(2, "by")


async def test_raising_a_split_limit_frees_its_waiters(limiter):
    limiter.configure(x={"rate": "1/h", "per": "args.shop"})
    await limiter.transact([limiter.call("x", shop=n // 2) for n in range(100)])
    old = limiter.rules.config
    limiter.configure(x={"rate": "1000/s", "per": "args.shop"})
    await wake_lines(limiter.pool, old, limiter.rules.config)
    assert sorted(await limiter.serve(50)) == list(range(50))


@pytest.mark.parametrize(
    "limit",
    [
        {"rate": "1/h", "per": "args.shop"},
        {"concurrency": 1, "per": "args.shop"},
        {"concurrency": 1, "fair_by": "args.shop"},
        {"concurrency": 1, "per": "args.region", "fair_by": "args.shop"},
    ],
    ids=["a rate each", "a slot each", "turns", "turns within a part"],
)
async def test_a_call_reads_few_rows_though_a_thousand_customers_wait(limiter, limit):
    limiter.configure(x=limit, y={"concurrency": 5})
    await limiter.transact([limiter.call("x", shop=n // 2, region="eu") for n in range(2000)])
    await limiter.transact([limiter.call("y")])
    unrelated = limiter.rows_read
    await limiter.transact(ended=list(limiter.running)[:1])
    assert 0 < unrelated < 150 and 0 < limiter.rows_read < 150
    assert len(limiter.waiting) > 990


def some_limit(rng):
    size = rng.choice([{"concurrency": 1}, {"concurrency": 3}, {"rate": 400}, {"tokens": 4000}])
    splits = {key: rng.choice([None, "args.shop", "args.region"]) for key in ("per", "fair_by")}
    return size | splits | {"token_burst": 20}


@pytest.mark.parametrize("seed", range(8))
async def test_every_call_goes_with_no_prompting_and_the_counts_stay_true(limiter, seed):
    rng = random.Random(seed)
    limiter.configure(**{name: some_limit(rng) for name in "xyz"})
    tools = rng.sample(list(limiter.rules.config.tools), 3)

    def some_call():
        args = {"shop": rng.randrange(25), "region": rng.randrange(2), "cost": rng.choice([5, 20])}
        return limiter.call(rng.choice(tools), rng.choice([HIGH, LOW]), rng.choice("aab"), **args)

    def some(ids, most):
        return rng.sample(list(ids), min(len(ids), rng.randint(0, most)))

    for _ in range(10):
        ended = some(limiter.running, 3) + some(limiter.waiting, 2)
        wait = await limiter.transact(
            [some_call() for _ in range(12)], ended, some(limiter.waiting, 1)
        )
    await limiter.check_counts()
    async with asyncio.timeout(60):
        while limiter.waiting or limiter.running:
            assert limiter.running or wait is not None, "calls wait, and nothing will wake them"
            if not (ended := some(limiter.running, 4)):
                await asyncio.sleep(0 if limiter.running else wait)
            wait = await limiter.transact(ended=ended)
    await limiter.check_counts()
    assert not await limiter.pool.fetch("SELECT FROM lines")


@pytest.mark.parametrize(
    "scarce", [{"rate": "2/d"}, {"rate": "2/d", "per": "args.shop"}, {"tokens": "100/d"}]
)
async def test_a_call_that_missed_its_moment_keeps_its_turn_at_a_slow_limit(limiter, scarce):
    limiter.configure(x=scarce, y={"concurrency": 9})
    first, second = (limiter.call("xy", cost=50, shop="north") for _ in range(2))
    await limiter.transact([first, second])
    await limiter.transact(unsent=[first.id])
    await limiter.serve(2 - len(limiter.granted))
    await limiter.transact(ended=[first.id])
    assert [call.id for call in limiter.granted] == [first.id, first.id]
    counted = "SELECT sum(granted), sum(tokens) FROM limit_samples WHERE name = 'x'"
    assert tuple(await limiter.pool.fetchrow(counted)) == (1, 50)
    await limiter.check_counts()
