"""Debian's PgBouncer between the cores and PostgreSQL."""

import asyncio
import os
import tempfile
from pathlib import Path
from urllib.parse import urlsplit

import psutil
import pytest

from reach_coordinator.testing import eventually
from tests.core.jobs.test_faults import FILES, Workload
from tests.servers.rabbits import claim


@pytest.fixture
async def bounced(services, tmp_path):
    url, port = urlsplit(services.database_url), claim(tmp_path)[1].ports["postgres"]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o755)  # it refuses to run as root
        (folder / "users").write_text(f'"{url.username}" "{url.password}"\n')
        (folder / "ini").write_text(
            f"[databases]\n* = host={url.hostname} port={url.port}\n"
            f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
            f"auth_type = scram-sha-256\nauth_file = {folder / 'users'}\n"
            "pool_mode = session\ndefault_pool_size = 40\n"
        )
        user = ["--user=nobody"] if os.geteuid() == 0 else []
        bouncer = await asyncio.create_subprocess_exec("/usr/sbin/pgbouncer", *user, folder / "ini")
        try:
            await eventually(psutil.Process(bouncer.pid).net_connections)
            yield f"postgresql://{url.username}:{url.password}@127.0.0.1:{port}"
        finally:
            bouncer.kill()
            await bouncer.wait()


async def test_session_pooling_needs_no_special_setting(bounced, start):
    stack = await start(FILES)
    await stack.kill("core")
    stack.env["REACH_DATABASE_URL"] = f"{bounced}/{stack.name}"
    await stack.start_core()
    async with Workload(stack, 300):
        await stack.kill("core")
        await stack.start_core()
