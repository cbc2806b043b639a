"""An order, and what its task's data holds on the way."""

from collections import Counter
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field

MAX_LINES = 2_000

Code = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Quantity = Annotated[int, Field(ge=1, le=1_000_000_000)]
Amount = Annotated[Decimal, Field(ge=0)]
Items = dict[Code, Quantity]
Change = Literal["late", "partial", "substitute"]


class Line(BaseModel):
    sku: Code
    quantity: Quantity
    note: str | None = None


Lines = Annotated[list[Line], Field(min_length=1, max_length=MAX_LINES)]


class Destination(BaseModel):
    """`address` is as the customer wrote it; the rest says where its town lies."""

    address: str
    town: str
    country: str
    latitude: float
    longitude: float


class Order(BaseModel):
    lines: Lines
    destination: Destination
    deadline: date | None = None


class Shipment(BaseModel):
    """What leaves one warehouse. It has a tracking number once a carrier has taken it."""

    warehouse: Code
    carrier: Code
    service: Code
    items: Items
    weight_kg: Amount
    cost: Amount
    leaves: date
    arrives: date
    tracking: str | None = None


class Amendment(BaseModel):
    """How an order is changed. With no `changes`, it is only planned afresh."""

    changes: list[Change]
    summary: str


class Alternative(Amendment):
    """A way to go on: `order` takes the place of the order that could not be met."""

    order: Order
    cost: Decimal
    arrives: date
    within_policy: bool


class Progress(BaseModel):
    """The task's data once the order has been read."""

    order: Order
    shipments: list[Shipment] = []
    problem: str | None = None  # what stopped the fulfillment agent
    refused_by: list[str] = []
    planned_cost: Decimal | None = None  # of the shipments that a carrier first refused
    amendments: list[Amendment] = []
    alternatives: list[Alternative] = []
    choice: int | None = None  # a person's pick among the alternatives, from 1

    def has_had(self, change: Change) -> bool:
        return any(change in amendment.changes for amendment in self.amendments)

    @property
    def shipped(self) -> Counter[str]:
        return sum((Counter(shipment.items) for shipment in self.shipments), Counter())

    @property
    def outstanding(self) -> Counter[str]:
        return count(self.order.lines) - self.shipped


def count(lines: list[Line]) -> Counter[str]:
    units: Counter[str] = Counter()
    for line in lines:
        units[line.sku] += line.quantity
    return units
