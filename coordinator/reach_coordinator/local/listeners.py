"""A process that listens on ports, and takes others when something else has got there first."""

import asyncio
import re
from collections.abc import Iterable
from typing import Any, ClassVar
from urllib.parse import urlsplit

import httpx2
import psutil

from reach_contracts.errors import ReachError
from reach_coordinator.local.access import HOST, Access
from reach_coordinator.local.children import Child
from reach_coordinator.local.records import Kind
from reach_runtime.state_folder import StateFolder

_TRIES = 5
_IN_USE = re.compile(rb"already.(in.use|used)|eaddrinuse|in use by", re.IGNORECASE)


class Listener(Child):
    """A port can be lost at any moment before it is bound, which takes RabbitMQ seconds."""

    listeners: ClassVar[tuple[str, ...]]  # its names in `Access.ports`

    def __init__(self, state: StateFolder, kind: Kind, access: Access) -> None:
        super().__init__(state, kind)
        self._access = access

    async def start(self) -> None:
        """Returns when it takes connections, on the ports that its `Access` then has."""
        if self.pid:
            await self._until(self._answers)
            return
        lost = self._access.without_a_free_port(self.listeners)
        for tries_left in reversed(range(_TRIES)):
            self._access.move(self.state, lost)
            try:
                await self._launch()
                await self._until(self._answers)
                if self._strangers_answer():
                    raise self.failure("found its port taken")
            except ReachError:
                await self.kill()
                if not (tries_left and (lost := self._lost_ports())):
                    raise
            else:
                return

    async def _launch(self) -> None:
        raise NotImplementedError

    async def _answers(self) -> bool:
        raise NotImplementedError

    def _lost_ports(self) -> list[str]:
        if taken := self._access.without_a_free_port(self.listeners):
            return taken
        # Whoever had one may have let go of it since.
        said = self._log.read_bytes()[self._log_start :] if self._process else b""
        return list(self.listeners) if _IN_USE.search(said) else []

    def _strangers_answer(self) -> bool:
        if self.pid is None:
            return True
        try:
            everyones = _listening(psutil.net_connections("tcp4"))
            others = everyones - _listening(psutil.Process(self.pid).net_connections("tcp4"))
        except psutil.Error:  # not every system tells
            return False
        return any(self._access.ports[each] in others for each in self.listeners)


async def listens(port: int) -> bool:
    try:
        _, connection = await asyncio.open_connection(HOST, port)
    except OSError:
        return False
    connection.close()
    return True


async def serves(url: str, timeout: float) -> bool:
    # Making a client takes CPU time from the very server that is awaited.
    if not await listens(urlsplit(url).port or 80):
        return False
    # Plain HTTP, and loading certificates for each try would take longer than the try.
    async with httpx2.AsyncClient(trust_env=False, verify=False, timeout=timeout) as http:
        try:
            return (await http.get(url)).is_success
        except httpx2.HTTPError:
            return False


def _listening(sockets: Iterable[Any]) -> set[int]:
    return {
        each.laddr.port
        for each in sockets
        if each.status == psutil.CONN_LISTEN and each.laddr.ip in (HOST, "0.0.0.0")
    }
