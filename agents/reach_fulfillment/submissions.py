"""An order as it is sent in, whatever its road."""

from datetime import date
from typing import Any

from pydantic import AwareDatetime, BaseModel, Field

from reach_fulfillment.orders import Address, Destination, Lines, count
from reach_fulfillment.sales import Sale
from reach_fulfillment.wording import units_listed


class Details(BaseModel):
    """What the customer asked for. What is given outright overrules the text."""

    text: str | None = None
    lines: Lines | None = None
    destination: str | Destination | Address | None = Field(None, union_mode="left_to_right")
    deadline: date | None = None
    service: str | None = None
    note: str | None = None

    @property
    def goods(self) -> str:
        """In short, for a person."""
        return units_listed(count(self.lines)) if self.lines else (self.text or "")[:300]


class Mail(BaseModel):
    """The envelope of an order that came as mail. Anyone can write any of it."""

    id: str  # its Message-ID
    sender: str | None = None  # an address, in lower case
    name: str | None = None
    sent_at: AwareDatetime | None = None
    replies_to: list[str] = []  # the Message-IDs of its thread
    unread: list[str] = []  # what a person must look at first, such as an attachment, and why
    row_names: list[tuple[str, str]] = []  # each SKU of its sheet, and what the sheet calls it


class Submission(Details):
    """A new task's data, or a later copy of it."""

    sale: Sale | None = None
    mail: Mail | None = None

    @property
    def has_sure_goods(self) -> bool:
        unsure = self.sale and (self.sale.holds.get("lines") or self.sale.holds.get("fault"))
        return bool(self.lines or self.text) and not unsure


def parts_of(destination: str | Address | dict[str, Any] | None) -> dict[str, Any]:
    if isinstance(destination, str):
        return {"address": destination} if destination else {}
    return {part: value for part, value in dict(destination or {}).items() if value is not None}
