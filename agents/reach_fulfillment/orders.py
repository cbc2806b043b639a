"""An order, and what its task's data holds on the way."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from decimal import Decimal
from itertools import takewhile
from typing import Annotated, Literal

from pydantic import BaseModel, Field, SerializerFunctionWrapHandler, model_serializer

from reach_fulfillment.sales import Sale

MAX_LINES = 2_000
# The parts of an address.
CONTACT = ("name", "company", "phone", "email")
PLACE = ("street", "town", "region", "postcode", "country")

Code = Annotated[str, Field(min_length=1, max_length=200, pattern=r"^[^\x00-\x1f]*$")]
Quantity = Annotated[int, Field(ge=1, le=1_000_000_000)]
Amount = Annotated[Decimal, Field(ge=0)]
Items = dict[Code, Quantity]
Change = Literal["late", "partial", "backorder", "substitute", "cut", "service", "lines"]


class Line(BaseModel):
    sku: Code
    quantity: Quantity
    note: str | None = None


Lines = Annotated[list[Line], Field(min_length=1, max_length=MAX_LINES)]


class Address(BaseModel):
    """Where and to whom an order goes, in the customer's own words. Any part may be unknown."""

    address: str | None = None  # the whole of it on one line, without the recipient
    name: str | None = None
    company: str | None = None
    street: str | None = None  # its lines are parted by line breaks
    town: str | None = None
    region: str | None = None
    postcode: str | None = None
    country: str | None = None
    phone: str | None = None
    email: str | None = None

    @model_serializer(mode="wrap")
    def _without_unknown_parts(self, dump: SerializerFunctionWrapHandler):  # type: ignore[no-untyped-def]
        # A call is known by its arguments, so a new field must not change those of a stored one.
        return {part: value for part, value in dump(self).items() if value is not None}


class Destination(Address):
    """An address that can be shipped to. The coordinates are only for pricing by distance."""

    address: str
    town: str
    country: str  # ISO 3166, two letters
    latitude: float | None = None
    longitude: float | None = None


class Order(BaseModel):
    lines: Lines
    destination: Destination
    deadline: date | None = None
    service: str | None = None  # what the customer paid for, as the storefront calls it
    note: str | None = None


class Shipment(BaseModel):
    """One parcel of a plan. It has a tracking number once a carrier has taken it."""

    warehouse: Code
    carrier: Code
    service: Code
    items: Items
    weight_kg: Amount
    cost: Amount
    leaves: date
    arrives: date
    tracking: str | None = None


class Booked(Shipment):
    """A parcel whose stock is reserved and whose label is made."""

    reservation: str | None = None
    slip: str | None = None  # the barcode on its packing slip, and an alias of its order
    label_url: str | None = None
    tracking_url: str | None = None
    dispatched: bool = False


class Parcel(Booked):
    """The data of a shipment's own task, which starts when the parcel leaves."""

    lines: Lines
    destination: Destination
    number: str | None = None  # its order's, as the customer knows it
    sale: Sale | None = None
    replaces: str | None = None  # the tracking number of a parcel that went missing
    waited: bool = False

    @property
    def contents(self) -> Order:
        return Order(lines=self.lines, destination=self.destination)


class Amendment(BaseModel):
    """How an order is changed. With no `changes`, it is only planned afresh."""

    changes: list[Change]
    summary: str


class Correction(Amendment):
    """`order` has the product that a person named for an unknown SKU."""

    order: Order
    later: list[Line] = []


class Option(BaseModel):
    """A way out of trouble."""

    summary: str
    cost: Decimal
    arrives: date
    within_policy: bool
    currency: str = Field(default="", exclude=True)

    @property
    def label(self) -> str:
        cost = f"{self.cost:.2f} {self.currency}".strip()
        return f"{self.summary}: costs {cost}, arrives {self.arrives:%a %d %b}"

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
    number: str | None = None  # as the customer knows it
    sale: Sale | None = None
    shipments: list[Booked] = []
    problem: str | None = None  # what stopped the fulfillment agent
    refused_by: list[str] = []
    planned_cost: Decimal | None = None  # of the shipments that a carrier first refused
    amendments: list[Amendment] = []
    later: list[Line] = []  # these become an order of their own when this one ships
    backorder: str | None = None  # it keeps later orders off the stock, until this one has it
    restocked: bool = False  # since that backorder was made
    replaces: str | None = None
    why: str | None = None  # the plan won

    def has_had(self, change: Change) -> bool:
        """Since its lines were last replaced, which makes it another order to split or delay."""
        recent = takewhile(lambda each: "lines" not in each.changes, reversed(self.amendments))
        return any(change in amendment.changes for amendment in recent)

    @property
    def booked(self) -> Counter[str]:
        return units_in(self.shipments)

    @property
    def unsent(self) -> list[Booked]:
        return [parcel for parcel in self.shipments if not parcel.dispatched]

    @property
    def all_lines(self) -> list[Line]:
        """With those that are to follow."""
        return self.order.lines + self.later

    @property
    def packed(self) -> Iterator[tuple[Booked, list[Line]]]:
        """Each parcel, with the lines that go in it, notes and all."""
        lines = self.order.lines
        for parcel in self.shipments:
            inside, lines = take(lines, parcel.items)
            yield parcel, inside

    @property
    def parted(self) -> tuple[list[Line], list[Line]]:
        """The lines that have left, and all that are still to come."""
        sent: list[Line] = []
        rest: list[Line] = []
        for parcel, lines in self.packed:
            (sent if parcel.dispatched else rest).extend(lines)
        return sent, rest + self.later

    @property
    def outstanding(self) -> Counter[str]:
        return count(self.order.lines) - self.booked


def count(lines: list[Line]) -> Counter[str]:
    units: Counter[str] = Counter()
    for line in lines:
        units[line.sku] += line.quantity
    return units


def units_in(parcels: Sequence[Shipment]) -> Counter[str]:
    units: Counter[str] = Counter()
    for parcel in parcels:
        units.update(parcel.items)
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
