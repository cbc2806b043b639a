"""A database as JSON: the migrations that made it, and its rows. Needs no matching pg_dump."""

import contextlib
import io

import asyncpg

from reach_core.db.migrate import MIGRATIONS, SQL

LOGGED_TABLES = """
SELECT relname FROM pg_class
WHERE relnamespace = 'reach'::regnamespace AND relkind = 'r' AND relpersistence = 'p' ORDER BY 1
"""
SEQUENCES = "SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = 'reach'"


@contextlib.asynccontextmanager
async def transaction(url):
    connection = await asyncpg.connect(url, server_settings={"search_path": "reach"})
    try:
        async with connection.transaction(isolation="repeatable_read"):
            yield connection
    finally:
        await connection.close()


async def dump(url):
    async with transaction(url) as connection:
        tables = {}
        for (name,) in await connection.fetch(LOGGED_TABLES):
            await connection.copy_from_table(name, output=(rows := io.BytesIO()))
            tables[name] = rows.getvalue().decode()
        return {
            "schema": [SQL["prepare"], *(each.read_text("utf-8") for each in MIGRATIONS)],
            "tables": tables,
            "sequences": dict(map(tuple, await connection.fetch(SEQUENCES))),
        }


async def restore(url, dumped):
    async with transaction(url) as connection:
        for script in dumped["schema"]:
            await connection.execute(script)
        for name, rows in dumped["tables"].items():
            await connection.execute(f"DELETE FROM {name}")
            await connection.copy_to_table(name, source=io.BytesIO(rows.encode()))
        for name, value in dumped["sequences"].items():
            await connection.execute("SELECT setval($1::text::regclass, $2)", name, value)
