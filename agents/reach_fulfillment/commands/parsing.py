"""`reach shop parse`."""

import io
import json
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated

import typer

from reach_agents.formats import InputFile
from reach_fulfillment.files.catalog import read_catalog, read_home
from reach_fulfillment.files.sheets import refusal
from reach_fulfillment.parsing import Catalog, ParsedOrder, parse_order
from reach_fulfillment.tools.policy import read_policy

from .output import AsJson, show


def parse(
    products: Annotated[Path, typer.Option(help="A CSV file or workbook of products.")],
    text: Annotated[str | None, typer.Argument(help="One order.")] = None,
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Option("--file", "-f", help='One order a line, as text or as {"text": ...}.'),
    ] = None,
    warehouses: Annotated[
        Path | None,
        typer.Option(help="A CSV file of warehouses, whose countries decide between towns."),
    ] = None,
    now: Annotated[
        str | None,
        typer.Option(metavar="TIME", help="Read as at this time, such as 2027-01-02T16:00."),
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Show how orders are read. It needs no stack, and uses no model or learned alias."""
    if (text is None) == (file is None):
        raise refusal("give one order as TEXT, or many with --file")
    texts = _texts(InputFile(file.name, file.read())) if file else [text or ""]
    moment, home = _local_time(now), read_home(warehouses) if warehouses else []
    catalog = Catalog(read_catalog(products), read_policy().currency)
    for each in texts:
        order = parse_order(each, catalog, now=moment, home=home)
        show(order.model_dump_json() if as_json else _summary(order))


def _local_time(written: str | None) -> datetime:
    """In this machine's time zone, as the parser agent counts days."""
    try:
        return (datetime.fromisoformat(written) if written else datetime.now(UTC)).astimezone()
    except (ValueError, OverflowError):
        raise refusal(f"--now must be a time like 2027-01-02T16:00, not {written!r}") from None


def _texts(file: InputFile) -> list[str]:
    lines = enumerate(map(str.strip, io.StringIO(file.text(), newline=None)), 1)
    is_json = file.name.lower().endswith((".json", ".jsonl", ".ndjson"))
    return [
        _text_of(line, f"{file.name} line {number}") if is_json or line[0] == "{" else line
        for number, line in lines
        if line
    ]


def _text_of(line: str, where: str) -> str:
    try:
        text = json.loads(line)["text"]
        return str(text.encode(errors="replace").decode())
    except (ValueError, LookupError, TypeError, AttributeError, RecursionError):
        raise refusal(f'{where} must be one JSON object, like {{"text": "2 mugs"}}') from None


def _summary(order: ParsedOrder) -> str:
    if order.question:
        return f"? {order.question}"
    lines = (f"{n.quantity} x {n.sku}" + (f" ({n.note})" if n.note else "") for n in order.lines)
    to = f" to {order.destination}" if order.destination else ""
    to += f" [{order.place.town}, {order.place.country}]" if order.place else ""
    by = f" by {order.deadline}" if order.deadline else ""
    return ", ".join(lines) + to + by + (", urgent" if order.urgent else "")
