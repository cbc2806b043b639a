import random

import pytest

from reach_contracts.config import LimitConfig
from reach_core.domain.limits.buckets import Bucket, State
from reach_core.domain.limits.punctuality import Punctuality

FAST = [LimitConfig(rate=200)]


def test_one_plea_pauses_without_slowing_however_many_calls_brought_it():
    state = State()
    # The last was granted ahead, and sent just after the first answer was stored.
    for now, sent_at in (100.1, 100), (100.11, 100.05), (100.2, 100.13):
        state.throttle(now, 2, sent_at)
    assert (state.paused_until, state.share_at(102.2)) == (102.2, 1)


def test_repeated_pleas_slow_a_limit_to_a_tenth_and_it_recovers_in_half_a_minute():
    state, shares = State(), []
    for second in range(100, 112):
        state.throttle(second, 1, second)
        shares.append(state.share_at(second))
    assert shares[:3] == pytest.approx([1, 0.7, 0.49]) and shares[-1] == 0.1
    assert Bucket("x", LimitConfig(concurrency=20), state, 0, 112).slots == 2
    assert 0.1 < state.share_at(120) < 1 == state.share_at(143)


def test_pleas_far_apart_do_not_slow_a_limit():
    state = State()
    state.throttle(100, 1, 100)
    state.throttle(200, 1, 200)
    assert state.share_at(201) == 1


@pytest.mark.parametrize(("used", "opens_after"), [(10, 0), (100, 0.5), (300, 2.5)])
def test_real_usage_replaces_an_estimate(used, opens_after):
    bucket = Bucket("x", LimitConfig(tokens=100), State(), 0, 1000)
    bucket.take(100, 1000)
    bucket.correct(used - 100, 1000)
    assert max(bucket.ready_at(50) - 1000, 0) == pytest.approx(opens_after, abs=0.1)


@pytest.mark.parametrize(
    ("limit", "cost", "lateness", "missed"),
    [
        ({"rate": 200}, 0, 0.03, False),
        ({"rate": 200}, 0, 0.1, True),
        ({"tokens": 1000}, 5, 0.1, True),
        ({"tokens": 1000}, 500, 0.1, False),
        ({"rate": "1/min"}, 0, 0.5, False),
        ({"concurrency": 2}, 0, 0.5, False),
        ({"concurrency": 2}, 0, 2, True),
    ],
)
def test_a_late_call_is_put_back_only_if_it_could_overrun_its_limit(limit, cost, lateness, missed):
    assert Punctuality().missed([LimitConfig(**limit)], cost, 100, 100 + lateness) is missed


def test_a_core_that_is_always_late_soon_sends_again_and_still_notices_a_stall():
    punctuality = Punctuality()
    missed = [punctuality.missed(FAST, 0, tick / 100, tick / 100 + 0.15) for tick in range(300)]
    assert missed[0] and not any(missed[30:])
    assert punctuality.missed(FAST, 0, 3, 3.4)


def test_a_core_on_an_overloaded_host_still_sends_most_of_its_calls():
    rng, punctuality = random.Random(1), Punctuality()
    missed = [punctuality.missed(FAST, 0, tick, tick + rng.uniform(0, 0.4)) for tick in range(500)]
    assert sum(missed) < 250


def test_an_unused_grant_can_be_used_at_once():
    bucket = Bucket("x", LimitConfig(rate=0.1), State(), 0, 1000)
    bucket.take(0, 1000)
    bucket.give_back(0, 1000, 1001)
    assert bucket.ready_at(0) == pytest.approx(1001, abs=0.1)


def test_a_grant_that_comes_back_late_adds_nothing_to_a_burst():
    bucket = Bucket("x", LimitConfig(rate=0.1, burst=2), State(), 0, 1000)
    bucket.take(0, 1000)
    bucket.take(0, 1009)
    bucket.give_back(0, 1000, 1009.5)
    bucket.take(0, max(1009.5, bucket.ready_at(0)))
    assert bucket.ready_at(0) >= 1019
