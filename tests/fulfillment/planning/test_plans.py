import itertools
import random
import time
from collections import Counter
from decimal import Decimal

import pytest

from reach_fulfillment.planning import Market, Policy, cheapest_plan, plan_order
from reach_fulfillment.planning.plans import LIGHT_KG
from tests.fulfillment.planning.markets import day, offer, product, progress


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
    taken = Counter()
    for shipment in plan.shipments:
        kg = sum(market.products[sku].weight_kg * n for sku, n in shipment.items.items())
        assert shipment.weight_kg == kg
        assert any(
            (o.warehouse, o.service, o.cost(kg))
            == (shipment.warehouse, shipment.service, shipment.cost)
            and o.takes(kg)
            for o in market.offers
        )
        for sku, units in shipment.items.items():
            taken[sku, shipment.warehouse] += units
            assert (
                taken[sku, shipment.warehouse] <= market.products[sku].available[shipment.warehouse]
            )


@pytest.mark.parametrize("limits", [[None], [2, 5, 9, 70]], ids=["no limits", "weight limits"])
def test_the_plan_costs_what_brute_force_finds(limits):
    seen = Counter()
    for seed in range(300):
        rng = random.Random(seed)
        warehouses = "ABCD"[: rng.randint(2, 4)]
        wanted = {sku: rng.randint(1, 3) for sku in "xyz"[: rng.randint(1, 3)]}
        market = random_market(rng, warehouses, wanted, 3, limits)
        deadline = day(rng.randint(1, 4))
        plan = cheapest_plan(wanted, market.by(deadline))
        least = brute_force(wanted, market, warehouses, deadline)
        weight = sum(market.products[sku].weight_kg * n for sku, n in wanted.items())
        if least and weight <= LIGHT_KG:
            assert plan.cost == least and plan.proven, seed
        elif least:
            assert plan.cost <= least, seed
        if plan:
            assert plan.arrives <= deadline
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
    plan = plan_order(progress({"mug": 2}, day(2)), market, Policy())
    assert plan.why.split("; ") == [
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
        ({"safe": 1}, "one Safe (4 kg) is too heavy for every service from where it is stocked"),
        ({"pin": 10**9}, "it needs more than 200 parcels; add a freight rate, or divide the order"),
        ({"mug": 1}, "nothing arrives by 2027-03-02"),
    ],
)
def test_having_no_plan_is_explained(wanted, reason):
    products = {
        "mug": product(A=5, Unserved=9),
        "safe": product("Safe", weight_kg=4, A=1),
        "pin": product(weight_kg="0.001", A=10**9),
    }
    market = Market(products, [offer("A", 3, days=4, max_kg=3)])
    assert plan_order(progress(wanted, day(1)), market, Policy()) == reason


def test_an_amended_order_may_use_the_units_that_it_holds():
    market = Market({"mug": product(A=2)}, [offer("A", 3)])
    held = cheapest_plan({"mug": 2}, market).shipments
    assert cheapest_plan({"mug": 4}, market.plus(held)).shipments[0].items == {"mug": 4}
    assert market.products["mug"].available == {"A": 2}


BANDS = [offer("A", 3, max_kg=2), offer("A", 10, max_kg=20)]


@pytest.mark.parametrize(
    ("kg", "offers", "parcels"),
    [
        (41, BANDS, [(20, 10), (20, 10), (1, 3)]),
        (4, BANDS, [(4, 10)]),
        (4, [BANDS[0], offer("A", 10, 2, max_kg=20)], [(4, 10)]),
        (4, [BANDS[0], offer("A", 50, 2, max_kg=900)], [(2, 3), (2, 3)]),
        (40, [*BANDS, offer("A", 24, 2)], [(40, 24)]),
        (40, [*BANDS, offer("A", 26, 2)], [(20, 10), (20, 10)]),
        (400, BANDS[:1], [(2, 3)] * 200),
        (401, [BANDS[0], offer("A", 9000, 2)], [(401, 9000)]),
    ],
)
def test_a_load_is_divided_when_it_must_be_or_that_clearly_pays(kg, offers, parcels):
    plan = cheapest_plan({"mug": kg}, Market({"mug": product(A=999)}, offers))
    assert [(s.weight_kg, s.cost) for s in plan.shipments] == parcels


def test_many_parcels_are_named_once():
    market = Market({"mug": product(A=999)}, BANDS)
    why = plan_order(progress({"mug": 600}), market, Policy()).why
    assert why.startswith("Post 1-day from A in 30 parcels (300.00, arrives 2027-03-02) is the")


def test_a_heavy_unit_goes_from_the_warehouse_whose_carrier_takes_it():
    products = {"safe": product(weight_kg=25, A=1, B=1), "mug": product(A=300)}
    market = Market(products, [*BANDS, offer("B", 30, max_kg=30)])
    plan = cheapest_plan({"safe": 1, "mug": 300}, market)
    assert [s.warehouse for s in plan.shipments if "safe" in s.items] == ["B"]


def test_2000_lines_and_a_billion_units_are_packed_quickly():
    rng = random.Random(2)
    market = random_market(rng, "ABCD", [f"sku{n}" for n in range(1999)], 3, [30, 31, 70])
    wanted = {sku: 1 for sku, supply in market.supply().items() if supply} | {"dust": 10**9}
    market.products["dust"] = product(weight_kg="0.0000001", A=10**9)
    began = time.process_time()
    plan = plan_order(progress(wanted), market, Policy())
    assert time.process_time() - began < 3
    assert len(plan.shipments) > 40
    assert_can_be_carried_out(plan, wanted, market)
