"""A project's own PostgreSQL server."""

import asyncio
import os
import pwd
import shutil
import tempfile
from pathlib import Path
from typing import IO, Any

import asyncpg

from reach_coordinator.local.access import HOST, USER, Access
from reach_coordinator.local.listeners import Listener
from reach_runtime.state_folder import StateFolder

_SETTINGS = {
    "listen_addresses": HOST,
    "unix_socket_directories": "",  # a socket's path may be at most 107 bytes long
    "max_connections": "200",
    "shared_buffers": "256MB",
    "max_wal_size": "256MB",  # soon reused: a fresh segment stalls all commits while it is zeroed
    "checkpoint_warning": "0",
    "default_toast_compression": "lz4",
    "wal_compression": "lz4",
    "autovacuum_naptime": "10s",  # queue tables fill with dead rows in seconds
    "random_page_cost": "1.1",
    "jit": "off",
    "timezone": "UTC",
    "log_timezone": "UTC",
    "log_checkpoints": "off",
}


def data_folder(state: StateFolder) -> Path:
    return state.path / "postgres"


class Postgres(Listener):
    listeners = ("postgres",)

    def __init__(self, state: StateFolder, servers: Path, access: Access) -> None:
        super().__init__(state, "postgres", access)
        self._programs = servers / "bin"
        self._data = data_folder(state)
        # PostgreSQL refuses to run as root.
        self._owner = pwd.getpwnam("nobody") if os.geteuid() == 0 else None

    async def _launch(self) -> None:
        if not self._data.exists():
            await self._create_cluster()
        # The records say that it is not running; this file may name a zombie or a stranger.
        (self._data / "postmaster.pid").unlink(missing_ok=True)
        settings = {**_SETTINGS, "port": self._access.ports["postgres"]}
        await self._run("postgres", self._data, [f"--{k}={v}" for k, v in settings.items()])

    async def _create_cluster(self) -> None:
        draft = self._data.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir(mode=0o700)
        options = [
            f"--username={USER}",
            "--pwfile=/dev/stdin",
            "--auth=scram-sha-256",
            "--encoding=UTF8",
            "--locale=C",
            "--locale-provider=builtin",
            "--builtin-locale=C.UTF-8",
            "--no-instructions",
        ]
        with tempfile.TemporaryFile("w+") as password:
            password.write(self._access.database_password)
            password.seek(0)
            if self._owner:
                for owned in (draft, password.fileno()):
                    os.chown(owned, self._owner.pw_uid, self._owner.pw_gid)
            await self._run("initdb", draft, options, password)
        while self.pid:
            await asyncio.sleep(0.02)
        if self.exit_code:
            raise self.failure()
        draft.rename(self._data)

    async def _run(
        self, program: str, data: Path, arguments: list[str], stdin: IO[str] | None = None
    ) -> None:
        options: dict[str, Any] = {"stdin": stdin} if stdin else {}
        if self._owner:
            options |= {"user": self._owner.pw_uid, "group": self._owner.pw_gid, "extra_groups": []}
        # The folders above the data may be closed to that user, so it is started inside the data
        # folder and names it without them.
        env = {"PGDATA": "/proc/self/cwd" if self._owner else str(data), "LC_ALL": "C"}
        await self._spawn([self._programs / program, *arguments], env, data, **options)

    async def _answers(self) -> bool:
        try:
            await (await asyncpg.connect(self._access.database_url, ssl=False, timeout=5)).close()
        except asyncpg.InvalidPasswordError:
            raise self.failure(f"refuses the password in {self.state.services_file}") from None
        except (OSError, asyncpg.PostgresError, asyncpg.InterfaceError):
            return False
        return True
