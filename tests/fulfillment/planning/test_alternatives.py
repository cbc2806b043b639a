import pytest

from reach_fulfillment.orders import Amendment, Line, Order, Parcel, Progress
from reach_fulfillment.planning import (
    Market,
    Policy,
    cheapest_plan,
    rank_alternatives,
    rank_remedies,
)
from tests.fulfillment.planning.markets import LEEDS, day, offer, product

POLICY = Policy(max_days_late=2, min_share_shipped="0.75", max_extra_cost=5)
MARKET = Market(
    {
        "mug": product("Mug", A=8, substitute="cup"),
        "cup": product("Cup", A=50),
        "gift": product("Gift", price=0),
    },
    [offer("A", 3, days=6), offer("A", 5, days=3), offer("A", 9, days=4, carrier="Van")],
)


def ranked(*lines, deadline=None, **progress):
    order = Order(
        lines=[Line(sku=sku, quantity=n) for sku, n in lines], destination=LEEDS, deadline=deadline
    )
    return rank_alternatives(Progress(order=order, **progress), MARKET, POLICY)


def allowed(*lines, **more):
    return [each.summary for each in ranked(*lines, **more) if each.within_policy]


@pytest.mark.parametrize(("deadline", "late", "ok"), [(1, 2, True), (0, 3, False)])
def test_a_missed_deadline_gets_the_soonest_service(deadline, late, ok):
    fastest, cheapest = ranked(("mug", 1), deadline=day(deadline))
    assert (fastest.summary, fastest.within_policy) == (f"arrive {late} days late", ok)
    assert (fastest.order.deadline, fastest.cost) == (day(3), 5)
    assert (cheapest.arrives, cheapest.cost, cheapest.within_policy) == (day(6), 3, False)


def test_a_small_shortfall_is_backordered_and_nothing_is_swapped_or_dropped_unasked():
    found = [(a.summary, a.cost, a.arrives, a.within_policy) for a in ranked(("mug", 10))]
    assert found == [
        ("ship the rest now and backorder 2 x Mug", 6, day(6), True),
        ("send 2 x Cup for Mug", 3, day(6), False),
        ("wait for a restock of 2 x Mug", 3, day(6 + POLICY.restock_days), False),
        ("leave out 2 x Mug for good", 3, day(6), False),
    ]


def test_a_large_shortfall_needs_a_person():
    assert not allowed(("mug", 11))


def test_a_shortfall_comes_off_the_last_lines_of_its_product():
    best = ranked(("mug", 6), ("cup", 9), ("mug", 3), ("mug", 1))[0]
    assert [(x.sku, x.quantity) for x in best.order.lines] == [("mug", 6), ("cup", 9), ("mug", 2)]
    assert [(x.sku, x.quantity) for x in best.later] == [("mug", 1), ("mug", 1)]


def test_an_unpriced_product_is_not_held_back_as_worthless():
    assert not allowed(("mug", 1), ("gift", 1))


def test_an_order_is_not_split_twice_without_asking():
    assert not allowed(("mug", 9), amendments=[Amendment(changes=["partial"], summary="")])


def test_a_backorder_that_loses_its_restock_waits_again():
    earlier = [Amendment(changes=["backorder"], summary="")]
    assert allowed(("gift", 1), amendments=earlier) == ["wait for a restock of 1 x Gift"]


@pytest.mark.parametrize(("planned", "ok"), [(4, True), (3, False)])
def test_another_carrier_may_cost_only_so_much_more(planned, ok):
    [only] = ranked(("mug", 1), refused_by=["Post"], planned_cost=planned)
    assert (only.cost, only.changes, only.within_policy) == (9, [], ok)


def test_only_a_person_can_drop_an_unknown_sku():
    [only] = ranked(("cup", 40), ("jug", 1))
    assert (only.summary, only.within_policy) == ("leave out 1 x jug for good", False)


@pytest.mark.parametrize(
    ("today", "below", "more", "expected"),
    [
        (6, 0, {}, [0]),
        (6, 0, {"waited": True}, []),
        (7, 0, {}, []),
        (7, 14, {}, [13]),
        (7, 99, {}, [13, 15]),
        (7, 99, {"replaces": "T0"}, []),
    ],
)
def test_a_missing_parcel_is_awaited_or_sent_again_within_policy(today, below, more, expected):
    [shipment] = cheapest_plan({"mug": 1}, MARKET).shipments
    lines = [Line(sku="mug", quantity=1)]
    parcel = Parcel(**dict(shipment), lines=lines, destination=LEEDS, **more)
    remedies = rank_remedies(parcel, MARKET, Policy(resend_below=below), day(today))
    assert sorted(each.cost for each in remedies) == [0, 13, 15]
    assert [each.cost for each in remedies if each.within_policy] == expected
