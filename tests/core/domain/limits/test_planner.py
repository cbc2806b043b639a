"""The planner on a simulated clock. As in a core, state passes through JSON between rounds."""

import bisect
import random
from collections import Counter, deque
from dataclasses import dataclass, field

import orjson
import pytest

from reach_contracts.config import LimitConfig
from reach_core.domain.limits.buckets import Bucket, State
from reach_core.domain.limits.lines import Line, Waiter
from reach_core.domain.limits.planner import LOOKAHEAD_SECONDS, plan

pytestmark = pytest.mark.slow

URGENT, HIGH, NORMAL, LOW = range(4)
seeded = pytest.mark.parametrize("seed", range(25))


@dataclass(eq=False)
class Flow:
    """Equal calls from one agent. By default, more than can ever be served."""

    limits: str
    priority: int = NORMAL
    agent: str = "a"
    weight: float = 1
    cost: int = 0
    lasts: float = 0.05
    backlog: int = 10**9
    shop: str = ""  # its value of `fair_by`, at each of its limits
    ticket: float | None = None
    sent: list[float] = field(default_factory=list)

    def running(self, now):
        return len(self.sent) - bisect.bisect_right(self.sent, now - self.lasts)


class World:
    def __init__(self, *flows, **limits):
        self.flows = list(flows)
        self.limits = {name: LimitConfig(**limit) for name, limit in limits.items()}
        self.states = {name: State() for name in limits}
        self.now = 1_800_000_000.0
        self.order = []
        self.depth = 24  # the calls that a round sees of each flow

    def run(self, seconds, gap=lambda: 0.02):
        until = self.now + seconds
        while self.now < until:
            self.round()
            self.now += gap()
        return self

    def starved(self, within):
        """The flows that are not served twice more, once the first burst is spent."""
        self.run(1)
        until, goals = self.now + within, {flow: len(flow.sent) + 2 for flow in self.flows}
        while (behind := [f for f in goals if len(f.sent) < goals[f]]) and self.now < until:
            self.run(0.5)
        return behind

    def round(self):
        buckets = {
            name: Bucket(name, limit, self.states[name], self.running(name, self.now), self.now)
            for name, limit in self.limits.items()
        }
        flows = {self.line(flow, buckets): flow for flow in self.flows}
        for line, _, send_at in plan(list(flows), self.now):
            assert self.now <= send_at <= self.now + LOOKAHEAD_SECONDS
            bisect.insort(flows[line].sent, send_at)
            flows[line].backlog -= 1
            self.order.append(flows[line])
        for line, flow in flows.items():
            flow.ticket = line.ticket
        for name, bucket in buckets.items():
            self.states[name] = State(**orjson.loads(orjson.dumps(bucket.state_at(self.now))))

    def line(self, flow, buckets):
        since = flow.sent[-1] if flow.sent else 0
        numbers = range(len(flow.sent), len(flow.sent) + min(flow.backlog, self.depth))
        waiters = deque(Waiter(f"{id(flow)}.{each}", since, flow.cost) for each in numbers)
        mine = [buckets[name] for name in flow.limits]
        line = Line(flow.agent, flow.priority, mine, flow.weight, flow.running(self.now), waiters)
        line.parties = [self.party(f"{name}#{flow.shop}") for name in flow.limits if flow.shop]
        line.ticket = flow.ticket
        if waiters and line.ticket is None:
            line.take_ticket()
        return line

    def party(self, name):
        state = self.states.setdefault(name, State())
        return Bucket(name, LimitConfig.model_construct(), state, 0, self.now)

    def running(self, name, now):
        return sum(flow.running(now) for flow in self.flows if name in flow.limits)

    def sends(self, name):
        sends = [(at, flow) for flow in self.flows if name in flow.limits for at in flow.sent]
        return sorted(sends, key=lambda send: send[0])


def some_rate(rng):
    return {"rate": rng.choice([5, 20, 60]), "burst": rng.choice([1, 3, 20])}


def some_tokens(rng):
    return {"tokens": rng.choice([300, 1000]), "token_burst": rng.choice([50, 200])}


def some_slots(rng):
    return {"concurrency": rng.randint(1, 4)}


def random_world(rng, kinds=(some_rate, some_tokens, some_slots), most_limits=2):
    limits = {name: rng.choice(kinds)(rng) | rng.choice(kinds)(rng) for name in "xyz"}
    flows = [
        Flow(
            "".join(rng.sample("xyz", rng.randint(1, most_limits))),
            priority=rng.randrange(4),
            agent=f"agent{number}",
            weight=rng.choice([1, 2]),
            cost=rng.choice([10, 20, 50]),
            lasts=rng.uniform(0.01, 0.1),
        )
        for number in range(rng.randint(2, 6))
    ]
    return World(*flows, **limits)


def most_in_a_second(amounts):
    moments = [at for at, _ in amounts]
    return max(
        (
            sum(amount for _, amount in amounts[first : bisect.bisect_left(moments, at + 1)])
            for first, at in enumerate(moments)
        ),
        default=0,
    )


@seeded
def test_no_limit_is_ever_exceeded_however_irregular_the_rounds(seed):
    rng = random.Random(seed)
    world = random_world(rng).run(20, lambda: rng.choice([0, 0.003, 0.02, 0.02, 0.05, 0.7]))
    assert world.order
    for name, limit in world.limits.items():
        sends = world.sends(name)
        if limit.rate:
            assert most_in_a_second([(at, 1) for at, _ in sends]) <= limit.rate + limit.burst
        if limit.tokens:
            costs = [(at, flow.cost) for at, flow in sends]
            assert most_in_a_second(costs) <= limit.tokens + limit.token_burst
        if limit.concurrency:
            for at, _ in sends:
                in_flight = sum(began <= at < began + flow.lasts for began, flow in sends)
                assert in_flight <= limit.concurrency


@seeded
@pytest.mark.parametrize(
    "shape",
    [{"most_limits": 1}, {"kinds": (some_slots,)}, {"most_limits": 2}],
    ids=["one limit of any kind", "several concurrencies", "two of any kind"],
)
def test_every_flow_keeps_moving(seed, shape):
    assert not random_world(random.Random(seed), **shape).starved(within=60)


@pytest.mark.parametrize("seed", [263, 317, 640, 707, 843, 949])
def test_a_flow_whose_turns_go_to_others_of_its_class_keeps_moving(seed):
    """These are the rare arrangements in which that happens every time."""
    assert not random_world(random.Random(seed), most_limits=3).starved(within=120)


def between_rivals(rng, priority, rivals):
    """A flow that needs a slot and a rate, each of which has a rival of its own."""
    both = Flow("xy", priority, cost=50)
    for_slots = Flow("x", rng.choice(rivals), "b", lasts=rng.uniform(0.03, 0.3))
    for_rate = Flow("y", rng.choice(rivals), "c", cost=rng.choice([10, 50]))
    rate = rng.choice([some_rate, some_tokens])(rng)
    return World(both, for_slots, for_rate, x=some_slots(rng), y=rate)


@seeded
def test_a_call_goes_though_different_rivals_saturate_its_limits(seed):
    rng = random.Random(seed)
    world = between_rivals(rng, rng.randrange(4), range(4))
    assert not world.starved(within=20)
    limit, seconds = world.limits["y"], 10
    since = world.now
    sends = [flow for at, flow in world.run(seconds).sends("y") if at >= since]
    used = len(sends) if limit.rate else sum(flow.cost for flow in sends)
    assert used >= 0.85 * (limit.rate or limit.tokens) * seconds


@seeded
def test_urgent_calls_with_two_limits_outnumber_the_low_ones_at_the_scarcer(seed):
    urgent, *rivals = between_rivals(random.Random(seed), URGENT, [LOW]).run(10).flows
    assert len(urgent.sent) > min(len(rival.sent) for rival in rivals)


def test_a_slow_rate_waits_for_a_slot_and_the_slot_does_not_wait_for_it():
    both, for_slots, for_rate = Flow("xy", URGENT), Flow("x", LOW, "b"), Flow("y", LOW, "c")
    World(both, for_slots, for_rate, x={"concurrency": 1}, y={"rate": "6/min"}).run(45)
    assert (len(both.sent), len(for_rate.sent)) == (5, 0)
    assert len(for_slots.sent) > 0.8 * 45 / 0.06  # a call and the wait for the next round


def test_no_slot_is_kept_for_a_rate_that_nobody_else_can_take():
    throttled, free = Flow("xy", URGENT), Flow("x", LOW)
    World(throttled, free, x={"concurrency": 1}, y={"rate": 2}).run(5)
    assert len(throttled.sent) >= 9 and len(free.sent) > 60


@seeded
def test_a_saturated_rate_is_nearly_all_used(seed):
    rng = random.Random(seed)
    rate = rng.choice([10, 50, 200, 1000])
    flows = [Flow("xy", rng.randrange(4), f"agent{n}") for n in range(rng.randint(1, 4))]
    world = World(*flows, x={"rate": rate, "burst": rng.choice([1, 10])}, y={"rate": rate * 2})
    world.depth = 64
    assert len(world.run(5, lambda: rng.uniform(0, LOOKAHEAD_SECONDS)).order) >= 0.96 * rate * 5


@seeded
def test_the_lower_classes_share_a_tenth_equally(seed):
    rng = random.Random(seed)
    top, *lower = (Flow("x", each) for each in sorted(rng.sample(range(4), rng.randint(2, 4))))
    limit = rng.choice([{"rate": 200, "burst": 10}, {"concurrency": 8}])
    total = len(World(top, *lower, x=limit).run(5).order)
    for flow in lower:
        assert len(flow.sent) == pytest.approx(total / 10 / len(lower), abs=1.5)


@seeded
def test_agents_of_one_class_share_by_weight(seed):
    rng = random.Random(seed)
    flows = [Flow("x", agent=f"agent{n}", weight=rng.choice([0.5, 1, 3])) for n in range(4)]
    total = len(World(*flows, x={"rate": 100}).run(5).order)
    for flow in flows:
        share = flow.weight / sum(each.weight for each in flows)
        assert len(flow.sent) == pytest.approx(total * share, abs=4)


def test_agents_share_tokens_and_not_calls():
    large, small = Flow("x", cost=100), Flow("x", agent="b", cost=10)
    World(large, small, x={"tokens": 1000, "token_burst": 100}).run(20)
    assert len(large.sent) * 100 == pytest.approx(len(small.sent) * 10, rel=0.05)


def test_an_agent_saves_up_nothing_while_it_is_idle():
    steady, late = Flow("x"), Flow("x", agent="b")
    world = World(steady, x={"rate": 100}).run(5)
    world.flows.append(late)
    world.order.clear()
    served = Counter(world.run(1).order)
    assert abs(served[steady] - served[late]) <= 2


@pytest.mark.parametrize("limits", ["x", "xy"])
def test_a_shop_with_one_call_goes_within_two_grants_while_the_rate_stays_full(limits):
    big = Flow(limits, shop="big", backlog=10_000)
    world = World(big, x={"rate": 200, "burst": 10}, y={"concurrency": 50}).run(1)
    for number in range(9):
        small, granted = Flow(limits, shop=f"small{number}", backlog=1), len(world.order)
        small.sent.append(world.now)  # so that its call is the youngest
        world.flows.append(small)
        assert small in world.run(1).order[granted : granted + 2]
    assert len(world.order) >= 0.95 * 200 * 10


@seeded
def test_every_flow_keeps_moving_when_some_take_turns(seed):
    rng = random.Random(seed)
    world = random_world(rng)
    for flow in world.flows:
        flow.shop = rng.choice(["", "north", "south"])
    assert not world.starved(within=60)


def test_an_urgent_call_waits_only_for_what_is_already_granted():
    urgent = Flow("x", URGENT, backlog=1)
    world = World(Flow("x", LOW), x={"rate": 200, "burst": 10}).run(3)
    world.flows.append(urgent)
    asked = world.now
    world.run(1)
    assert urgent.sent[0] - asked <= LOOKAHEAD_SECONDS


def test_a_lower_class_keeps_its_tenth_of_a_limit_that_the_highest_does_not_use():
    normal, low = Flow("y"), Flow("y", LOW)
    flows = Flow("x", URGENT), Flow("xy", HIGH), normal, low
    World(*flows, x={"concurrency": 1}, y={"rate": 100}).run(10)
    assert len(low.sent) >= 0.08 * len(normal.sent) > 50


def test_a_turn_earned_at_a_fast_limit_does_not_take_over_a_slow_one():
    urgent, low = Flow("y", URGENT), Flow("xy", LOW)
    World(Flow("x", URGENT), urgent, low, x={"rate": 200}, y={"rate": 10}).run(20)
    assert 0.1 <= len(low.sent) / len(urgent.sent) <= 0.25


def test_a_call_stuck_at_one_limit_does_not_idle_its_other():
    stuck, free = Flow("xy", URGENT), Flow("y", LOW)
    World(stuck, free, x={"rate": "1/h"}, y={"rate": 100}).run(2)
    assert len(stuck.sent) == 1 and len(free.sent) > 190


def test_a_call_larger_than_the_burst_goes_and_leaves_a_debt():
    huge, small = Flow("x", HIGH, cost=500, backlog=1), Flow("x", cost=10)
    World(huge, small, x={"tokens": 100}).run(10)
    assert small.sent[0] - huge.sent[0] > 4


def test_raising_a_rate_takes_effect_at_once():
    flow = Flow("x")
    world = World(flow, x={"rate": "1/h"}).run(1)
    world.limits["x"] = LimitConfig(rate=100)
    assert len(world.run(1).order) > 90
