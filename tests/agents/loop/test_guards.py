import pytest

from reach_agents import Loop, ReachError
from reach_agents.loop.guards import alike, repeats, unmade
from reach_agents.loop.memory import Exchange, Memory
from reach_agents.loop.observer import LOW, score
from reach_agents.loop.outcome import Action


def made(tool, effect, **args):
    return Action(step=1, tool=tool, args=args, effect=effect, ref="stored")


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ({"id": 7}, {"id": "7", "note": None}, True),
        ({"q": "Blue mugs!"}, {"q": "mugs, blue"}, True),
        ({"q": "蓝色杯子"}, {"q": "蓝色的杯子"}, True),
        ({"id": "A-1001"}, {"id": "A-1002"}, False),
        ({"q": "large blue china mug with lid"}, {"q": "large red china mug with lid"}, False),
        ({"ref": "r"}, {"ref": "r", "offset": 20}, False),
        ({"by": 5}, {"by": -5}, False),
        ({"from": "York", "to": "Leeds"}, {"from": "Leeds", "to": "York"}, False),
    ],
)
def test_calls_are_alike_only_if_they_ask_for_the_same(one, other, same):
    assert alike(one, other) == alike(other, one) == same


def test_reading_again_after_a_write_is_no_repeat():
    look = made("get", "read", id=1)

    assert repeats(look, [look, made("list", "read"), look]) == 2
    assert repeats(look, [look, look, made("cancel", "write", id=1)]) == 0


def test_each_claim_needs_a_write_of_its_own():
    trace = [made("orders.cancel", "write", id=1), made("orders.get", "read", id=2)]

    assert unmade(["orders__cancel"], trace) == []
    assert unmade(["orders.cancel", "orders.cancel", "orders.get"], trace) == [
        "orders.cancel",
        "orders.get",
    ]


def test_rank_alone_lowers_a_score_but_never_makes_it_low():
    assert score(0, failed=False, repeats=0) > score(50, failed=False, repeats=0) >= LOW
    assert max(score(0, failed=True, repeats=0), score(0, failed=False, repeats=1)) < LOW


def test_memory_stays_small_however_long_the_conversation():
    memory = Memory()
    for _ in range(500):
        memory = memory.after(Exchange.of("ask " * 9000, ["call " * 900] * 50, "say " * 9000))

    assert (len(memory.recent), len(memory.lines), memory.forgotten) == (3, 40, 457)
    assert len(memory.model_dump_json()) < 35_000


def test_a_misspelt_setting_is_refused_by_name():
    with pytest.raises(ReachError, match="max_round"):
        Loop("m", "Help.", max_round=3)
