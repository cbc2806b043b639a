"""Brings the schema up to date."""

from pathlib import Path

from reach_contracts.errors import ReachError
from reach_core.db.pool import Pool
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
MIGRATIONS = sorted((Path(__file__).parent / "migrations").glob("*.sql"))


async def migrate(pool: Pool) -> int:
    """Bring the `reach` schema up to date, and say by how many steps. Cores may race to it."""
    async with pool.acquire() as connection, connection.transaction():
        # SQL_ASCII stores our UTF-8 as it comes.
        if (encoding := await connection.fetchval(SQL["encoding"])) not in ("UTF8", "SQL_ASCII"):
            raise ReachError(
                "invalid_database",
                f"the database's encoding is {encoding}, which cannot hold all text; make one "
                "with `createdb --encoding=UTF8 --template=template0`",
            )
        await connection.execute(SQL["prepare"], timeout=3600)
        applied = await connection.fetchval(SQL["version"])
        if applied > len(MIGRATIONS):
            raise ReachError(
                "newer_database",
                f"the database is at version {applied}, but this code knows only "
                f"{len(MIGRATIONS)}; upgrade reach-coordinator",
            )
        for version, script in enumerate(MIGRATIONS[applied:], applied + 1):
            await connection.execute(script.read_text(encoding="utf-8"), timeout=3600)
            await connection.execute(SQL["record"], version)
    return len(MIGRATIONS[applied:])
