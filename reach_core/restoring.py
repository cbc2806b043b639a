"""Makes a restored database safe for a core to start on."""

from reach_core.audit.recording import record_in
from reach_core.configuring import applying
from reach_core.db.pool import Pool
from reach_core.db.queries import queries_beside
from reach_core.rules import lock_rules

SQL = queries_beside(__file__)


async def pause_restored(pool: Pool) -> int:
    """Pause every agent. Returns how many queued writes may have been sent since the backup."""
    async with pool.acquire() as connection, connection.transaction():
        await lock_rules(connection)
        await connection.execute(applying.SQL["set_pauses"], ["*"])
        await record_in(connection, "reach:migrate", "pause", "*")
        return len(await connection.fetch(SQL["doubt_queued_writes"]))
