"""A project with its own database and vhost on the shared services, run as real processes."""

import asyncio
import contextlib
import inspect
import os
import secrets
import signal
import sys
import textwrap
import time
from pathlib import Path
from urllib.parse import urlsplit

import asyncpg
import httpx2

from reach_agents import Client
from reach_agents.project import load_config


async def eventually(condition, within=30, every=0.05):
    """The first truthy value of a function, sync or async."""
    deadline = time.monotonic() + within
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        assert time.monotonic() < deadline, f"still not true: {inspect.getsource(condition)}"
        await asyncio.sleep(every)


class Stack:
    """`files` maps names in the project folder, `reach.toml` among them, to their text."""

    def __init__(self, services, folder, files=None, *, cores=1, agents=True, env=None):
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
        self.processes = {}
        self._cores = cores
        self._agents = agents
        self._exits = contextlib.AsyncExitStack()
        self.write(files or {})

    async def __aenter__(self):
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

    async def __aexit__(self, *_):
        await self._exits.aclose()

    def write(self, files):
        self.folder.mkdir(parents=True, exist_ok=True)
        for name, text in files.items():
            (self.folder / name).write_text(textwrap.dedent(text), encoding="utf-8")

    async def apply(self, **options):
        self.config = load_config(self.folder)
        return await self.reach.apply(self.config, **options)

    async def start_core(self):
        process = await self._spawn("core", ["reach_core"], self.env)

        async def is_live():
            assert process.returncode is None, self.log("core")
            with contextlib.suppress(asyncpg.UndefinedTableError):
                return await self.sql("SELECT 1 FROM processes WHERE pid = $1", process.pid)

        await eventually(is_live)
        return process

    async def start_agents(self):
        await asyncio.gather(
            *(
                self.start_agent(name)
                for name, agent in self.config.agents.items()
                for _ in range(agent.replicas if agent.run else 0)
            )
        )

    async def start_agent(self, name, *, wait=True):
        agent = self.config.agents[name]
        env = {"REACH_AMQP_URL": await self.url_of(name), **agent.env}
        process = await self._spawn(name, ["reach_agents", agent.run], env)

        async def is_live():
            assert process.returncode is None, self.log(name)
            status = await self.reach.status()
            return any(p.pid == process.pid for each in status.agents for p in each.replicas)

        if wait:
            await eventually(is_live)
        return process

    async def url_of(self, name, kind="agent"):
        return (await self.reach.credentials(name, kind)).url(self.amqp_url)

    def running(self, name):
        """The live processes of an agent, or of "core"."""
        return [each for each in self.processes.get(name, []) if each.returncode is None]

    async def kill(self, name, sig=signal.SIGKILL):
        for process in self.running(name):
            process.send_signal(sig)
            await process.wait()

    async def run(self, workflow, data=None, **options):
        """Submit a task, wait for it and for all its steps, and return it in detail."""
        task = await self.reach.submit(workflow, data or {}, **options)
        await self.reach.wait(task.id, timeout=60, settled=True)
        return await self.reach.task(task.id)

    async def sql(self, query, *args):
        connection = await asyncpg.connect(
            self.database_url, server_settings={"search_path": "reach"}
        )
        try:
            return await connection.fetch(query, *args)
        finally:
            await connection.close()

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def lines(self, file):
        """What handlers and tools have appended to a file in the project folder."""
        path = self.folder / file
        return path.read_text().splitlines() if path.exists() else []

    async def _spawn(self, name, module, env):
        with (self.folder / f"{name}.log").open("ab") as log:
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-m", *module),
                cwd=self.folder,
                env={k: v for k, v in os.environ.items() if not k.startswith("REACH_")} | env,
                stdout=log,
                stderr=log,
            )
        self.processes.setdefault(name, []).append(process)
        return process

    async def as_admin(self, statement):
        connection = await asyncpg.connect(self.services.database_url)
        await connection.execute(statement)
        await connection.close()

    async def remove(self):
        for name in self.processes:
            await self.kill(name)
            if "PYTEST_CURRENT_TEST" in os.environ:  # pytest shows it if the test has failed
                print(f"--- {name}.log\n{self.log(name)[-4000:]}")
        await self.as_admin(f"DROP DATABASE {self.name} (FORCE)")
        async with httpx2.AsyncClient(base_url=self.services.management_url, timeout=30) as api:
            await api.delete(f"/api/vhosts/{self.name}")


def _with_path(url, name):
    return urlsplit(url)._replace(path=f"/{name}").geturl()
