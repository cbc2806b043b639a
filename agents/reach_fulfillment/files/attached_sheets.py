"""A sheet that came by mail. Anyone can write one, so it gives goods and an address, and no more.

Its order number is no key, and its statuses change no order.
"""

import re
import resource
import subprocess
import sys
from collections.abc import Iterator

from pydantic import BaseModel, ValidationError

from reach_agents import ReachError
from reach_agents.formats import InputFile
from reach_fulfillment.orders import Address, Destination
from reach_fulfillment.submissions import Details
from reach_fulfillment.wording import first_fault, listed

from .baskets import NO_SHIPPING, Basket
from .mime import one_line
from .order_sheets import order_tables
from .order_tables import baskets_in
from .sheets import is_workbook
from .tables import Table

MAX_SHEET_BYTES = 2**20
_MOST_MEMORY = 2**30
_MOST_SECONDS = 30
_FIGURES = re.compile(r"[\d\s.,:/%$£€¥-]*")
_TITLE_WORD = re.compile(
    r"(?:purchase|re)?orders?|purchase|po|no|new|our|my|for|of|from|form|list|items|lines|v"
    r"|(?:spread|work)?(?:sheet|book)|table|untitled|csv|tsv|xlsx?|ods|(?:week|month)(?:ly)?"
    r"|jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?"
    r"|(?:订[单货购]|采购|清单|明细|工作[表簿]|[新单表年月日])+"
)


class SheetOrder(BaseModel):
    details: Details = Details()
    unread: list[str] = []
    titles: list[str] = []  # of the file and its tabs
    row_names: list[tuple[str, str]] = []


def read_sheet(file: InputFile) -> SheetOrder:
    if len(file.content) > MAX_SHEET_BYTES:
        return _unread(file, f"it is over {MAX_SHEET_BYTES // 2**20} MiB")
    if not is_workbook(file):
        return _read(file)
    # A tiny workbook can unpack to gigabytes, so a process with limits opens it.
    command = [sys.executable, "-P", "-m", __name__, file.name]
    try:
        done = subprocess.run(
            command, input=file.content, capture_output=True, timeout=_MOST_SECONDS, check=True
        )
    except subprocess.SubprocessError:
        return _unread(file, "it is damaged, or too large once unpacked")
    return SheetOrder.model_validate_json(done.stdout)


def _read(file: InputFile) -> SheetOrder:
    left_out: list[str] = []
    try:
        tables = list(order_tables(file, left_out, numbered=False))
        baskets = baskets_in(tables)
        orders = [Details.model_validate(each.record().data) for each in baskets[:1]]
    except ValidationError as error:
        return _unread(file, first_fault(error))
    except ReachError as fault:
        # The remedies, after each semicolon, are options of the command line.
        return _unread(file, "; ".join(line.split("; ")[0] for line in fault.message.splitlines()))
    if not baskets:
        return _unread(file, "it has no rows")
    if len(baskets) > 1:
        numbers = listed([each.sale.number for each in baskets])
        remedy = "if they are sound, give the file to `reach submit --file`"
        return _unread(file, f"it holds {len(baskets):,} orders ({numbers}); {remedy}")
    [basket], [details] = baskets, orders
    doubts = [*_doubts(basket, details), *(d for table in tables for d in _passed_over(table))]
    doubts += ["one of its sheets was left out" for note in left_out if note.startswith("Left out")]
    if isinstance(details.destination, Destination):  # a country alone
        details.destination = Address(address=details.destination.country)
    if basket.sale.number:
        details.note = f"Customer's order {basket.sale.number}. {details.note or ''}".strip()
    skus = {sku for sku, _ in basket.units}
    rows = ((row.text("sku"), row.text("name")) for table in tables for row in table.rows())
    return SheetOrder(
        details=details,
        unread=[f"{file.name}: {doubt}" for doubt in doubts],
        titles=[table.name for table in tables],
        row_names=[(sku, name) for sku, name in dict.fromkeys(rows) if name and sku in skus],
    )


def odd_titles(sheet: SheetOrder, sender: str) -> Iterator[str]:
    """A list of returns or of stock has an order's columns, and only its name tells them apart."""
    own = set(_words(sender))
    for title in sheet.titles:
        if not all(word in own or _TITLE_WORD.fullmatch(word) for word in _words(title)):
            yield f"the name of the attachment {title} may mean that it is no order"


def _words(title: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", title).lower())


def _doubts(basket: Basket, details: Details) -> Iterator[str]:
    sale = basket.sale
    if sale.store:
        yield f"it has the form of an export from {sale.store}, which anyone can copy"
    if basket.test:
        yield "it is marked as a test"
    if not (details.lines or details.text):
        yield "it lists nothing to ship"
    yield from filter(None, sale.holds.values())
    for reason in dict.fromkeys(basket.left_out):
        if reason != NO_SHIPPING:
            yield f"lines were left out: {reason}"
    # A note may say "hold until we have paid".
    for note in filter(None, dict.fromkeys([details.note, *(note for _, note in basket.units)])):
        yield f'it has the note "{note}"'


def _passed_over(table: Table) -> Iterator[str]:
    if above := " ".join(cell for cells in table.above for cell in cells if cell):
        yield f'above its headings it says "{above}"'
    used = set(table.columns.values())
    for position, heading in enumerate(table.headings):
        cells = (row.cells[position] for row in table.rows() if position < len(row.cells))
        if position not in used and (
            said := next((cell for cell in cells if not _FIGURES.fullmatch(cell)), None)
        ):
            yield f'its column "{heading}" was not understood, and says "{said}"'


def _unread(file: InputFile, why: str) -> SheetOrder:
    return SheetOrder(unread=[f"the attachment {file.name} was not read: {one_line(why)}"])


if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (_MOST_MEMORY, _MOST_MEMORY))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    order = _read(InputFile(sys.argv[1], sys.stdin.buffer.read()))
    sys.stdout.buffer.write(order.model_dump_json().encode())
