import asyncio
import time

import pytest

from reach_agents import CallResult
from reach_agents.chat import chat
from reach_contracts.config import Config
from reach_contracts.schemas import Schema
from reach_core.connectors.base import Invocation
from reach_core.connectors.model import ModelConnector
from reach_runtime.tools import ToolContext
from tests.support.model_server import ModelServer


class Bench:
    """The model `m`, on the real connector and a scripted server. `keys` is its table."""

    def __init__(self, server, connector):
        self.server = server
        self.keys = {"base_url": f"{server.url}/v1", "model": "m"}
        self.audience = None
        self._connector = connector
        self._configs = {}

    def script(self, *answers):
        self.server.script("m", *answers)

    @property
    def asked(self):
        return self.server.asked("m")

    async def call(self, name, args):
        config = Config.model_validate({"models": {"m": self.keys}})
        config = self._configs.setdefault(repr(self.keys), config)  # as a core keeps its own
        tool = config.tools[name]
        assert Schema(tool.input_schema).problems(args) is None
        context = ToolContext("key", "agent", None, "trace", False, None)
        self.last = Invocation(name, args, context, time.monotonic() + tool.timeout)
        self.last.audience = self.audience
        async with asyncio.timeout(tool.timeout):
            data = await self._connector.run(config, tool, self.last)
        return CallResult(id="", tool=name, data=data, source="live", age=0, latency=0, trace_id="")

    async def chat(self, messages="Hello", **options):
        return await chat(self.call, "m", messages, **options)


@pytest.fixture
async def model():
    connector = ModelConnector()
    async with ModelServer() as server:
        yield Bench(server, connector)
        await connector.close()
