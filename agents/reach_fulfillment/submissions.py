"""An order as it is sent in, whatever its road."""

from datetime import date

from pydantic import BaseModel, Field

from reach_fulfillment.orders import Address, Destination, Lines
from reach_fulfillment.sales import Sale


class Details(BaseModel):
    """What the customer asked for. What is given outright overrules the text."""

    text: str | None = None
    lines: Lines | None = None
    destination: str | Destination | Address | None = Field(None, union_mode="left_to_right")
    deadline: date | None = None
    service: str | None = None
    note: str | None = None


class Submission(Details):
    """A new task's data, or a later copy of it."""

    sale: Sale | None = None
