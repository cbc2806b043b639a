"""`reach shop import`."""

import asyncio
import time
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import typer

from reach_agents import ReachError
from reach_agents.formats import InputFile, read_column_map
from reach_fulfillment.files.shop import ShopFiles, read_shop
from reach_fulfillment.imports.choices import USUAL_WEIGHT_KG, Choices
from reach_fulfillment.imports.loader import Report, load

from .database import shop_connection
from .output import AsJson, show

_QUIET_SECONDS = 0.3


def import_files(
    files: Annotated[list[Path], typer.Argument(help="CSV files or workbooks.", dir_okay=False)],
    kind: Annotated[
        Literal["products", "stock", "warehouses", "rates"] | None,
        typer.Option(help="What the files hold, if their columns do not tell."),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=HEADING", help="Name a column; FIELD= ignores one."),
    ] = None,
    warehouse: Annotated[str | None, typer.Option(help="For stock that names none.")] = None,
    default_weight: Annotated[
        float, typer.Option(min=0, max=1e6, metavar="KG", help="For new products that have none.")
    ] = float(USUAL_WEIGHT_KG),
    encoding: Annotated[str | None, typer.Option(help="The files', if they are misread.")] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Of each kind given, remove what is not listed.")
    ] = False,
    again: Annotated[
        bool, typer.Option("--again", help="Book changes in stock that were imported before.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add or update products, stock, warehouses and rate cards: all of the files, or none."""
    chosen, progress = read_column_map(columns), _progress_when_slow()
    choices = Choices(replace, warehouse, Decimal(str(default_weight)), again)
    try:
        sources = (InputFile(str(path), path.read_bytes(), encoding, chosen) for path in files)
        given = read_shop(sources, kind, progress)
        report = asyncio.run(_store(given, choices, progress, dry_run=dry_run))
    except ReachError as error:
        raise ReachError(error.code, f"{error}\nNothing was imported.") from None
    for note in report.notes:
        show(note, err=True)
    if as_json:
        show(report.model_dump_json())
        return
    for table, change in report.changes.items():
        show(
            f"{table}: {change.added:,} added, {change.updated:,} updated, "
            f"{change.removed:,} removed; {change.total:,} in all"
        )
        for example in change.examples:
            show(f"  {example}")
    if dry_run:
        show("This was a dry run: nothing has changed.", err=True)


async def _store(
    given: ShopFiles, choices: Choices, progress: Callable[[str], None], *, dry_run: bool
) -> Report:
    async with shop_connection() as connection:
        await (transaction := connection.transaction()).start()
        report = await load(connection, given, choices, progress)
        await (transaction.rollback() if dry_run else transaction.commit())
    return report


def _progress_when_slow() -> Callable[[str], None]:
    began = time.monotonic()

    def tell(step: str) -> None:
        if time.monotonic() - began > _QUIET_SECONDS:
            show(f"{step} …", err=True)

    return tell
