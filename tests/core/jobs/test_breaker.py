from reach_contracts.errors import ToolError
from reach_core.jobs.breaker import Breaker, Breakers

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


def sent(breakers, customers, now, error=DOWN):
    """The customers whose calls were let through, one after another."""
    let_through = []
    for call, customer in enumerate(customers):
        if not breakers.wait(customer, now):
            breakers.record(customer, f"{now}.{call}", error, now)
            let_through.append(customer)
    return let_through


def test_one_customers_failures_stop_only_its_own_calls():
    breakers = Breakers()
    assert len(sent(breakers, ["sick"] * 50, now=0)) == 5
    assert sent(breakers, ["well", "sick", None], now=0, error=None) == ["well", None]


def test_an_outage_gets_a_few_probes_however_many_customers_call():
    breakers, customers = Breakers(), [str(n) for n in range(200)]
    assert len(sent(breakers, customers, now=0)) == 5
    assert sum(len(sent(breakers, customers, now)) for now in range(1, 120)) < 30
    assert sent(breakers, customers, now=135, error=None) == customers


def test_customers_that_fail_for_good_do_not_keep_it_open_for_the_rest():
    breakers, sick = Breakers(), list("abcde")
    for now in range(60):
        sent(breakers, sick, now)
    assert [breakers.wait(f"well{n}", now=59) for n in range(20)] == [0] * 20


def test_429s_are_everyones_only_when_several_customers_begin_to_get_them_together():
    breakers = Breakers()
    assert not any(breakers.throttles_everyone("greedy", now) for now in range(100))
    for customer in "abcdefgh":
        sent(breakers, ["well"] * 10, now=100, error=None)
        assert not breakers.throttles_everyone(customer, now=100)
    assert [breakers.throttles_everyone(each, now=100) for each in "vwxyz"][-1]
