import asyncio
import json
import time

import pytest

from reach_agents.project import load_config
from reach_contracts.config import Config
from reach_contracts.tasks import User
from reach_coordinator.openapi import import_document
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


@pytest.fixture
def load(tmp_path, server):
    """Imports a document, or the text of a YAML file, and returns the project's config."""

    def load(source, toml="", **options):
        is_text = isinstance(source, str)
        file = tmp_path / ("shop.yaml" if is_text else "shop.json")
        file.write_text(source if is_text else json.dumps(source), encoding="utf-8-sig")
        (tmp_path / "reach.toml").write_text(toml)
        load.last = import_document(file, tmp_path / "imported", **{"server": server.url} | options)
        return load_config(tmp_path)

    return load
