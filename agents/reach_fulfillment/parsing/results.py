"""What the parser hands back."""

from datetime import date
from typing import Literal

from pydantic import BaseModel

from reach_fulfillment.orders import Line

Reason = Literal[
    "unknown_item",
    "ambiguous_item",
    "missing_quantity",
    "unclear_quantity",
    "unclear_change",
    "unclear_destination",
    "unclear_deadline",
    "unread",  # words that are no item, place or date, and not known to be harmless
    "about_an_order",  # an earlier one: to cancel it, change it, ask after it or complain
    "not_an_order",
    "too_long",
]


class Doubt(BaseModel):
    """A piece of the message that needs an answer; `candidates` are SKUs, likeliest first."""

    text: str
    reason: Reason
    quantity: int | None = None
    candidates: list[str] = []
    notes: list[str] = []  # for the line that the answer gives


class Place(BaseModel):
    town: str
    country: str
    latitude: float | None = None
    longitude: float | None = None


class ParsedOrder(BaseModel):
    """With a `question`, `lines` holds only what was clear, and nothing should ship yet."""

    lines: list[Line] = []
    question: str | None = None
    doubts: list[Doubt] = []
    destination: str | None = None  # as it is written
    place: Place | None = None
    note: str | None = None  # about the whole order, for whoever packs or delivers it
    references: list[str] = []  # what may be the numbers of orders or parcels
    deadline: date | None = None
    urgent: bool = False
