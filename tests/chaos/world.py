"""The installation under test: its own servers, two cores, replicated agents, and the wires."""

import asyncio
import contextlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

import asyncpg
import psutil

from reach_agents import Client
from reach_agents.project import load_config
from reach_coordinator.local.access import Access
from reach_coordinator.local.install import installed_servers
from reach_coordinator.local.postgres import Postgres
from reach_coordinator.local.rabbitmq import RabbitMQ
from reach_runtime.state_folder import StateFolder
from tests.chaos.ledger import Shop
from tests.chaos.proxy import Proxy
from tests.chaos.workload import Users

HERE = Path(__file__).parent
PATIENCE = 600


class Worker:
    """A core or an agent's replica, run by the launcher."""

    def __init__(self, name, target, folder, env):
        self.name, self._target, self._folder = name, target, folder
        inherited = {k: v for k, v in os.environ.items() if not k.startswith("REACH_")}
        self._env = inherited | env
        self.targeted = False
        self.start()

    def start(self):
        with (self._folder / f"{self.name}.log").open("ab") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-u", HERE / "launcher.py", self._target],
                bufsize=0,
                cwd=self._folder,
                env=self._env,
                stdin=subprocess.PIPE,
                stdout=log,
                stderr=log,
                start_new_session=True,  # Ctrl-C is for the run, which then ends us
            )

    def arm(self, point, signal):
        self.process.stdin.write(f"{point} {signal:d}\n".encode())

    @property
    def struck(self):
        ended = self.process.poll() is not None
        return ended or psutil.Process(self.process.pid).status() == psutil.STATUS_STOPPED

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.process.stdin.close()


class Disk:
    """A tmpfs for PostgreSQL, where mounting is permitted; else a plain folder, never filled."""

    SIZE = 3 << 30  # a ceiling: it takes only the memory that it holds

    def __init__(self, path):
        self.path = path
        path.mkdir()
        mount = ["mount", "-t", "tmpfs", "-o", f"size={self.SIZE}", "tmpfs", path]
        if shutil.which("mount"):
            subprocess.run(mount, capture_output=True, check=False)
        self.mounted = path.is_mount()

    def fill(self):
        assert self.path.is_mount()
        self._resize(shutil.disk_usage(self.path).used + (40 << 20))
        with contextlib.suppress(OSError), (self.path / "ballast").open("wb", 0) as ballast:
            while True:
                ballast.write(bytes(1 << 20))

    def free(self):
        self._resize(self.SIZE)
        (self.path / "ballast").unlink()

    def remove(self):
        if self.mounted:
            subprocess.run(["umount", "--lazy", self.path], check=True)

    def _resize(self, size):
        subprocess.run(["mount", "-o", f"remount,size={size}", self.path], check=True)


class World:
    """`env` goes to cores and agents."""

    def __init__(self, folder, seed, env):
        self.folder, self._env = folder, env
        self.shop = Shop(seed)
        self.workers = {"core": []}
        self.wires = {"postgres": [], "broker": []}
        self.logins = {}
        self.pauses = []
        self.incidents = []
        self.calm = True  # whether the round under way has no faults but nuisances
        self.porters_lost = 0
        self._exits = contextlib.AsyncExitStack()

    async def __aenter__(self):
        async with self._exits:
            await self._start_servers()
            await self._start_project()
            self._exits = self._exits.pop_all()
        return self

    async def __aexit__(self, *_):
        await self._exits.aclose()

    @property
    def everyone(self):
        """But for the porters, whom their own handler kills."""
        return [each for name, group in self.workers.items() if name != "porter" for each in group]

    async def restart_porters(self):
        while True:
            for porter in self.workers["porter"]:
                if porter.process.poll() is not None:
                    self.porters_lost += 1
                    porter.kill()
                    porter.start()
            await asyncio.sleep(0.1)

    async def peek(self, count):
        """A count from the database, or 0 while a fault keeps that down."""
        with contextlib.suppress(OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            return await self.ask_database(count)
        return 0

    async def ask_database(self, query, *args):
        if not self._database or self._database.is_closed():
            self._database = await asyncpg.connect(
                self.access.database_url, server_settings={"search_path": "reach"}
            )
        return await self._database.fetchval(query, *args)

    async def set_memory_watermark(self, share):
        cookie = (self.folder / ".reach/rabbitmq/.erlang.cookie").read_text()
        call = await asyncio.create_subprocess_exec(
            self.programs / "lib/erlang/bin/erl_call",
            "-address",
            f"127.0.0.1:{self.access.ports['distribution']}",
            "-c",
            cookie,
            "-a",
            f"vm_memory_monitor set_vm_memory_high_watermark [{share:f}]",
            stdout=subprocess.PIPE,
        )
        answer, _ = await call.communicate()
        assert answer.strip() == b"ok", answer

    async def _start_servers(self):
        self.programs = await installed_servers()
        self.disk = Disk(self.folder / "disk")
        self._exits.callback(self.disk.remove)
        state, on_disk = StateFolder(self.folder), StateFolder(self.disk.path)
        state.create()
        on_disk.create()
        on_disk.logs = state.logs  # a full disk must not swallow the complaints about it
        self.access = Access.of(state)
        self.postgres = Postgres(on_disk, self.programs, self.access)
        self.rabbitmq = RabbitMQ(state, self.programs, self.access)
        self._database = None
        self._exits.push_async_callback(self.postgres.stop)
        self._exits.push_async_callback(self.rabbitmq.kill)
        await asyncio.gather(self.postgres.start(), self.rabbitmq.start())
        await self._exits.enter_async_context(self.shop)

    async def _start_project(self):
        for name in ("crew.py", "tools.py", "reach.toml"):
            text = (HERE / "project" / name).read_text().replace("RECEIVER", self.shop.url)
            (self.folder / name).write_text(text.replace("PYTHON", sys.executable))
        self.config = load_config(self.folder)
        for _ in range(2):
            env = {
                "REACH_DATABASE_URL": await self._wire("postgres", self.access.database_url),
                "REACH_AMQP_URL": await self._wire("broker", self.access.amqp_url),
                "REACH_MANAGEMENT_URL": self.access.management_url,
                "SHOP_DATABASE_URL": self.access.database_url,
            }
            self._launch("core", "core", env)
        client = Client(await self._wire("broker", self.access.amqp_url), patience=PATIENCE)
        self.reach = await self._exits.enter_async_context(client)
        self.users = Users(self)
        async with asyncio.timeout(90):
            await self.reach.apply(self.config)
            for name, agent in self.config.agents.items():
                url = (await self.reach.credentials(name)).url(self.access.amqp_url)
                self.logins[name] = url
                for _ in range(agent.replicas):
                    self._launch(
                        name, agent.run, {"REACH_AMQP_URL": await self._wire("broker", url)}
                    )

    async def _wire(self, server, url):
        proxy = await self._exits.enter_async_context(Proxy(url))
        self.wires[server].append(proxy)
        return proxy.route(url)

    def _launch(self, name, target, env):
        group = self.workers.setdefault(name, [])
        group.append(Worker(f"{name}-{len(group)}", target, self.folder, self._env | env))
        self._exits.callback(group[-1].kill)
