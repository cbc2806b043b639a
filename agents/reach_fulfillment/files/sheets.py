"""A CSV file or a workbook as numbered rows of text."""

import csv
import io
from collections.abc import Callable, Iterator
from datetime import date, datetime
from decimal import Decimal
from itertools import islice
from typing import NamedTuple

from reach_agents import ReachError
from reach_agents.formats import InputFile

# How far down a heading row is looked for.
TOP_ROWS = 30
_WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
_SEPARATORS = ",;\t|"
# A product's description in HTML can pass the default of 128 kB.
csv.field_size_limit(2**24)


class Exact(str):
    """A cell that the workbook holds as a number, so that its point is surely a decimal one."""


class Sheet(NamedTuple):
    name: str
    rows: list[tuple[int, list[str]]]  # the line where each starts; none is blank
    separator: str = ""


def refusal(message: str) -> ReachError:
    return ReachError("invalid_input", message)


def is_workbook(file: InputFile) -> bool:
    return file.content.startswith(_WORKBOOK_SIGNATURES)


def read_sheets(file: InputFile, headings_in: Callable[[list[str]], int]) -> list[Sheet]:
    """A text file's separator is the one under which some row has the most known headings."""
    if is_workbook(file):
        return _worksheets(file)
    text = file.text()
    separator, _ = best_separator(text, headings_in)
    return [Sheet(file.name, list(_csv_rows(file.name, text, separator)), separator)]


def best_separator(text: str, headings_in: Callable[[list[str]], int]) -> tuple[str, int]:
    lines = (line[:10_000] for line in io.StringIO(text, newline=None) if line.strip())
    top = list(islice(lines, TOP_ROWS))
    scores = {
        each: max(
            (headings_in(next(csv.reader([line], delimiter=each))) for line in top), default=0
        )
        for each in _SEPARATORS
    }
    return max(scores.items(), key=lambda pair: pair[1])


def _csv_rows(name: str, text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    # Strict, or a stray quote would swallow the rows after it in silence.
    reader = csv.reader(
        io.StringIO(text.rstrip("\x1a"), newline=None),
        delimiter=separator,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for row in reader:
            if any(cells := [cell.strip() for cell in row]):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        raise refusal(f"{name} line {line}: {error}; check the quotes in that row") from None


def _worksheets(file: InputFile) -> list[Sheet]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    sheets = []
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(file.content))
        for each in book.sheets_metadata:
            if each.visible == SheetVisibleEnum.Visible:
                sheet = book.get_sheet_by_name(each.name, load_merged_cells=True)
                values = sheet.to_python(skip_empty_area=False)
                # A cell that is merged down several rows, as an order's number is, is in each.
                for (top, left), (bottom, _) in sheet.merged_cell_ranges or ():
                    for row in values[top + 1 : bottom + 1]:
                        row[left : left + 1] = values[top][left : left + 1]
                rows = enumerate(([_cell(value) for value in row] for row in values), 1)
                if filled := [(line, cells) for line, cells in rows if any(cells)]:
                    sheets.append(Sheet(f"{file.name} sheet {each.name!r}", filled))
    except CalamineError as error:
        raise refusal(f"cannot open {file.name} ({error}); save it again as xlsx or CSV") from None
    return sheets


def _cell(value: object) -> str:
    if isinstance(value, float):
        # Fifteen digits are all that a spreadsheet shows; the rest is binary noise.
        return Exact(f"{Decimal(f'{value:.15g}'):f}")
    if isinstance(value, datetime | date):
        return value.isoformat()
    return str(value).strip()
