"""`reach migrate`."""

from typing import Annotated

import asyncpg
import typer

from reach_agents import ReachError
from reach_contracts.requests.operating import GetOutlook
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.outlook import outlook_lines
from reach_coordinator.cli.terminal import show, show_json
from reach_coordinator.local.database import running_database
from reach_core.admin.restoration import pause_restored
from reach_core.db import migrate as migrations
from reach_core.db.pool import AD_HOC, OUTAGES, open_pool, outage_message
from reach_core.queries.outlook import read_outlook

_PAUSE = "For a restored database: pause all agents, and doubt the writes that were queued."


@blocking
async def migrate(
    pause: Annotated[bool, typer.Option("--pause", help=_PAUSE)] = False, as_json: AsJson = False
) -> None:
    """Bring the schema at REACH_DATABASE_URL up to date. It needs neither a core nor the broker."""
    async with running_database() as url:
        try:
            async with await open_pool(url, 1, AD_HOC) as pool:
                applied = await migrations.migrate(pool)
                doubted = await pause_restored(pool) if pause else 0
                outlook = await read_outlook(pool, GetOutlook()) if pause else None
        except (ValueError, asyncpg.PostgresError, *OUTAGES) as error:
            raise ReachError("unavailable", outage_message(url, error)) from None
    version = len(migrations.MIGRATIONS)
    if as_json:
        facts = {"version": version, "applied": applied, "paused": pause, "doubted": doubted}
        show_json(facts | ({"outlook": outlook} if outlook else {}))
        return
    show(f"The schema is {'now' if applied else 'already'} at version {version}.")
    if outlook:
        show(f"All agents are paused until `reach resume`. Queued writes put in doubt: {doubted}.")
        show(*outlook_lines(outlook))
