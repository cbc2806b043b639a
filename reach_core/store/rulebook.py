"""The live rules, as each core caches them."""

import math
import time

from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_core.db.pool import Connection, Pool
from reach_core.domain.rules import Rules
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class RuleBook:
    def __init__(self, pool: Pool, broker: Broker) -> None:
        self._pool = pool
        self._broker = broker
        self._config_text = "{}"
        self.current = Rules(0, Config(), {}, broker)
        self._checked_at = -math.inf

    async def fresh(self, within: float = 0) -> Rules:
        """With every change that was made more than `within` seconds ago."""
        if (now := time.monotonic()) - self._checked_at >= within:
            async with self._pool.acquire() as connection:
                await self.at_least(await connection.fetchval(SQL["version"]), connection)
            self._checked_at = now
        return self.current

    async def at_least(self, version: int, connection: Connection) -> Rules:
        if self.current.version < version:
            [(version, text, subscriptions, *rest)] = await connection.fetch(SQL["load"])
            if self.current.version < version:
                config = self.current.config
                # Connectors keep what they have built for as long as the config is the same one.
                if text and text != self._config_text:
                    config, self._config_text = Config.model_validate_json(text), text
                self.current = Rules(version, config, dict(subscriptions), self._broker, *rest)
        return self.current


async def lock_rules(connection: Connection) -> None:
    """Start a change of rules. Transactions that decided by the old ones will start over."""
    await connection.execute(SQL["advance"])
