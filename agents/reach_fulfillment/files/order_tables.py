"""Tables of order lines, as a format for `reach submit --file`."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

from reach_agents import ReachError
from reach_agents.formats import Batch, InputFile
from reach_fulfillment.orders import Address, Destination
from reach_fulfillment.sales import Sale

from . import values
from .baskets import NO_SHIPPING, Basket, batch_of
from .headings import squeeze
from .network import country_code, whole_country
from .order_headings import PLACE, store_of
from .order_sheets import QUANTITIES, is_table, order_tables
from .packs import units_in_each
from .recipients import figures, is_somewhere, recipient, with_contact
from .sheets import refusal
from .statuses import Effect, Subject, meaning
from .tables import Row, Table

# Whole names only: a "baby carriage" is a product. Any other charge is an unknown SKU later on.
_CHARGE = re.compile(
    r"(\w+ )?postage( (and|&) pack\w+)?|discount|coupon|(sales )?tax|vat|adjustment|运费|邮费|折扣"
    r"|((standard|express|next day) )?(shipping|delivery|carriage|freight|handling)"
    r"|(\w+ )?(fee|charges?)|(shipping|delivery) costs?",
    re.IGNORECASE,
)
_TEST_GATEWAY = re.compile(r"bogus|\b(test(ing)?|sandbox)\b", re.IGNORECASE)
_STATUSES: dict[str, Subject] = {
    "status": "order",
    "payment_status": "payment",
    "fulfillment_status": "fulfillment",
    "risk": "risk",
}


def read(file: InputFile) -> Batch | None:
    if not is_table(file):
        return None
    orders, notes = _Orders(), list[str]()
    for table in order_tables(file, notes):
        orders.read(table)
    if any(isinstance(basket.destination, Destination) for basket in orders.baskets.values()):
        notes.append(
            f"{file.name} gives countries but no addresses, so each order is planned as if to its "
            "country's largest city."
        )
    if any(basket.sale.exported for basket in orders.baskets.values()):
        notes.append(
            "Shopify's export shows neither a test payment nor a hold. After `reach shop connect "
            "shopify` each order is looked up; without that, leave such orders out of the export."
        )
    if orders.in_packs:
        notes.append(f"Packs are counted as single units on {orders.in_packs:,} of the lines.")
    batch = batch_of(orders.baskets.values())
    return Batch(batch.records, [*notes, *batch.notes])


def baskets_in(tables: Iterable[Table]) -> list[Basket]:
    """A table with no order numbers is one order, whose number is empty."""
    orders = _Orders()
    for table in tables:
        orders.read(table)
    return list(orders.baskets.values())


class _Orders:
    """What belongs to the whole order may be on every line of it, or on one alone: its head."""

    def __init__(self) -> None:
        self.baskets: dict[str, Basket] = {}
        self.in_packs = 0
        self._heads: dict[str, Row] = {}
        self._signs: dict[tuple[str, str], bool] = {}
        self._part_sent: set[str] = set()

    def read(self, table: Table) -> None:
        self._store = store_of(table.headings)
        for row in table.rows():
            self._find_head(row)
        table.read(self._add_or_blame)
        for number in self._part_sent:
            if "fulfilled" not in self.baskets[number].gone:
                self.baskets[number].doubt_lines("part_sent")

    def _find_head(self, row: Row) -> None:
        head = self._heads.setdefault(number := figures(row["order"]), row)
        fields = (*PLACE, "billing_address", "payment_status")
        if any(row[field] for field in fields) and not any(head[field] for field in fields):
            self._heads[number] = row

    def _add_or_blame(self, row: Row) -> None:
        if row.table.has("order"):
            row.require("order")
        number = row.get("order", lambda cell: values.code(figures(cell))) or ""
        try:
            self._add(number, row, self._heads[figures(row["order"])])
        except ReachError as fault:
            raise refusal(f"order {number}, " * bool(number) + fault.message) from None

    def _add(self, number: str, row: Row, head: Row) -> None:
        if not (basket := self.baskets.get(number)):
            basket = self.baskets[number] = self._basket(number, head)
        _add_details(basket, row, head)
        effects = _effects(basket, row, head)
        if "cancelled" in effects or "fulfilled" in effects:
            basket.remove("cancelled" if "cancelled" in effects else "fulfilled")
        elif row.table.has(*QUANTITIES):
            self._add_line(basket, row, effects)
        elif row != head:
            raise row.fault(f"line {head.line} has that number too", "order")
        else:
            row.require("text")
            basket.text = row["text"]
        if self._store == "shopify" and not basket.sale.holds.get("status"):
            # Its export does not show a fulfillment hold, and so cannot clear one.
            basket.sale.holds.pop("status", None)

    def _basket(self, number: str, head: Row) -> Basket:
        sale = Sale(number=number, store=self._store, exported=self._store == "shopify")
        if self._store and (id := figures(head["id"])).isdecimal():
            sale.id = id
        with suppress(ValueError):  # any refund holds the order; its sum only tells a new one
            amounts = values.readings(values.split_number(head["refund"])[1]).values()
            sale.refunded = min(amounts)
        sale.one_street_line = _has_one_street_line(head.table)
        with suppress(ValueError):
            changed = datetime.fromisoformat(head["updated_at"])
            sale.updated_at = changed if changed.tzinfo else None
        basket = Basket(head.where, sale, destination=_destination(head, self._store))
        basket.test = _is_yes(head["test"]) or bool(_TEST_GATEWAY.search(head["payment_method"]))
        if head.table.has("payment_method"):
            basket.payment_method = head["payment_method"]
        return basket

    def _add_line(self, basket: Basket, row: Row, effects: set[Effect | None]) -> None:
        number, sku, name = basket.sale.number, row.code("sku"), row.text("name")
        field = next((each for each in QUANTITIES if row[each]), "quantity")
        row.require(field, "name" if name else "sku")
        ordered = row.count(field) or 0
        if reason := _why_no_product(row, from_store=bool(self._store)):
            basket.left_out.append(reason)
            return
        if ordered and self._signs.setdefault((number, sku or name), ordered > 0) != (ordered > 0):
            raise row.fault("its order both sends and takes back this product; keep one line")
        if ordered < 0:
            basket.left_out.append("returns and cancellations (a negative quantity)")
            return
        sent, *dropped = (
            abs(row.count(each) or 0) for each in ("qty_sent", "qty_refunded", "qty_withdrawn")
        )
        left = row.count("qty_owed")
        owed = ordered - sent - sum(dropped) if left is None else left
        if sent:
            basket.remove("fulfilled")
        if any(dropped) or not ordered:
            basket.remove("cancelled")
        elif owed < ordered and not sent:
            basket.remove("cancelled" if self._store == "woocommerce" else "fulfilled")
        if owed > 0:
            size = units_in_each(row, field)
            if owed * size > 10**9:
                raise row.fault("that is over a billion units", field)
            self.in_packs += size > 1
            basket.add(sku, name, owed * size, row.text("note"))
        self._account_for_parts(basket, row, effects)

    def _account_for_parts(self, basket: Basket, row: Row, effects: set[Effect | None]) -> None:
        """An order that was refunded or sent in part is held, unless the table says which part."""
        if row.table.has(
            "qty_owed", "qty_sent", "qty_refunded", "refund", "line_status", *_STATUSES
        ):
            basket.speak_of("lines")
        if "part_refunded" in effects:
            if row.table.has("qty_owed", "qty_refunded"):
                basket.sale.reduced = True
            else:
                basket.doubt_lines("part_refunded")
        if "part_sent" in effects and not row.table.has("qty_owed", "qty_sent"):
            self._part_sent.add(basket.sale.number)
            if meaning("fulfillment", row["line_status"]) == "part_sent":
                basket.doubt_lines("part_sent")


def _effects(basket: Basket, row: Row, head: Row) -> set[Effect | None]:
    """What every status that bears on this row says."""
    effects = {
        basket.hear(subject, row[field] or head[field])
        for field, subject in _STATUSES.items()
        if row.table.has(field)
    }
    if row["line_status"]:
        effects.add(basket.hear("fulfillment", row["line_status"]))
    if _is_yes(row["cancelled_at"] or head["cancelled_at"]):
        effects.add("cancelled")
    if re.search(r"[1-9]", row["refund"] or head["refund"]):
        effects.add("part_refunded")
    return effects


def _add_details(basket: Basket, row: Row, head: Row) -> None:
    for field in (*PLACE, "recipient", "first_name", "last_name"):
        new, old = row[field], head[field]
        if new and new != old and squeeze(figures(new)) != squeeze(figures(old)):
            raise row.fault(
                f"it goes to {old!r} from line {head.line}, and here to {new!r}; give each "
                "address its own order number"
            )
    basket.deadline = min(filter(None, (row.day("deadline"), basket.deadline)), default=None)
    if row.table.has("service"):
        basket.service = basket.service or row["service"]
    if row.table.has("order_note"):
        said, note = basket.note or "", row["order_note"]
        basket.note = said if note in said else f"{said}\n{note}"


def _destination(row: Row, store: str | None) -> Address | None:
    shipping, buyer, billing = (_address(row, party) for party in ("", "buyer_", "billing_"))
    # To Shopify, no shipping address means that nothing is to be sent.
    if is_somewhere(billing) and not is_somewhere(shipping) and store != "shopify":
        shipping = billing
    address = with_contact(shipping, buyer, billing)
    has_more = is_somewhere(address) or row.table.has("address", "city", "state", "postcode")
    if address.country and not has_more and (country := whole_country(row.text("country"))):
        return Destination(**address.model_dump() | country.model_dump())
    return address


def _address(row: Row, party: str) -> Address:
    def cell(field: str) -> str:
        return row[party + field]

    street = [cell("address"), cell("address2"), cell("address3")]
    if street[0] and "1&2" in row.table.heading(f"{party}address"):
        street = street[0].rsplit(", ", 1)
    country = cell("country")
    is_code = re.fullmatch("[A-Z]{2}", country) and country != "UK"
    address = recipient(
        street,
        name=cell("recipient") or f"{cell('first_name')} {cell('last_name')}",
        town=cell("city"),
        region=cell("state"),
        country=country if is_code or not country else country_code(country) or country,
        **{part: cell(part) for part in ("company", "postcode", "phone", "email")},
    )
    if address.street and not address.town:
        # With no town beside it, this may be the whole address, or only a town.
        parts = (*address.street.splitlines(), address.region, address.postcode, country)
        address.address, address.street = ", ".join(filter(None, parts)), None
    return address


def _has_one_street_line(table: Table) -> bool:
    if not table.has("address"):
        return table.has("billing_address") and not table.has("billing_address2")
    return not table.has("address2") and "1&2" not in table.heading("address")


def _is_yes(cell: str) -> bool:
    return bool(cell) and not values.is_no(cell)


def _why_no_product(row: Row, *, from_store: bool) -> str | None:
    if values.is_no(row["requires_shipping"]):
        return NO_SHIPPING
    # A storefront keeps its charges apart from its lines.
    if not from_store and _CHARGE.fullmatch(row.text("name")):
        return NO_SHIPPING
    if row.table.has("name") and not row["name"] and re.fullmatch(r"0([.,]0+)?", row["price"]):
        return "stock adjustments (no description, and a price of 0)"
    return None
