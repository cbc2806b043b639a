"""Makes the processes of a folder match its live configuration."""

import asyncio
import socket
import time
from collections.abc import Callable, Iterable, Mapping, Sequence

from structlog.typing import FilteringBoundLogger

from reach_agents import Client
from reach_agents.project import load_config
from reach_contracts.config import Config
from reach_contracts.errors import ReachError, suggest
from reach_contracts.status import Status
from reach_coordinator.local import tokens
from reach_coordinator.local.access import Access
from reach_coordinator.local.children import START_SECONDS, Child
from reach_coordinator.local.keeper import Keeper
from reach_coordinator.local.orders import Order
from reach_coordinator.local.records import STOP_ORDER
from reach_coordinator.local.workers import Command, Core, HttpServer, Replica
from reach_runtime.state_folder import StateFolder

Slot = tuple[str, str, int]  # kind, name and replica number
Settings = Callable[[], dict[str, str]]  # the servers' addresses, which a start may change
_HTTP: Slot = ("http", "http", 0)


class Supervisor:
    def __init__(
        self,
        state: StateFolder,
        settings: Settings,
        servers: list[Child],
        access: Access,
        log: FilteringBoundLogger,
    ) -> None:
        self._state = state
        self._settings = settings
        self._access = access
        self._log = log
        self._core_replicas = 0
        self._followed_ports = dict(access.ports)
        self._keepers: dict[Slot, Keeper] = {}
        self._leaving: set[asyncio.Task[None]] = set()
        self._server_slots = [(server.kind, server.name, 0) for server in servers]
        for slot, server in zip(self._server_slots, servers, strict=True):
            self._keep(slot, server)

    async def obey(self, order: Order) -> None:
        """Returns when every process is live; raises as soon as one cannot start."""
        if order.restart is not None:
            await self._restart(order.restart)
        for keeper in self._keepers.values():
            keeper.forgive()
        work = asyncio.create_task(self._carry_out(order))
        try:
            while not work.done():
                await asyncio.wait([work], timeout=0.05)
                for keeper in self._keepers.values():
                    # An agent counts only once it is known to be still wanted.
                    if keeper.failure and keeper.child.kind != "agent":
                        raise keeper.failure
            await work
        finally:
            work.cancel()
            await asyncio.gather(work, return_exceptions=True)

    async def follow_ports(self) -> None:
        """If a server has come back on another port, restart whatever knows the old one."""
        moved = self._access.ports != self._followed_ports
        if moved and self._have_started(self._server_slots):
            self._log.warning("a port was taken; moving to another", ports=self._access.ports)
            try:
                await self.obey(Order())
            except (ReachError, OSError) as error:
                self._log.error("not everything has moved; run `reach up`", error=str(error))

    @property
    def _broker_url(self) -> str:
        return self._settings()["REACH_AMQP_URL"]

    async def stop(self) -> None:
        for kinds in STOP_ORDER:
            await self._dismiss(slot for slot in self._keepers if slot[0] in kinds)

    async def _carry_out(self, order: Order) -> None:
        self._core_replicas = order.core_replicas or self._core_replicas
        await self._match_cores()
        await self._until_started(self._server_slots)
        self._followed_ports = dict(self._access.ports)
        await self._match_cores()  # a server may have had to take another port
        async with Client(self._broker_url, patience=START_SECONDS) as reach:
            if order.apply:
                written = load_config(self._state.project)
                if _HTTP not in self._keepers:  # the slowest to start, so it does not wait
                    await self._match_http(reach, written)
                applied = await reach.apply(written, moves=order.moves, renames=order.renames)
                for warning in applied.warnings:
                    self._log.warning(warning.removeprefix("warning: "))
            config = await reach.config()
            await self._match_http(reach, config)
            commands = {name for name, agent in config.agents.items() if agent.command}
            if commands:
                await self._until_started([_HTTP])
            await self._match("agent", await self._wanted_replicas(reach, config))
            await tokens.revoke_all_but(reach, self._state, commands)
            login = await reach.credentials("local", "operator")
            await self._until_live(reach)
        self._state.publish_addresses(login.url(self._broker_url), self._settings())

    async def _match_cores(self) -> None:
        def usable(settings: dict[str, str]) -> bool:
            return self._have_started(self._server_slots) and settings == self._settings()

        slots = (("core", "core", number) for number in range(self._core_replicas))
        await self._match("core", {s: Core(self._state, self._settings(), usable) for s in slots})

    async def _match_http(self, reach: Client, config: Config) -> None:
        url = (await reach.credentials("server", "operator")).url(self._broker_url)
        await self._match("http", {_HTTP: HttpServer(self._state, config, url, self._access)})

    async def _wanted_replicas(self, reach: Client, config: Config) -> dict[Slot, Child]:
        replicas: dict[Slot, Child] = {}
        for name, agent in config.agents.items():
            if agent.run and agent.replicas:
                url = (await reach.credentials(name)).url(self._broker_url)
                for number in range(agent.replicas):
                    replicas["agent", name, number] = Replica(self._state, name, agent, url)
            elif agent.command:
                login = (self._access.http_url, await tokens.kept_token(reach, self._state, name))
                for number in range(agent.replicas):
                    replicas["agent", name, number] = Command(self._state, name, agent, *login)
        return replicas

    async def _until_started(self, slots: Sequence[Slot]) -> None:
        while not self._have_started(slots):
            await asyncio.sleep(0.02)

    def _have_started(self, slots: Sequence[Slot]) -> bool:
        return all(slot in self._keepers and self._keepers[slot].started for slot in slots)

    async def _match(self, kind: str, wanted: Mapping[Slot, Child]) -> None:
        """Leave alone each process that would be started in the same way again."""
        await self._dismiss(
            slot
            for slot, keeper in self._keepers.items()
            if slot[0] == kind
            and (slot not in wanted or wanted[slot].recipe != keeper.child.recipe)
        )
        for slot in wanted.keys() - self._keepers.keys():
            self._keep(slot, wanted[slot])

    async def _restart(self, name: str) -> None:
        children = {slot: each.child for slot, each in self._keepers.items() if slot[1] == name}
        if not children:
            hint = suggest(name, {slot[1] for slot in self._keepers})
            raise ReachError("not_found", f"this stack runs nothing named {name!r}; {hint}")
        await self._dismiss(children)
        for slot, child in children.items():
            self._keep(slot, child)

    async def _until_live(self, reach: Client) -> None:
        deadline = time.monotonic() + START_SECONDS
        while late := self._not_live(await reach.status()):
            for keeper in late:
                if keeper.failure:
                    raise keeper.failure
            if time.monotonic() > deadline:
                raise late[0].child.failure(f"did not come up within {START_SECONDS} s")
            await asyncio.sleep(0.05)

    def _not_live(self, status: Status) -> list[Keeper]:
        beating = status.cores + [each for agent in status.agents for each in agent.replicas]
        pids = {process.pid for process in beating if process.host == socket.gethostname()}
        return [
            keeper
            for keeper in self._keepers.values()
            if not keeper.started
            or (isinstance(keeper.child, Core | Replica) and keeper.child.pid not in pids)
        ]

    def _keep(self, slot: Slot, child: Child) -> None:
        self._keepers[slot] = Keeper(child, self._log)

    async def _dismiss(self, slots: Iterable[Slot]) -> None:
        # In tasks of their own, so that an order which is cut short leaves no process behind.
        self._leaving |= {asyncio.create_task(self._keepers.pop(s).stop()) for s in list(slots)}
        if self._leaving:
            await asyncio.wait(self._leaving)
            self._leaving.clear()
