import os
import secrets
import signal
from functools import partial
from urllib.parse import urlsplit

import asyncpg
import pytest

from reach_coordinator.testing.plugin import SERVER_SETTINGS
from tests.support.receiver import Receiver

# A background job ignores Ctrl-C, and so would each process that a test interrupts.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(tryfirst=True)
def pytest_collection():
    """Tests of the local stack must not find these. The plugin and xdist have read them by now."""
    for name in SERVER_SETTINGS:
        os.environ.pop(name, None)


@pytest.fixture(scope="session")
def services(reach_servers):
    return reach_servers


@pytest.fixture
def start(reach_start, services):
    """`stack = await start(files, cores=2)`: a project for one test."""
    return partial(reach_start, services=services)


@pytest.fixture
async def own_database(services):
    """`url = await own_database(options, **defaults)`, whose login only owns it."""
    name, url = f"t{secrets.token_hex(5)}", urlsplit(services.database_url)
    password = secrets.token_hex(8)
    admin = await asyncpg.connect(services.database_url)
    await admin.execute(f"CREATE ROLE {name} LOGIN PASSWORD '{password}' ROLE CURRENT_USER")

    async def create(options="", **defaults):
        await admin.execute(f"CREATE DATABASE {name} OWNER {name} {options}")
        for setting, value in defaults.items():
            await admin.execute(f"ALTER DATABASE {name} SET {setting} = '{value}'")
        return f"postgresql://{name}:{password}@{url.hostname}:{url.port}/{name}"

    yield create
    await admin.execute(f"DROP DATABASE {name} (FORCE)")
    await admin.execute(f"DROP ROLE {name}")
    await admin.close()


@pytest.fixture
async def receiver():
    async with Receiver() as receiver:
        yield receiver
