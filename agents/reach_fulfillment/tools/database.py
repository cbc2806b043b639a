"""The shop's own small pool. The schema is made, or brought up to date, on first use."""

import asyncio
import os
from importlib.resources import files
from pathlib import Path

import asyncpg

from reach_agents import ToolError, connect_postgres, statements_beside

SQL = statements_beside(__file__)

SHOP_FOLDER = Path("shop")
_CONNECTIONS = 6
_SILENCE_SECONDS = 30

_opening: "asyncio.Task[asyncpg.Pool] | None" = None


async def pool() -> asyncpg.Pool:
    """The pool replaces a broken connection when it is next wanted, so it outlives a restart."""
    global _opening
    if _opening is None or (_opening.done() and _opening.exception()):
        _opening = asyncio.create_task(_open())
    # Shielded, so that a call which times out does not abandon a long seeding.
    return await asyncio.shield(_opening)


async def close() -> None:
    global _opening
    opening, _opening = _opening, None
    if opening and not (opening.done() and opening.exception()):
        await (await opening).close()


async def prepare(connection: asyncpg.Connection, folder: Path) -> None:
    """Set up the session. Migrate the schema, and fill a new one from the folder's files."""
    await _configure(connection)
    async with connection.transaction():
        await connection.execute(SQL["lock_schema"])
        if not await _migrate(connection):
            from reach_fulfillment.imports.loader import seed

            await seed(connection, folder)


async def _migrate(connection: asyncpg.Connection) -> int:
    """Returns the version that it found: 0 if there was no schema."""
    migrations = sorted((files(__package__) / "migrations").iterdir(), key=str)
    [(exists, numbered)] = await connection.fetch(SQL["schema_exists"])
    # The first version has no table to say so.
    version: int = await connection.fetchval(SQL["version"]) if numbered else int(exists)
    if version > len(migrations):
        raise ToolError(
            "schema_too_new",
            f"the shop's tables are at version {version}, and this release knows only "
            f"{len(migrations)}; upgrade this installation",
        )
    if version < len(migrations):
        for migration in migrations[version:]:
            await connection.execute(migration.read_text(encoding="utf-8"))
        await connection.execute(SQL["save_version"], len(migrations))
    return version


async def _open() -> asyncpg.Pool:
    if not (url := os.environ.get("REACH_DATABASE_URL")):
        raise ToolError("not_configured", "the shop needs REACH_DATABASE_URL; see `reach env`")
    connection = await connect_postgres(url)
    try:
        await prepare(connection, SHOP_FOLDER.absolute())
    finally:
        await connection.close()
    return await asyncpg.create_pool(
        url,
        connect=connect_postgres,
        min_size=0,
        max_size=_CONNECTIONS,
        reset=_keep_session,
        init=_configure,
        # Without it, a silent connection would keep its place in the pool for good.
        command_timeout=_SILENCE_SECONDS,
    )


async def _configure(connection: asyncpg.Connection) -> None:
    await connection.execute(SQL["configure"])


async def _keep_session(_: object) -> None:
    """The pool's own reset would cost a round trip, and undo our settings."""
