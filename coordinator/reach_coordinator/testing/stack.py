"""A project with its own database and vhost on shared servers, run as real processes."""

import asyncio
import contextlib
import inspect
import os
import secrets
import signal
import textwrap
import time
from asyncio.subprocess import Process
from collections.abc import AsyncIterator, Callable, Mapping
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

import asyncpg
import psutil

from reach_agents import Client, TaskDetail
from reach_agents.project import load_config
from reach_agents.rehearsal.player import Verdict, play
from reach_agents.rehearsal.scenario import Scenario
from reach_bus.management import Management
from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_contracts.payloads import Data
from reach_contracts.status import Applied
from reach_coordinator.local.access import HOST
from reach_coordinator.local.environment import agent_environment, program, user_environment
from reach_runtime.postgres import connect_postgres


class Servers(NamedTuple):
    """Logins that may create databases and vhosts."""

    database_url: str
    amqp_url: str
    management_url: str


async def eventually(condition: Callable[[], Any], within: float = 30, every: float = 0.05) -> Any:
    """The first truthy value of a function, sync or async."""
    deadline = time.monotonic() + within
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() >= deadline:
            source = inspect.getsource(condition) if inspect.isfunction(condition) else condition
            raise AssertionError(f"still not true: {source}")
        await asyncio.sleep(every)


class Stack:
    """Use as `async with`. `files` maps names in the project folder to text to write there.

    `env` is for cores and the server. Each logs to NAME.log in `logs`, else in the project folder.
    """

    reach: Client
    config: Config

    def __init__(
        self,
        services: Servers,
        folder: Path | str,
        files: Mapping[str, str] | None = None,
        *,
        cores: int = 1,
        agents: bool = True,
        env: Mapping[str, str] | None = None,
        logs: Path | None = None,
    ) -> None:
        self.services = services
        self.folder = Path(folder)
        self.name = f"t{secrets.token_hex(5)}"
        self.database_url = _with_path(services.database_url, self.name)
        self.amqp_url = _with_path(services.amqp_url, self.name)
        self.env = {
            "REACH_DATABASE_URL": self.database_url,
            "REACH_AMQP_URL": self.amqp_url,
            "REACH_MANAGEMENT_URL": services.management_url,
            **(env or {}),
        }
        self.processes: dict[str, list[Process]] = {}
        self._logs = logs or self.folder
        self._cores = cores
        self._agents = agents
        self._exits = contextlib.AsyncExitStack()
        self.write(files or {})

    async def __aenter__(self) -> Self:
        async with self._exits:
            await self.as_admin(f"CREATE DATABASE {self.name}")
            self._exits.push_async_callback(self.remove)
            await asyncio.gather(*(self.start_core() for _ in range(self._cores)))
            self.reach = await self._exits.enter_async_context(Client(self.amqp_url, patience=40))
            await self.apply()
            if self._agents:
                await self.start_agents()
            self._exits = self._exits.pop_all()
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._exits.aclose()

    async def scenario(self, scenario: Scenario | Path | str) -> Verdict:
        """Play a scenario, or its file in the project, and fail the test on a mismatch."""
        __tracebackhide__ = True
        if not isinstance(scenario, Scenario):
            scenario = Scenario.read(self.folder / scenario)
        if not (verdict := await play(self.reach, scenario)).passed:
            raise AssertionError(str(verdict))
        return verdict

    async def run(self, workflow: str, data: Data | None = None, **options: Any) -> TaskDetail:
        """Submit a task, wait for it and for all its steps, and return it in detail."""
        task = await self.reach.submit(workflow, data or {}, **options)
        await self.reach.wait(task.id, timeout=60, settled=True)
        return await self.reach.task(task.id)

    def write(self, files: Mapping[str, str]) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
            (self.folder / name).write_text(textwrap.dedent(text), encoding="utf-8")

    async def apply(self, **options: Any) -> Applied:
        self.config = load_config(self.folder)
        return await self.reach.apply(self.config, **options)

    async def start_core(self) -> Process:
        env = _without_settings(user_environment(self.folder)) | self.env
        process = await self._spawn("core", program("reach_core"), env)

        async def is_live() -> object:
            self._check_alive("core", process)
            with contextlib.suppress(asyncpg.UndefinedTableError):
                return await connection.fetch("SELECT 1 FROM processes WHERE pid = $1", process.pid)
            return False

        # One for all the polls: each new one costs a server process and a password check.
        async with self._connected() as connection:
            await eventually(is_live, every=0.02)
        return process

    async def start_agents(self) -> None:
        await asyncio.gather(
            *(
                self.start_agent(name)
                for name, agent in self.config.agents.items()
                for _ in range(agent.replicas if agent.run else 0)
            )
        )

    async def start_agent(self, name: str, *, wait: bool = True) -> Process:
        agent, user = self.config.agents[name], _without_settings(user_environment(self.folder))
        env = agent_environment(user, agent, await self.url_of(name))
        process = await self._spawn(name, program("reach_agents", agent.run), env)

        async def is_live() -> bool:
            self._check_alive(name, process)
            status = await self.reach.status()
            return any(p.pid == process.pid for each in status.agents for p in each.replicas)

        if wait:
            await eventually(is_live)
        return process

    async def start_server(self, port: int = 0) -> str:
        """Start `reach serve` on loopback, as the process "http". Returns its URL."""
        env = _without_settings(user_environment(self.folder) | self.env)
        env["REACH_AMQP_URL"] = await self.url_of("server", "operator")
        process = await self._spawn("http", program("reach_coordinator.server", HOST, port), env)

        def listening() -> list[int]:
            self._check_alive("http", process)
            sockets = psutil.Process(process.pid).net_connections()
            return [each.laddr[1] for each in sockets if each.status == psutil.CONN_LISTEN]

        return f"http://{HOST}:{(await eventually(listening))[0]}"

    async def url_of(self, name: str, kind: Literal["agent", "operator"] = "agent") -> str:
        return (await self.reach.credentials(name, kind)).url(self.amqp_url)

    def running(self, name: str) -> list[Process]:
        """The live processes of an agent, or of "core"."""
        return [each for each in self.processes.get(name, []) if each.returncode is None]

    async def kill(self, name: str, sig: int = signal.SIGKILL) -> None:
        for process in self.running(name):
            with contextlib.suppress(ProcessLookupError):
                process.send_signal(sig)
            await process.wait()

    async def sql(self, query: str, *args: object) -> list[asyncpg.Record]:
        async with self._connected() as connection:
            return await connection.fetch(query, *args)

    def log(self, name: str) -> str:
        return (self._logs / f"{name}.log").read_text(errors="replace")

    def lines(self, file: str) -> list[str]:
        """What handlers and tools have appended to a file in the project folder."""
        path = self.folder / file
        return path.read_text().splitlines() if path.exists() else []

    async def as_admin(self, statement: str) -> None:
        connection = await connect_postgres(self.services.database_url)
        try:
            await connection.execute(statement)
        finally:
            await connection.close()

    async def remove(self) -> None:
        for name in self.processes:
            await self.kill(name)
            if "PYTEST_CURRENT_TEST" in os.environ:  # pytest shows it if the test has failed
                print(f"--- {name}.log\n{self.log(name)[-4000:]}")
        await self.as_admin(f"DROP DATABASE {self.name} (FORCE)")
        broker = Broker(self.amqp_url)
        async with Management(broker, self.services.management_url, patience=30) as api:
            await api.send("DELETE", f"vhosts/{api.vhost}")
            # Users belong to the broker, and outlive their vhost.
            users = (user["name"] for user in (await api.send("GET", "users")).json())
            ours = [name for name in users if name.startswith(broker.user_prefix)]
            await api.send("POST", "users/bulk-delete", {"users": ours})

    @contextlib.asynccontextmanager
    async def _connected(self) -> AsyncIterator[asyncpg.Connection]:
        connection = await connect_postgres(
            self.database_url, server_settings={"search_path": "reach"}
        )
        try:
            yield connection
        finally:
            await connection.close()

    async def _spawn(self, name: str, command: list[str], env: dict[str, str]) -> Process:
        with (self._logs / f"{name}.log").open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *command, cwd=self.folder, env=env, stdout=log, stderr=log
            )
        self.processes.setdefault(name, []).append(process)
        return process

    def _check_alive(self, name: str, process: Process) -> None:
        if process.returncode is not None:
            raise AssertionError(f"{name} ended as it started:\n{self.log(name)}")


def _without_settings(env: Mapping[str, str]) -> dict[str, str]:
    """Those of another installation must not reach this one's processes."""
    return {name: value for name, value in env.items() if not name.startswith("REACH_")}


def _with_path(url: str, name: str) -> str:
    return urlsplit(url)._replace(path=f"/{name}").geturl()
