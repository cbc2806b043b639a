from reach_contracts.errors import ToolError
from reach_core.jobs.breaker import Breaker

DOWN = ToolError("unavailable", "down", retryable=True)


def test_calls_that_fail_together_open_it_for_the_shortest_pause():
    breaker = Breaker()
    for call in range(64):
        breaker.record(str(call), DOWN, now=0)
    assert breaker.wait(now=0) == 1


def test_each_failed_probe_lengthens_the_pause_up_to_a_ceiling():
    breaker, now = Breaker(), 0
    for call in range(5):
        breaker.record(str(call), DOWN, now)
    pauses = []
    for _ in range(10):
        now += breaker.wait(now) + 0.001
        assert breaker.wait(now) == 0
        pauses.append(breaker.record("probe", DOWN, now))
    assert (pauses[:2], pauses[-1]) == ([1.5, 2.25], 15)
