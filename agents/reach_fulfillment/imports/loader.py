"""Read the shop's tables, merge the files in, and write what differs."""

import json
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import asyncpg
from pydantic import BaseModel

from reach_agents import ReachError, ToolError, statements_beside
from reach_agents.formats import InputFile
from reach_fulfillment.files.shop import ShopFiles, read_shop
from reach_fulfillment.planning import Rate, Warehouse

from .choices import Choices
from .merger import Merger, Product, Shop
from .numbers import order_numbers
from .shelves import Books, Held, Restock, Stock

SQL = statements_beside(__file__)

_ROWS_AT_ONCE = 20_000
_MOST_EXAMPLES = 5


class Change(BaseModel):
    """What happened to one table. `examples` are the first few updates."""

    added: int
    updated: int
    removed: int
    total: int
    examples: list[str]


class Report(BaseModel):
    changes: dict[str, Change]
    notes: list[str]


async def seed(connection: asyncpg.Connection, folder: Path) -> None:
    """Fill a new shop from whichever of its four files the folder has."""
    paths = [folder / f"{kind}.csv" for kind in ("products", "warehouses", "rates", "stock")]
    try:
        found = [InputFile(str(path), path.read_bytes()) for path in paths if path.exists()]
        await load(connection, read_shop(found), Choices())
    except (ReachError, OSError) as error:
        raise ToolError("invalid_shop", f"{error}\nNothing was loaded; fix it and retry") from None


async def lock_imports(connection: asyncpg.Connection) -> None:
    """Until the transaction ends."""
    await connection.execute(SQL["lock_imports"])


async def load(
    connection: asyncpg.Connection,
    given: ShopFiles,
    choices: Choices,
    progress: Callable[[str], None] = lambda _: None,
) -> Report:
    """Call it in a transaction. Reserving waits for that to end, if stock may change."""
    await lock_imports(connection)
    old = Shop(
        {row[0]: Product(*row) for row in await connection.fetch(SQL["products"])},
        {row[0]: Warehouse(**row) for row in await connection.fetch(SQL["warehouses"])},
        [Rate(**row) for row in await connection.fetch(SQL["rates"])],
    )
    merger = Merger(old, given, choices)
    new = merger.merge()
    restocking = given.stock or given.movements
    books = await _books(connection) if restocking or choices.replace else Books()
    restock = Restock(books, new.products, new.warehouses, choices)
    restock.apply(given)

    async def write(statement: str, rows: list[Any]) -> None:
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            if start:
                progress(f"{statement.replace('_', ' ').capitalize()}: {start:,} of {len(rows):,}")
            await connection.execute(SQL[statement], _json(rows[start : start + _ROWS_AT_ONCE]))

    async def save(table: str, before: Mapping[Any, Any], after: Mapping[Any, Any]) -> None:
        await write(f"save_{table}", [row for key, row in after.items() if before.get(key) != row])

    changes = {}
    await write("remove_stock", _missing(books.stock, restock.stock))
    for table in ("products", "warehouses"):
        before, after = getattr(old, table), getattr(new, table)
        await write(f"remove_{table}", _missing(before, after))
        await save(table, before, after)
        if getattr(given, table):
            changes[table] = _change(before, after)
    await save("stock", books.stock, restock.stock)
    await write("save_movements", restock.ledger)
    await connection.execute(SQL["save_receipts"], restock.receipts)
    if restocking or len(books.stock) != len(restock.stock):
        changes["stock"] = _change(books.stock, restock.stock)
    if given.rates:
        await connection.execute(SQL["replace_rates"], _json(new.rates))
        changes["rates"] = _change(_by_terms(old.rates), _by_terms(new.rates))
    return Report(changes=changes, notes=given.notes + merger.notes + restock.notes)


async def _books(connection: asyncpg.Connection) -> Books:
    stock = {row[:2]: Stock(*row) for row in await connection.fetch(SQL["lock_stock"])}
    # Read under the locks: a reservation or dispatch that is not counted yet applies after ours.
    rows = await connection.fetch(SQL["held"])
    numbers = await order_numbers(connection, {task for row in rows for task in row[3] or ()})
    held = {row[:2]: Held(row[2], [numbers[task] for task in row[3] or ()]) for row in rows}
    return Books(stock, held, {row[0]: row[1] for row in await connection.fetch(SQL["receipts"])})


def _missing(before: Mapping[Any, Any], after: Mapping[Any, Any]) -> list[Any]:
    return [row for key, row in before.items() if key not in after]


def _change(before: Mapping[Any, Any], after: Mapping[Any, Any]) -> Change:
    updated = [key for key, row in after.items() if before.get(key, row) != row]
    return Change(
        added=len(_missing(after, before)),
        updated=len(updated),
        removed=len(_missing(before, after)),
        total=len(after),
        examples=[_update(key, before[key], after[key]) for key in updated[:_MOST_EXAMPLES]],
    )


def _update(key: str | tuple[str, ...], before: Any, after: Any) -> str:
    old, new = _fields(before), _fields(after)
    changed = (f"{name} {old[name]} → {new[name]}" for name in old if old[name] != new[name])
    return f"{key if isinstance(key, str) else ' '.join(key[:2])}: {', '.join(changed)}"


def _by_terms(rates: list[Rate]) -> dict[tuple[Any, ...], Rate]:
    return {(r.carrier, r.service, r.origin, *r.zone, r.max_km, r.max_kg): r for r in rates}


def _fields(row: Any) -> dict[str, Any]:
    return dict(row) if isinstance(row, BaseModel) else dict(row._asdict())


def _json(rows: list[Any]) -> str:
    return json.dumps([_fields(row) for row in rows], default=str)
