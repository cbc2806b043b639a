"""Short ways to write down stock and offers."""

from datetime import date, timedelta
from decimal import Decimal

from reach_fulfillment.orders import Destination, Line, Order, Progress
from reach_fulfillment.planning import Offer, Stocked

MONDAY = date(2027, 3, 1)
LEEDS = Destination(address="Leeds", town="Leeds", country="GB", latitude=53.8, longitude=-1.55)


def day(number):
    return MONDAY + timedelta(days=number)


def offer(warehouse, price, days=1, carrier="Post", service=None, **terms):
    return Offer(
        warehouse=warehouse,
        carrier=carrier,
        service=service or f"{days}-day",
        price=Decimal(price),
        leaves=MONDAY,
        arrives=day(days),
        days=days,
        **terms,
    )


def progress(wanted, deadline=None, service=None, **more):
    lines = [Line(sku=sku, quantity=units) for sku, units in wanted.items()]
    order = Order(lines=lines, destination=LEEDS, deadline=deadline, service=service)
    return Progress(order=order, **more)


def product(name="Mug", price=10, weight_kg=1, substitute=None, **available):
    return Stocked(
        name=name, price=price, weight_kg=weight_kg, substitute=substitute, available=available
    )
