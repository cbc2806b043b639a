"""`reach shop import`."""

import asyncio
import time
from collections.abc import Callable
from decimal import Decimal
from pathlib import Path
from typing import Annotated, Literal

import asyncpg
import typer

from reach_agents import ReachError
from reach_agents.formats import InputFile, read_column_map
from reach_agents.project import database_url, find_project
from reach_fulfillment.files.shop import ShopFiles, read_shop
from reach_fulfillment.importing.loading import Report, load
from reach_fulfillment.importing.merging import USUAL_WEIGHT_KG, Choices
from reach_fulfillment.tools.database import SHOP_FOLDER, prepare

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
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only say what would change.")] = False,
    as_json: AsJson = False,
) -> None:
    """Add or update products, stock, warehouses and rate cards: all of the files, or none."""
    url, chosen, progress = database_url(), read_column_map(columns), _progress_when_slow()
    choices = Choices(replace, warehouse, Decimal(str(default_weight)))
    try:
        sources = (InputFile(str(path), path.read_bytes(), encoding, chosen) for path in files)
        given = read_shop(sources, kind, progress)
        report = asyncio.run(_store(url, given, choices, progress, dry_run=dry_run))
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
    url: str, given: ShopFiles, choices: Choices, progress: Callable[[str], None], *, dry_run: bool
) -> Report:
    folder = find_project() / SHOP_FOLDER
    try:
        connection = await asyncpg.connect(url, timeout=10)
        try:
            await prepare(connection, folder)
            await (transaction := connection.transaction()).start()
            report = await load(connection, given, choices, progress)
            await (transaction.rollback() if dry_run else transaction.commit())
        finally:
            await connection.close()
    except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError) as error:
        message = f"the shop's database failed ({error}); see `reach status`, and try again"
        raise ReachError("unavailable", message) from None
    return report


def _progress_when_slow() -> Callable[[str], None]:
    began = time.monotonic()

    def tell(step: str) -> None:
        if time.monotonic() - began > _QUIET_SECONDS:
            show(f"{step} …", err=True)

    return tell
