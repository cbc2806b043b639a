"""Real PostgreSQL and RabbitMQ for one folder, on loopback, with their data in `.reach`."""

import asyncio
from pathlib import Path
from typing import Self

from reach_coordinator.local.access import Access
from reach_coordinator.local.install import installed_servers
from reach_coordinator.local.postgres import Postgres
from reach_coordinator.local.rabbitmq import RabbitMQ
from reach_coordinator.local.records import end_leftovers
from reach_runtime.state_folder import StateFolder


class Services:
    """Use `start` and `stop`, or `async with`. The attributes exist once it has started."""

    access: Access
    postgres: Postgres
    rabbitmq: RabbitMQ

    def __init__(self, folder: Path) -> None:
        self._state = StateFolder(folder)
        self._servers: list[Postgres | RabbitMQ] = []

    @property
    def database_url(self) -> str:
        return self.access.database_url

    @property
    def amqp_url(self) -> str:
        return self.access.amqp_url

    @property
    def management_url(self) -> str:
        return self.access.management_url

    async def __aenter__(self) -> Self:
        await self.start()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.stop()

    async def prepare(self) -> None:
        """Install the servers and choose their ports, but start nothing."""
        programs = await installed_servers()
        self._state.create()
        await end_leftovers(self._state)
        access = self.access = Access.of(self._state)
        self.postgres = Postgres(self._state, programs, access)
        self.rabbitmq = RabbitMQ(self._state, programs, access)
        self._servers = [self.rabbitmq, self.postgres]

    async def start(self) -> None:
        """Returns when both take connections. If either cannot, neither is left running."""
        if not self._servers:
            await self.prepare()
        starts = [asyncio.create_task(server.start()) for server in self._servers]
        try:
            await asyncio.gather(*starts)
        except BaseException:
            for start in starts:
                start.cancel()
            await asyncio.gather(*(server.kill() for server in self._servers))
            raise

    async def stop(self) -> None:
        await asyncio.gather(*(server.stop() for server in self._servers))
