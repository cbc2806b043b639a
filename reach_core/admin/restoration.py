"""Makes a restored database safe for a core to start on."""

from reach_core.admin import configuration
from reach_core.db.pool import Pool
from reach_core.domain.rules import CLOCK, EVERYTHING
from reach_core.store.audit import record_in
from reach_core.store.rulebook import lock_rules
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def pause_restored(pool: Pool) -> int:
    """Pause every agent. Returns how many queued writes may have been sent since the backup."""
    async with pool.acquire() as connection, connection.transaction():
        await lock_rules(connection)
        await connection.execute(configuration.SQL["set_pauses"], [EVERYTHING])
        await connection.execute(SQL["mark_restored"], CLOCK)
        await record_in(connection, "reach:migrate", "pause", EVERYTHING)
        doubted = await connection.fetch(SQL["doubt_queued_writes"])
        await connection.execute(SQL["recount_lines"])
        return len(doubted)
