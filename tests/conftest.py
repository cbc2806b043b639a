import contextlib
import os
from types import SimpleNamespace

import pytest

from tests.stack import Stack

URLS = ("database_url", "amqp_url", "management_url")
# Taken out of the environment, so that tests of the local stack do not use them by accident.
GIVEN = {name: os.environ.pop(f"REACH_{name.upper()}", None) for name in URLS}


@pytest.fixture(scope="session")
async def services(tmp_path_factory):
    """The servers named by the three REACH_*_URL variables, else local ones for this run."""
    if all(GIVEN.values()):
        yield SimpleNamespace(**GIVEN)
        return
    from reach_coordinator.local.services import Services

    async with Services(tmp_path_factory.mktemp("services")) as local:
        yield local


@pytest.fixture
async def start(services, tmp_path):
    """`stack = await start(files, cores=2)`: a project for one test."""
    async with contextlib.AsyncExitStack() as stacks:
        yield lambda files=None, **options: stacks.enter_async_context(
            Stack(options.pop("services", services), tmp_path, files, **options)
        )
