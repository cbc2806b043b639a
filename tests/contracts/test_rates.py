import copy

import pytest

from reach_contracts.config import LimitConfig
from reach_contracts.units import Rate


@pytest.mark.parametrize("written", ["100/h", "3600/h", "120/min", "5/10s", "0.5/s", "1000/day"])
def test_a_rate_keeps_its_unit_through_storage(written):
    limit = LimitConfig(rate=written)
    stored = LimitConfig.model_validate_json(copy.deepcopy(limit).model_dump_json())
    assert (Rate.of(stored.rate).written, stored.rate) == (written, limit.rate)


@pytest.mark.parametrize(
    ("number", "written"),
    [(200, "200/s"), (2.5, "2.5/s"), (0.5, "30/min"), (100 / 3600, "100/h"), (1e-9, "1e-09/s")],
)
def test_a_bare_number_reads_in_the_shortest_period_that_makes_it_whole(number, written):
    assert Rate.of(LimitConfig(rate=number).rate).written == written
