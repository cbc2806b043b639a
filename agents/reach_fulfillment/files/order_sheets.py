"""The sheets of a file that hold order lines, and the columns of theirs that are not read."""

from collections.abc import Iterator
from itertools import accumulate
from pathlib import PurePath

from reach_agents.formats import InputFile
from reach_fulfillment.wording import listed

from .headings import squeeze
from .mail_marks import is_mail
from .order_headings import PLACE, may_matter, order_columns, order_fields
from .sheet_choice import lacks, usable_sheets
from .sheets import TOP_ROWS, Sheet, best_separator, is_workbook, refusal
from .tables import Row, Table
from .values import is_no

QUANTITIES = ("quantity", "qty_owed", "packs")
_NEEDS = (("order",), ("sku", "name", "text"), (*QUANTITIES, "text"))
_TABLE_SUFFIXES = {".csv", ".tsv", ".xlsx", ".xls", ".ods"}
_MOST_UNUSED = 60


def is_table(file: InputFile) -> bool:
    if is_mail(file):
        return False
    if is_workbook(file) or PurePath(file.name).suffix.lower() in _TABLE_SUFFIXES:
        return True
    text = file.text()
    if text.lstrip().startswith(("{", "[")):
        return False
    return best_separator(text, lambda cells: len(order_columns(cells, file.columns)))[1] >= 2


def order_tables(file: InputFile, notes: list[str], *, numbered: bool = True) -> Iterator[Table]:
    """A sheet of something else is noted. If every sheet is, the file is refused."""
    needs = _NEEDS if numbered else _NEEDS[1:]
    ignored = set(map(squeeze, file.ignored))

    def columns_in(cells: list[str]) -> dict[str, int]:
        return order_columns(["" if squeeze(c) in ignored else c for c in cells], file.columns)

    def read(sheet: Sheet) -> Table | str:
        headings = max((row for _, row in sheet.rows[:TOP_ROWS]), key=lambda r: len(columns_in(r)))
        columns = columns_in(headings)
        if missing := [need[0] for need in needs if not columns.keys() & need]:
            return lacks(sheet.name, headings, missing, "orders")
        for field, heading in file.columns.items():
            if heading and field not in columns:
                raise refusal(f"--map {field}: {sheet.name} has no column {heading!r}")
        table = Table(sheet, columns, {field: headings[n] for field, n in columns.items()})
        table.columns = columns
        # Whoever maps a field to another column, or to none, has judged its usual one.
        judged = {n for field, n in order_columns(headings, {}).items() if field in file.columns}
        judged |= {n for n, heading in enumerate(headings) if squeeze(heading) in ignored}
        _check_unused(table, judged, notes)
        return table

    return usable_sheets(file, order_fields(), lambda cells: len(columns_in(cells)), read, notes)


def _check_unused(table: Table, judged: set[int], notes: list[str]) -> None:
    unused = {n: h for n, h in enumerate(table.headings) if n not in table.columns.values()}
    weighty = {n for n in unused.keys() - judged if may_matter(unused[n], table.columns)}
    faults: dict[int, str] = {}
    for row in table.rows() if weighty else ():
        for n in weighty - faults.keys():
            cell = row.cells[n] if n < len(row.cells) else ""
            if cell.strip("0.,-") and not is_no(cell) and not _repeats_address(cell, row):
                faults[n] = (
                    f"{row.where}: the column {unused[n]!r} is not understood, and its "
                    f"{cell[:60]!r} may change what ships or where for order {row['order']}; "
                    f'say what it is with --map "FIELD={unused[n]}", or add --ignore "{unused[n]}"'
                )
    if faults:
        raise refusal("\n".join(faults[n] for n in sorted(faults)))
    if named := list(filter(None, unused.values())):
        notes.append(f"Columns not used in {table.name}: {listed(named, _MOST_UNUSED)}. See --map.")


def _repeats_address(cell: str, row: Row) -> bool:
    """Exports often give an address twice: in parts, and whole."""
    parts = [squeeze(row[field]) for field in PLACE]
    return squeeze(cell) in (*parts, *accumulate(parts))
