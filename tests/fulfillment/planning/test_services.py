import pytest

from reach_fulfillment.planning import Market, Policy, plan_order, rank_alternatives
from tests.fulfillment.planning.markets import day, offer, product, progress

MARKET = Market(
    {"mug": product(A=8), "jug": product("Jug", B=1)},
    [
        offer("A", 3, days=6, service="Slow"),
        offer("A", 4, days=4, service="Standard"),
        offer("A", 6, days=2, carrier="Van", service="Blue"),
        offer("A", 9, days=1, carrier="Van", service="Red"),
        offer("B", 3, days=6, service="Slow"),
    ],
)
LENIENT = Policy(max_days_late=99, min_share_shipped=0, max_extra_cost=99, wait_for_restock=True)


def service_for(name, policy=LENIENT, market=MARKET, sku="mug", **more):
    plan = plan_order(progress({sku: 1}, service=name, **more), market, policy)
    return plan if isinstance(plan, str) else plan.shipments[0].service


@pytest.mark.parametrize(
    ("service", "names"),
    [
        ("Red", "UPS Next Day Air®|Overnight|24h|Tracked 24|Free next-day delivery|次日达|van red"),
        ("Blue", "Express|Priority Mail|2-Day|2nd Day Air|48 hours|加急|ＥＸＰＲＥＳＳ|Van"),
        ("Standard", "Standard Shipping|Economy (3-5 business days)|Express International"),
        ("Slow", "|Flat rate|flat_rate:1|Free shipping over 48|Economy|UPS® Ground|Shipping|包邮"),
        (
            "Slow",
            "Standard International|International Shipping|Local delivery|Kostenlose Lieferung",
        ),
    ],
)
def test_a_shipping_method_gets_the_cheapest_service_that_keeps_its_promise(service, names):
    assert {name: service_for(name) for name in names.split("|")} == dict.fromkeys(
        names.split("|"), service
    )


@pytest.mark.parametrize(
    "name",
    ["Local pickup", "Free click & collect", "门店自提", "Gold", "Free Saturday delivery", "?"],
)
def test_a_collection_or_an_unknown_method_is_left_to_a_person(name):
    assert "[services] in shop/policy.toml" in service_for(name)
    offered = rank_alternatives(progress({"mug": 1}, service=name), MARKET, LENIENT)
    assert [(a.changes, a.within_policy) for a in offered] == [(["service"], False)] * 2
    for each in offered:
        chosen = progress({"mug": 1}).model_copy(update={"order": each.order})
        assert plan_order(chosen, MARKET, LENIENT).cost == each.cost


@pytest.mark.parametrize(
    ("rule", "service"),
    [({}, "Slow"), ({"max_days": 4}, "Standard"), ({"use": ["van"]}, "Blue")],
)
def test_the_policy_says_what_a_method_means(rule, service):
    assert service_for("Next Day", Policy(services={"next-day": rule})) == service


def test_a_named_service_gives_way_only_to_one_that_keeps_the_promise():
    assert service_for("Standard", sku="jug") == "Slow"
    for problem in (service_for("Express", sku="jug"), service_for("Red", refused_by=["Van"])):
        assert problem.startswith("no service that counts as")


def test_an_offer_without_transit_days_is_judged_by_its_dates():
    friday = {"days": None, "leaves": day(4)}
    offers = [offer("A", price, days).model_copy(update=friday) for price, days in [(1, 8), (2, 7)]]
    market = Market(MARKET.products, offers)
    assert service_for("Next day", market=market) == "7-day"
    assert service_for("Same day", market=market).startswith("no service")


@pytest.mark.parametrize(("units", "deadline"), [(9, None), (1, day(0))], ids=["short", "late"])
def test_what_is_done_unasked_keeps_the_service(units, deadline):
    offered = rank_alternatives(progress({"mug": units}, deadline, "Overnight"), MARKET, LENIENT)
    unasked = [each for each in offered if each.within_policy]
    assert unasked
    assert all(each.order.service == "Overnight" and each.cost % 9 == 0 for each in unasked)


@pytest.mark.parametrize(("name", "warehouse"), [("Next day", "A"), ("Standard", "B")])
def test_a_paid_for_speed_goes_from_the_warehouse_that_can_send_it_first(name, warehouse):
    after_the_weekend = offer("B", 4).model_copy(update={"leaves": day(3), "arrives": day(4)})
    market = Market({"mug": product(A=1, B=1)}, [offer("A", 5), after_the_weekend])
    plan = plan_order(progress({"mug": 1}, service=name), market, Policy())
    assert plan.shipments[0].warehouse == warehouse
