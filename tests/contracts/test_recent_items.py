from datetime import date

import pytest

from reach_agents import ReachError
from reach_contracts.recent_items import appended


def test_the_newest_items_stay_as_json():
    assert appended("k", None, [1], keep=3) == [1]
    assert appended("k", [1, 2, 3], [date(2030, 1, 2)], keep=3) == [2, 3, "2030-01-02"]


def test_large_items_push_out_older_ones_but_the_newest_always_stays():
    large = ["é" * 50_000 + str(number) for number in range(5)]
    assert appended("k", large[:4], large[4:], keep=50) == large[3:]
    assert appended("k", large, ["x" * 300_000], keep=50) == ["x" * 300_000]


@pytest.mark.parametrize(("earlier", "keep", "why"), [("a", 5, "not a list"), ([], 0, "at least")])
def test_what_cannot_be_a_list_of_recent_items_is_refused(earlier, keep, why):
    with pytest.raises(ReachError, match=why):
        appended("k", earlier, [1], keep)
