import pytest

from reach_fulfillment.orders import Amendment, Line, Order, Progress
from reach_fulfillment.planning import Market, Policy, rank_alternatives
from tests.unit.fulfillment.markets import LEEDS, day, offer, product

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


def verdicts(*lines, **more):
    return [(each.summary, each.within_policy) for each in ranked(*lines, **more)]


@pytest.mark.parametrize(("deadline", "late", "allowed"), [(1, 2, True), (0, 3, False)])
def test_a_missed_deadline_gets_the_soonest_service(deadline, late, allowed):
    [only] = ranked(("mug", 1), deadline=day(deadline))
    assert (only.summary, only.within_policy) == (f"arrive {late} days late", allowed)
    assert (only.order.deadline, only.cost) == (day(3), 5)


def test_a_small_shortfall_is_allowed_and_a_substitute_never_is():
    assert verdicts(("mug", 10)) == [
        ("leave out 2 x Mug", True),
        ("send 2 x Cup for Mug", False),
    ]


def test_a_large_shortfall_needs_a_person():
    assert verdicts(("mug", 11))[0] == ("leave out 3 x Mug", False)


def test_a_shortfall_comes_off_the_last_lines_of_its_product():
    lines = ranked(("mug", 6), ("cup", 9), ("mug", 3), ("mug", 1))[0].order.lines
    assert [(line.sku, line.quantity) for line in lines] == [("mug", 6), ("cup", 9), ("mug", 2)]


def test_an_unpriced_product_is_not_dropped_as_worthless():
    assert verdicts(("mug", 1), ("gift", 1)) == [("leave out 1 x Gift", False)]


def test_an_order_is_not_cut_twice_without_asking():
    earlier = [Amendment(changes=["partial"], summary="")]
    assert verdicts(("mug", 9), amendments=earlier)[0] == ("leave out 1 x Mug", False)


@pytest.mark.parametrize(("planned", "allowed"), [(4, True), (3, False)])
def test_another_carrier_may_cost_only_so_much_more(planned, allowed):
    [only] = ranked(("mug", 1), refused_by=["Post"], planned_cost=planned)
    assert (only.cost, only.changes, only.within_policy) == (9, [], allowed)


def test_an_unknown_sku_is_never_dropped():
    assert ranked(("cup", 40), ("jug", 1)) == []
