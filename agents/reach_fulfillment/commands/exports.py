"""`reach shop export`."""

import asyncio
import csv
import io
import json
import re
import sys
from collections.abc import Iterator, Mapping
from datetime import datetime
from pathlib import Path
from typing import Annotated, Literal

import typer

from reach_agents import Client, Task, statements_beside
from reach_fulfillment.imports.numbers import order_numbers
from reach_fulfillment.known_places import place_of, written
from reach_fulfillment.orders import Booked, Progress, count
from reach_fulfillment.tickets import asked_of, progress_of

from .database import shop_connection
from .output import AsJson, show

SQL = statements_beside(__file__)

Row = dict[str, object]

_RECIPIENT = "name company street town region postcode country phone email"
HEADINGS = {
    "plans": "order state destination deadline items shipments cost arrives why notes task service",
    "shipments": "order tracking status warehouse carrier service items weight_kg cost leaves "
    f"arrives destination notes task slip dispatched {_RECIPIENT} label_url",
    "stock": "sku warehouse on_hand reserved available",
    "movements": "at sku warehouse kind moved balance order source task",
}
# A spreadsheet set to part cells at semicolons starts a new one after each.
_OPENS_A_FORMULA = re.compile(r"(^|;)(?=[\s\"]*[=+\-@＝＋－＠])")
_CONTROLS = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]+")


def export(
    what: Annotated[
        Literal["plans", "shipments", "stock", "movements"],
        typer.Argument(help="A row for each order, parcel, shelf, or change in stock."),
    ] = "plans",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A CSV file; else standard output.")
    ] = None,
    since: Annotated[
        datetime | None, typer.Option(help="Only orders or movements from this local time on.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Write plans, shipments, stock or its ledger as CSV that is safe to open in a spreadsheet."""
    if as_json and output:
        raise typer.BadParameter("--output writes CSV; redirect --json to a file instead")
    if since and what == "stock":
        raise typer.BadParameter("stock is as it stands now; `export movements` takes --since")
    read = _stock_rows if what in ("stock", "movements") else _order_rows
    rows = asyncio.run(read(what, since and since.astimezone()))
    if as_json:
        for row in rows:
            show(json.dumps(row, ensure_ascii=False, default=str))
    elif output:
        # Without a byte-order mark, Excel misreads everything but ASCII.
        output.write_bytes(as_csv(HEADINGS[what].split(), rows).encode("utf-8-sig"))
        show(f"Wrote {len(rows):,} rows of {what} to {output}.", err=True)
    else:
        typer.echo(as_csv(HEADINGS[what].split(), rows).encode(), nl=False)


def as_csv(headings: list[str], rows: list[Row]) -> str:
    writer = csv.writer(text := io.StringIO())
    writer.writerow(headings)
    writer.writerows([_inert(row.get(heading)) for heading in headings] for row in rows)
    return text.getvalue()


def _inert(value: object) -> str:
    if isinstance(value, int):  # a number below zero is no formula
        return json.dumps(value)
    return "" if value is None else _OPENS_A_FORMULA.sub(r"\1'", _CONTROLS.sub(" ", str(value)))


async def _stock_rows(what: str, since: datetime | None) -> list[Row]:
    async with shop_connection() as connection:
        if what == "stock":
            return [dict(row) for row in await connection.fetch(SQL["stock"])]
        rows = await connection.fetch(SQL["movements"], since)
        numbers = await order_numbers(connection, {row["task"] for row in rows} - {None})
    return [
        dict(row)
        | {
            "at": row["at"].astimezone().isoformat(timespec="seconds"),
            "order": numbers.get(row["task"]),
        }
        for row in rows
    ]


async def _order_rows(what: str, since: datetime | None) -> list[Row]:
    async with Client() as reach:

        async def real(workflow: str) -> list[Task]:
            tasks = await reach.tasks(workflow=workflow, since=since, limit=sys.maxsize)
            return [task for task in reversed(tasks) if not task.test]

        orders = await real("order")
        parcels = await real("shipment") if what == "shipments" else []
    numbers: dict[str | None, str] = {}
    for task in orders:
        # A backordered rest goes by the number of the order that it came from.
        numbers[task.id] = numbers.get(task.parent_id) or task.key or task.id
    if what == "plans":
        return [_plan(task, numbers[task.id]) for task in orders]
    states = {task.data.get("tracking"): task.state for task in parcels}
    return [row for task in orders for row in _parcels(task, numbers[task.id], states)]


def _plan(task: Task, number: str) -> Row:
    data = task.data
    holds = data.get("holds") if task.state == "held" else None
    trouble = "; ".join(holds.values()) if holds else data.get("reason") or data.get("problem")
    planned = task.state in ("planned", "part_shipped", "shipped")
    row: Row = dict.fromkeys(HEADINGS["plans"].split())
    row |= {"order": number, "state": task.state, "task": task.id, "shipments": "", "notes": ""}
    row["why"] = data.get("why") if planned else trouble
    if not (progress := progress_of(task)):
        asked = asked_of(task)
        return row | {
            "destination": written(place_of(asked)) or None,
            "deadline": asked.deadline,
            "service": asked.service,
            "items": _items(count(asked.lines)) if asked.lines else asked.text,
        }
    order, parcels = progress.order, _standing(task, progress)
    return row | {
        "destination": order.destination.address,
        "deadline": order.deadline,
        "service": order.service,
        "items": _items(count(order.lines)),
        "shipments": " + ".join(f"{p.warehouse}: {p.carrier} {p.service}" for p in parcels),
        "cost": sum(each.cost for each in parcels) if parcels else None,
        "arrives": max((each.arrives for each in parcels), default=None),
        "notes": " | ".join(each.summary for each in progress.amendments),
    }


def _parcels(task: Task, number: str, states: Mapping[object, str]) -> Iterator[Row]:
    if not (progress := progress_of(task)):
        return
    order, standing = progress.order, _standing(task, progress)
    recipient = {part: getattr(order.destination, part) for part in _RECIPIENT.split()}
    for parcel, lines in progress.packed:
        if parcel in standing:
            left = parcel.dispatched or task.state == "shipped"
            waiting = "planned" if task.state == "part_shipped" else task.state
            notes = [order.note, *(f"{n.quantity} x {n.sku}: {n.note}" for n in lines if n.note)]
            yield {
                "order": number,
                **parcel.model_dump(exclude={"reservation"}),
                **recipient,
                "items": _items(parcel.items),
                "dispatched": left,
                "status": states.get(parcel.tracking) if left else waiting,
                "destination": order.destination.address,
                "notes": " | ".join(filter(None, notes)),
                "task": task.id,
            }


def _standing(task: Task, progress: Progress) -> list[Booked]:
    """An order that ends in any other way than by shipping voids the labels that it had."""
    voided = task.state in ("cancelled", "failed", "closed")
    return [] if voided else progress.shipments


def _items(units: Mapping[str, int]) -> str:
    return ", ".join(f"{quantity} x {sku}" for sku, quantity in units.items())
