"""Run pytest on Debian's PostgreSQL 15 and RabbitMQ 3.10: `python -m tests.servers.debian ARGS`.

The login is no superuser, and every default of the database that could matter is an odd one.
"""

import asyncio
import os
import signal
import sys
import tempfile
from pathlib import Path

import asyncpg

from reach_coordinator.local.environment import SERVER_SETTINGS
from reach_coordinator.local.postgres import Postgres
from tests.servers.rabbits import Node, claim

POSTGRES = Path("/usr/lib/postgresql/15")
RABBITMQ = next(Path("/usr/lib/rabbitmq/lib").glob("rabbitmq_server-*"), None)
# In Danish, "aa" sorts after "z", which would reorder ids.
COLLATION = ["--locale-provider=icu", "--icu-locale=da"]
ODD_DEFAULTS = {
    "timezone": "Pacific/Chatham",
    "DateStyle": "SQL, DMY",
    "IntervalStyle": "sql_standard",
    "search_path": "elsewhere",
    "default_transaction_isolation": "serializable",
    "synchronous_commit": "off",
    "extra_float_digits": "-3",
}


class DebianPostgres(Postgres):
    async def _run(self, program, data, arguments, stdin=None):
        if program == "initdb":
            arguments = [each for each in arguments if "builtin" not in each] + COLLATION
        else:
            arguments = arguments + [f"--{name}={value}" for name, value in ODD_DEFAULTS.items()]
        await super()._run(program, data, arguments, stdin)


def rabbitmq_programs(folder):
    """Debian's files, laid out as conda-forge's are."""
    homes = {"bin/epmd": "/usr/bin/epmd", "lib/erlang": "/usr/lib/erlang", "lib/rabbitmq": RABBITMQ}
    for name, home in homes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(home)
    return folder


async def plain_login(access):
    """CREATEDB and CREATEROLE are for the tests, which make their own databases and readers."""
    admin = await asyncpg.connect(access.database_url, database="template1")
    await admin.execute(f"""
        CREATE ROLE owner LOGIN CREATEDB CREATEROLE PASSWORD '{access.database_password}';
        GRANT pg_signal_backend TO owner;  -- for DROP DATABASE (FORCE)
        CREATE SCHEMA elsewhere;
        GRANT ALL ON SCHEMA elsewhere TO PUBLIC""")
    await admin.close()
    return access.database_url.replace("//reach:", "//owner:")


async def main(folder, arguments):
    asyncio.get_running_loop().add_signal_handler(signal.SIGTERM, asyncio.current_task().cancel)
    state, access = claim(folder)
    for above in (folder, state.path):
        above.chmod(0o711)  # PostgreSQL 15 must be able to reach its data by the full path
    postgres = DebianPostgres(state, POSTGRES, access)
    rabbitmq = Node(state, rabbitmq_programs(folder / "programs"), access)
    try:
        await postgres.start()
        await rabbitmq.start()
        urls = (await plain_login(access), access.amqp_url, access.management_url)
        env = os.environ | dict(zip(SERVER_SETTINGS, urls, strict=True))
        command = [sys.executable, "-m", "pytest", *arguments]
        return await (await asyncio.create_subprocess_exec(*command, env=env)).wait()
    finally:
        await asyncio.gather(postgres.kill(), rabbitmq.kill())


if __name__ == "__main__":
    if not (POSTGRES.exists() and RABBITMQ):
        sys.exit("Install the servers first: apt-get install postgresql-15 rabbitmq-server")
    with tempfile.TemporaryDirectory() as temporary:
        sys.exit(asyncio.run(main(Path(temporary), sys.argv[1:])))
