import asyncio
import time

import pytest

from reach_contracts.config import Config
from reach_contracts.tasks import User
from reach_core.connectors.base import Invocation
from reach_core.connectors.http import HttpConnector
from reach_runtime.tools import ToolContext
from tests.support.http_server import HttpServer


@pytest.fixture
async def server():
    async with HttpServer() as server:
        yield server


@pytest.fixture
async def run():
    """Runs a tool of a config under its deadline. `run.last` is the latest invocation."""
    connector = HttpConnector()

    async def run(config, name, args, user=None):
        tool = config.tools[name]
        context = ToolContext("key-1", "agent", None, "trace", False, user and User(id=user))
        run.last = Invocation(name, args, context, time.monotonic() + tool.timeout)
        async with asyncio.timeout(tool.timeout):
            return await connector.run(config, tool, run.last)

    yield run
    await connector.close()


@pytest.fixture
def call(run, server):
    """`await call(args, **keys)`: a tool with these keys, on a connection to the server."""

    def call(args=None, *, auth=(), user=None, base_url=None, **keys):
        written = {
            "connections": {"api": {"base_url": base_url or server.url, "auth": auth}},
            "tools": {"it": {"kind": "http", "connection": "api", "url": "/", **keys}},
        }
        return run(Config.model_validate(written), "it", args or {}, user)

    return call
