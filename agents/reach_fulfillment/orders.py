"""An order, and what its task's data holds on the way."""

from collections import Counter
from collections.abc import Mapping
from datetime import date
from decimal import Decimal
from typing import Annotated, Literal

from pydantic import BaseModel, Field

MAX_LINES = 2_000

Code = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Quantity = Annotated[int, Field(ge=1, le=1_000_000_000)]
Amount = Annotated[Decimal, Field(ge=0)]
Items = dict[Code, Quantity]
Change = Literal["late", "partial", "backorder", "substitute", "cut"]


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


class Parcel(Shipment):
    """The data of a shipment's own task."""

    lines: Lines
    destination: Destination
    replaces: str | None = None  # the tracking number of a parcel that went missing
    waited: bool = False

    @property
    def contents(self) -> Order:
        return Order(lines=self.lines, destination=self.destination)


class Amendment(BaseModel):
    """How an order is changed. With no `changes`, it is only planned afresh."""

    changes: list[Change]
    summary: str


class Option(BaseModel):
    """A way out of trouble."""

    summary: str
    cost: Decimal
    arrives: date
    within_policy: bool

    def __str__(self) -> str:
        return f"{self.summary} ({self.cost}, arrives {self.arrives:%a %d %b})"


class Alternative(Option):
    """`order` takes the place of the order that could not be met, and `later` is backordered."""

    changes: list[Change]
    order: Order
    later: list[Line] = []


class Remedy(Option):
    """For a missing parcel: send `order` in its place or, with none, keep waiting."""

    order: Order | None = None


class Progress(BaseModel):
    """The task's data once the order has been read."""

    order: Order
    shipments: list[Shipment] = []
    problem: str | None = None  # what stopped the fulfillment agent
    refused_by: list[str] = []
    planned_cost: Decimal | None = None  # of the shipments that a carrier first refused
    amendments: list[Amendment] = []
    later: list[Line] = []  # these become an order of their own when this one ships
    backorder: str | None = None
    replaces: str | None = None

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


def take(lines: list[Line], units: Mapping[str, int]) -> tuple[list[Line], list[Line]]:
    """Split the lines, notes and all, into the first `units` of each product and the rest."""
    room = Counter(units)
    taken: list[Line] = []
    rest: list[Line] = []
    for line in lines:
        fits = min(line.quantity, room[line.sku])
        room[line.sku] -= fits
        for part, quantity in ((taken, fits), (rest, line.quantity - fits)):
            if quantity:
                part.append(line.model_copy(update={"quantity": quantity}))
    return taken, rest
