"""Stores what ails this core's tools, so that whichever core is asked for the status can say."""

from pydantic_core import to_json

from reach_core.connectors import Connectors
from reach_core.db.pool import Pool
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Troubles:
    def __init__(self, core: str, pool: Pool, connectors: Connectors) -> None:
        self._core = core
        self._pool = pool
        self._connectors = connectors
        self._stored: dict[str, str] = {}

    async def report(self) -> None:
        # Even if they are the same, since a core's row is made anew after an outage.
        if (troubles := self._connectors.troubles()) or self._stored:
            await self._pool.execute(SQL["store"], self._core, to_json(troubles).decode())
            self._stored = troubles
