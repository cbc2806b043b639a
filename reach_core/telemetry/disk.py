"""The database's size and growth. Measuring looks at every file, so readers get a stored figure."""

from reach_contracts.config import Config
from reach_contracts.status import Disk
from reach_core.db.pool import Pool
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def measure_disk(pool: Pool) -> None:
    await pool.execute(SQL["measure"])


async def read_disk(pool: Pool, config: Config) -> Disk:
    [(size, growth)] = await pool.fetch(SQL["read"])
    unlimited = [name for name in ("tasks", "audit") if getattr(config.retention, name) is None]
    return Disk(bytes=size, bytes_per_day=growth, kept_for_ever=unlimited)
