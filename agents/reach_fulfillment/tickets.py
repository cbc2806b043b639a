"""What has been asked of an order since it came in. Only the fulfillment agent writes it."""

import contextlib
from typing import Any

from pydantic import BaseModel, ValidationError

from reach_agents import Task
from reach_fulfillment.addresses.readings import recipient_in
from reach_fulfillment.copies import Copies
from reach_fulfillment.orders import CONTACT, Booked, Line, Progress
from reach_fulfillment.sales import Hold, Sale
from reach_fulfillment.submissions import Details, parts_of

_DERIVED = {"address", "latitude", "longitude"}


class Ticket(BaseModel):
    task: str  # so that one which is submitted with a copy of another order's data does not count
    holds: dict[Hold, str] = {}
    # The parser reads these in place of what was submitted: the changes that were asked for,
    # and the rest of the order as it stood, so that nobody is asked about that again.
    amended: dict[str, Any] = {}
    kept: dict[str, Any] = {}
    relined: bool = False  # by a person
    redirected: bool = False  # by a person
    looked_up: bool = False  # at its storefront
    outdated: list[Booked] = []  # parcels of an earlier plan, whose stock is still reserved
    copies: Copies | None = None

    def amend(self, details: dict[str, Any], submitted: Any, progress: Progress | None) -> None:
        """`submitted` is the destination that the order came with."""
        if progress:
            self.kept = progress.order.model_dump(mode="json")
            self.kept |= progress.model_dump(mode="json", include={"later"})
        if "destination" in details:
            present = (self.amended | self.kept).get("destination", submitted)
            details = details | {"destination": readdressed(present, details["destination"])}
        self.amended |= details
        replaced = {*details, "later"} if "lines" in details else details.keys()
        reworded = details.get("text") and not details.get("lines")
        self.kept = {k: v for k, v in self.kept.items() if not (reworded or k in replaced)}


def ticket_of(task: Task) -> Ticket:
    written = task.data.get("ticket")
    if isinstance(written, dict) and written.get("task") == task.id:
        return Ticket.model_validate(written)
    holds = sale.holds if (sale := sale_of(task)) else {}
    return Ticket(task=task.id, holds={kind: reason for kind, reason in holds.items() if reason})


def sale_of(task: Task) -> Sale | None:
    with contextlib.suppress(ValidationError):  # the parser fails such an order, and says why
        return Sale.model_validate(task.data["sale"]) if task.data.get("sale") else None
    return None


def progress_of(task: Task) -> Progress | None:
    """None until the parser has read the order. Before that, its data may hold anything."""
    with contextlib.suppress(ValidationError):
        return None if task.state == "received" else Progress.model_validate(task.data)
    return None


def asked_of(task: Task) -> Details:
    """The order as it stands, with any lines that are to follow, whether or not it is read."""
    if progress := progress_of(task):
        return Details().model_copy(update=dict(progress.order) | {"lines": progress.all_lines})
    with contextlib.suppress(ValidationError):
        ticket = ticket_of(task)
        asked = Details.model_validate(task.data | ticket.amended | ticket.kept)
        later = [Line.model_validate(each) for each in ticket.kept.get("later", ())]
        return asked.model_copy(update={"lines": asked.lines and asked.lines + later})
    return Details()


def readdressed(present: Any, given: Any) -> dict[str, Any]:
    """A new town or a whole address replaces the place. Anything less corrects a part of it."""
    old, new = parts_of(present), parts_of(given)
    if new.keys() & {"address", "town"}:
        written = recipient_in(str(new.get("address", "")))
        kept = set(CONTACT) - {"company"} - written
        return {k: v for k, v in old.items() if k in kept} | new
    if new.keys() - set(CONTACT) and "town" in old:
        return {k: v for k, v in old.items() if k not in _DERIVED} | new
    return old | new
