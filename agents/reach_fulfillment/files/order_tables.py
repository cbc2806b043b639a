"""Tables of order lines, as a format for `reach submit --file`."""

import re
from pathlib import PurePath

from reach_agents.formats import Batch, InputFile, Record

from .baskets import Basket, Baskets
from .headings import squeeze
from .kinds import known_headings, read_tables
from .network import address_in, whole_country
from .sheets import best_separator, is_workbook
from .tables import Row
from .values import is_no

_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods"}
# Whole names only: a "baby carriage" is a product. Any other charge is an unknown SKU later on.
_CHARGE = re.compile(
    r"(\w+ )?postage( (and|&) pack\w+)?|discount|coupon|(sales )?tax|vat|adjustment|运费|邮费|折扣"
    r"|((standard|express|next day) )?(shipping|delivery|carriage|freight|handling)"
    r"|(\w+ )?(fee|charges?)|(shipping|delivery) costs?",
    re.IGNORECASE,
)
_STATUSES = {
    "cancelled or refunded": r"(wc-)?(cancell?ed|void(ed)?|refunded|returned|restocked|failed)"
    r"|已?取消|已退款|已退货|交易关闭|已关闭",
    "already fulfilled": r"(wc-)?(fulfilled|shipped|dispatched|delivered|completed?|closed)"
    r"|已发货|已完成|已签收|交易成功",
    "on hold or unpaid": r"(wc-)?(on.hold|draft|unpaid|(pending|awaiting) payment)|待付款|未付款",
}


def read(file: InputFile) -> Batch | None:
    if not _is_table(file):
        return None
    orders, notes = _Orders(), list[str]()
    in_words = [
        record
        for _, table in read_tables(file, "orders", notes)
        for record in table.read(orders.add)
    ]
    batch = orders.baskets.batch()
    if any(basket.country for basket in orders.baskets.by_number.values()):
        notes.append(
            f"{file.name} gives countries but no addresses, so each order is planned as if to its "
            "country's largest city."
        )
    return Batch([*batch.records, *in_words], [*notes, *batch.notes])


def _is_table(file: InputFile) -> bool:
    if is_workbook(file) or PurePath(file.name).suffix.lower() in _TABLE_SUFFIXES:
        return True
    text = file.text()
    if text.lstrip().startswith(("{", "[")):
        return False
    return best_separator(text, lambda cells: known_headings(cells, file, ["orders"]))[1] >= 2


class _Orders:
    """What belongs to the whole order may be on every line of it, or on the first alone."""

    def __init__(self) -> None:
        self.baskets = Baskets()
        self._first_rows: dict[str, Row] = {}
        self._signs: dict[tuple[str, str], bool] = {}

    def add(self, row: Row) -> Record | None:
        """Put a line in its basket. A row that is a whole order in words is returned."""
        row.require("order")
        # An export that has passed through floating point must not make 1001 a new order.
        number = re.sub(r"^(\d+)\.0$", r"\1", row.code("order"))
        first = self._first_rows.setdefault(number, row)
        basket = self._basket(number, row, first)
        if reason := _why_closed(row, first):
            self.baskets.leave_out(reason, number)
            return None
        if not row.table.has("quantity"):
            row.require("text")
            if row is not first:
                raise row.fault(f"line {first.line} has that number too", "order")
            return Record(row.where, {"text": row["text"], **basket.delivery}, number)
        sku, name = row.code("sku"), row.text("name")
        row.require("quantity", "name" if name else "sku")
        quantity = row.count("quantity") or 0
        if reason := _why_no_product(row, quantity):
            self.baskets.leave_out(reason, number)
        elif self._signs.setdefault((number, sku or name), quantity > 0) != (quantity > 0):
            raise row.fault("its order both sends and takes back this product; keep one line")
        elif quantity < 0:
            self.baskets.leave_out("returns and cancellations (a negative quantity)", number)
        else:
            basket.add(sku, name, quantity, row.text("note"))
        return None

    def _basket(self, number: str, row: Row, first: Row) -> Basket:
        basket = self.baskets.by_number.setdefault(number, Basket(row.where))
        destination, deadline = address_in(row), row.day("deadline")
        if destination and squeeze(basket.destination) not in ("", squeeze(destination)):
            raise row.fault(
                f"order {number} goes to {basket.destination!r} from line {first.line}, and here "
                f"to {destination!r}; give each address its own order number"
            )
        basket.destination = basket.destination or destination
        if row is first and not row.table.has("address", "city"):
            basket.country = whole_country(basket.destination)
        basket.deadline = min(filter(None, (deadline, basket.deadline)), default=None)
        return basket


def _why_closed(row: Row, first: Row) -> str | None:
    if (cancelled := row["cancelled_at"] or first["cancelled_at"]) and not is_no(cancelled):
        return "cancelled or refunded"
    status, payment = (row[field] or first[field] for field in ("status", "payment_status"))
    for reason, pattern in _STATUSES.items():
        # A payment that is "completed" says nothing about the parcel.
        said = [status, row["line_status"], "" if reason == "already fulfilled" else payment]
        if any(word and re.fullmatch(pattern, word, re.IGNORECASE) for word in said):
            return reason
    return None


def _why_no_product(row: Row, quantity: int) -> str | None:
    if not quantity:
        return "a quantity of 0"
    if _CHARGE.fullmatch(row.text("name")) or is_no(row["requires_shipping"]):
        return "postage, discounts and the like"
    if row.table.has("name") and not row["name"] and re.fullmatch(r"0([.,]0+)?", row["price"]):
        return "stock adjustments (no description, and a price of 0)"
    return None
