import itertools
import random
import time
from collections import Counter
from decimal import Decimal

import pytest

from reach_fulfillment.planning import Market, cheapest_plan, why_it_won, why_none
from tests.unit.fulfillment.markets import day, offer, product


def random_market(rng, warehouses, skus, most_stock, limits):
    products = {
        sku: product(
            weight_kg=Decimal(rng.randint(0, 300)) / 100,
            **{w: rng.randint(0, most_stock) for w in warehouses},
        )
        for sku in skus
    }
    offers = [
        offer(
            w,
            Decimal(rng.randint(100, 1500)) / 100,
            days=rng.randint(1, 4),
            per_kg=Decimal(rng.randint(0, 300)) / 100,
            max_kg=rng.choice(limits),
        )
        for w in warehouses
        for _ in range(3)
    ]
    return Market(products, offers)


def brute_force(wanted, market, warehouses, deadline):
    """The least cost over every division of every line, and every service for each share."""
    divisions = [
        [
            shares
            for shares in itertools.product(
                *(range(market.products[sku].available[w] + 1) for w in warehouses)
            )
            if sum(shares) == units
        ]
        for sku, units in wanted.items()
    ]
    weights = [market.products[sku].weight_kg for sku in wanted]
    totals = []
    for division in itertools.product(*divisions):
        costs = []
        for w, load in zip(warehouses, zip(*division, strict=True), strict=True):
            kg = sum(n * weight for n, weight in zip(load, weights, strict=True))
            usable = [o for o in market.offers if o.warehouse == w and o.arrives <= deadline]
            costs.append([o.cost(kg) for o in usable if o.takes(kg)] if any(load) else [0])
        if all(costs):
            totals.append(sum(map(min, costs)))
    return min(totals, default=None)


def assert_can_be_carried_out(plan, wanted, market):
    assert sum((Counter(s.items) for s in plan.shipments), Counter()) == wanted
    assert len({s.warehouse for s in plan.shipments}) == len(plan.shipments)
    for shipment in plan.shipments:
        for sku, units in shipment.items.items():
            assert units <= market.products[sku].available[shipment.warehouse]


@pytest.mark.parametrize("limits", [[None], [None, 2, 5, 9]], ids=["no limits", "weight limits"])
def test_the_plan_costs_what_brute_force_finds(limits):
    seen = Counter()
    for seed in range(300):
        rng = random.Random(seed)
        warehouses = "ABCD"[: rng.randint(2, 4)]
        wanted = {sku: rng.randint(1, 3) for sku in "xyz"[: rng.randint(1, 3)]}
        market = random_market(rng, warehouses, wanted, 3, limits)
        deadline = day(rng.randint(1, 4))
        plan = cheapest_plan(wanted, market.by(deadline))
        assert (plan and plan.cost) == brute_force(wanted, market, warehouses, deadline), seed
        if plan:
            assert plan.proven and plan.arrives <= deadline
            assert_can_be_carried_out(plan, wanted, market)
        seen[min(len(plan.shipments), 2) if plan else 0] += 1
    assert min(seen[0], seen[1], seen[2]) > 20, "the cases should cover none, single and split"


@pytest.mark.parametrize(("warehouses", "proven"), [(5, True), (40, False)])
def test_an_order_of_700_lines_is_planned_quickly(warehouses, proven):
    rng = random.Random(1)
    skus = [f"sku{n}" for n in range(700)]
    market = random_market(rng, [f"w{n}" for n in range(warehouses)], skus, 30, [None])
    wanted = {sku: rng.randint(1, supply // 4 + 1) for sku, supply in market.supply().items()}
    began = time.process_time()
    plan = cheapest_plan(wanted, market)
    assert time.process_time() - began < 2
    assert plan.proven is proven
    assert_can_be_carried_out(plan, wanted, market)


def test_of_equal_costs_the_sooner_wins():
    market = Market({"mug": product(A=1, B=1)}, [offer("A", 5, days=3), offer("B", 5, days=2)])
    assert cheapest_plan({"mug": 1}, market).arrives == day(2)


def test_a_cost_is_rounded_up_to_the_cent():
    market = Market({"mug": product(weight_kg="0.35", A=9)}, [offer("A", "4.60", per_kg="0.35")])
    assert str(cheapest_plan({"mug": 1}, market).cost) == "4.73"


def test_the_reason_names_the_rival_and_what_was_too_late():
    offers = [offer("A", 3, days=4), offer("A", 7), offer("B", 9)]
    market = Market({"mug": product(A=5, B=5)}, offers)
    plan = cheapest_plan({"mug": 2}, market.by(day(2)))
    assert why_it_won(plan, {"mug": 2}, market, day(2)).split("; ") == [
        "Post 1-day from A (7.00, arrives 2027-03-02) is the cheapest plan"
        " that arrives by 2027-03-03",
        "the best other single warehouse is Post 1-day from B (9.00, arrives 2027-03-02)",
        "Post 4-day from A (3.00, arrives 2027-03-05) is too late",
    ]


@pytest.mark.parametrize(
    ("wanted", "reason"),
    [
        ({"jug": 1}, "the catalog has no SKU jug"),
        ({"mug": 6}, "short of Mug (5 of 6)"),
        ({"mug": 4}, "too heavy for every service to the destination"),
        ({"mug": 1}, "nothing arrives by 2027-03-02"),
    ],
)
def test_having_no_plan_is_explained(wanted, reason):
    market = Market({"mug": product(A=5, Unserved=9)}, [offer("A", 3, days=4, max_kg=3)])
    assert cheapest_plan(wanted, market.by(day(1))) is None
    assert why_none(wanted, market, day(1)) == reason
