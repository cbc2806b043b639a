"""One copy of an order, which every reader fills in the same way, and what to tell of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import date
from typing import Literal

from reach_agents.formats import Batch, Record
from reach_fulfillment.orders import MAX_LINES, Address, Line
from reach_fulfillment.sales import Hold, Sale
from reach_fulfillment.submissions import Submission
from reach_fulfillment.wording import listed

from .recipients import is_somewhere, tidy
from .statuses import (
    PICK_UP,
    SPEAKS_OF,
    Effect,
    Held,
    Subject,
    is_cash_on_delivery,
    is_pick_up,
    meaning,
)

Gone = Literal["cancelled", "fulfilled"]

NO_SHIPPING = "postage, discounts, downloads and the like"
_GONE: dict[Gone, str] = {"cancelled": "cancelled or refunded", "fulfilled": "already fulfilled"}
_MOST_NAMED = 10


@dataclass
class Basket:
    """What is None was not in the source, and so does not overrule an earlier copy."""

    where: str
    sale: Sale
    test: bool = False
    text: str | None = None
    destination: Address | None = None
    deadline: date | None = None
    service: str | None = None
    note: str | None = None
    payment_method: str | None = None
    units: Counter[tuple[str, str]] = field(default_factory=Counter)  # by product and note
    by_name: bool = False
    gone: set[Gone] = field(default_factory=set)
    left_out: list[str] = field(default_factory=list)  # the reason for each such line
    paid: bool = False

    def add(self, sku: str, name: str, quantity: int, note: str) -> None:
        self.units[sku or " ".join(name.split()), tidy(note)] += quantity
        self.by_name |= not sku

    def remove(self, why: Gone) -> None:
        """Some or all of a line is no longer owed."""
        self.gone.add(why)
        self.left_out.append(_GONE[why])

    def hold(self, kind: Hold, reason: str) -> None:
        self.sale.holds[kind] = self.sale.holds.get(kind) or reason

    def speak_of(self, *kinds: Hold) -> None:
        for kind in kinds:
            self.sale.holds.setdefault(kind, None)

    def hear(self, subject: Subject, status: str) -> Effect | None:
        """A status that holds the order does so here. Any other is for the reader to act on."""
        if subject == "risk" and not status:  # not assessed, which is not to say low
            return None
        self.speak_of(*SPEAKS_OF[subject])
        if isinstance(effect := meaning(subject, status), Held):
            self.hold(*effect)
            return None
        self.paid |= subject == "payment"
        return effect

    def doubt_lines(self, effect: Effect) -> None:
        what = "refunded" if effect == "part_refunded" else "sent"
        self.hold("lines", f"part of it was {what}, and this copy does not say which")

    def record(self) -> Record:
        sale = self._final_sale()
        order = Submission(sale=sale)
        if sale.standing == "open":
            order.text, order.lines = self._goods() if self.units else (self.text, None)
        if self.destination and self.destination.model_dump():
            order.destination = self.destination
        order.deadline = self.deadline
        order.service, order.note = (text and tidy(text) for text in (self.service, self.note))
        data = order.model_dump(mode="json", exclude_defaults=True, exclude={"sale"})
        data["sale"] = {"standing": sale.standing} | sale.model_dump(
            mode="json", exclude_defaults=True
        )
        return Record(self.where, data, sale.number, self.test)

    def _goods(self) -> tuple[str | None, list[Line] | None]:
        if len(self.units) > MAX_LINES:
            return None, None
        # Sorted, so that an export in another order is the same copy.
        lines = sorted(self.units.items())
        if self.by_name:
            said = (f"{n} x {name}" + (f" ({note})" if note else "") for (name, note), n in lines)
            return "\n".join(said), None
        return None, [Line(sku=sku, quantity=n, note=note or None) for (sku, note), n in lines]

    def _final_sale(self) -> Sale:
        sale = self.sale
        self.speak_of("fault")
        if len(self.units) > MAX_LINES:
            self.hold("fault", f"order {sale.number} has over {MAX_LINES:,} lines; split it")
        if sale.standing == "open" and not (self.units or self.text or sale.holds["fault"]):
            sale.standing = "cancelled" if self.gone == {"cancelled"} else "fulfilled"
        if sale.standing != "open":
            sale.holds = {}
            return sale
        sale.reduced |= bool(self.gone)
        if self.payment_method is not None:
            self.speak_of("cash_on_delivery")
            if is_cash_on_delivery(self.payment_method) and not self.paid:
                sale.holds["awaiting_payment"] = None
                self.hold("cash_on_delivery", "it is to be paid for on delivery")
        if is_pick_up(self.service or ""):
            self.hold(*PICK_UP)
        elif sale.store and self.destination is not None and not is_somewhere(self.destination):
            self.hold("status", "it has no shipping address, so it may be for pick-up")
        return sale


def batch_of(baskets: Iterable[Basket]) -> Batch:
    """The records, and a note of each reason why something will not simply ship."""
    records = []
    lines, orders = defaultdict[str, list[str]](list), defaultdict[str, list[str]](list)
    for basket in baskets:
        sale = basket.sale
        # A credit note, or an invoice for postage alone, was never an order.
        if basket.units or basket.text or basket.gone or sale.store:
            records.append(basket.record())
        if sale.standing != "open":
            orders[f"Not shipped, and stopped if waiting, as {_GONE[sale.standing]}"] += [
                sale.number
            ]
            continue
        for reason in basket.left_out:
            lines[reason].append(sale.number)
        for kind, why in sale.holds.items():
            if why:
                held = "To hold" + " if the policy says so" * (kind == "cash_on_delivery")
                orders[f"{held}, as {why}"].append(sale.number)
        if basket.test:
            orders["Test orders, for which nothing ships"].append(sale.number)
    notes = [f"{what}: {_named(numbers)}." for what, numbers in orders.items()]
    for reason, numbers in lines.items():
        count = f"{len(numbers):,} line{'s' * (len(numbers) > 1)}"
        notes.append(f"Not shipped, {reason}: {count} of {_named(numbers)}.")
    return Batch(records, notes)


def _named(numbers: list[str]) -> str:
    return listed(list(dict.fromkeys(numbers)), _MOST_NAMED)
