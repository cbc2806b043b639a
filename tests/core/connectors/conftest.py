import asyncio
import time

import pytest

from reach_contracts.config import Config
from reach_contracts.errors import ToolError
from reach_core.connectors import Connectors
from reach_core.connectors.base import Invocation
from reach_runtime.tools import ToolContext


class Bench:
    """Describes and runs tools as a core does, with nothing between the test and the connector."""

    def __init__(self):
        self.connectors = Connectors()

    async def declare(self, connections=None, **tools):
        config = Config.model_validate({"tools": tools, "connections": connections or {}})
        for _ in range(2):  # a stored config is applied again
            described = config.model_copy(update={"tools": await self.connectors.describe(config)})
            stored = described.model_dump_json(by_alias=True, exclude_unset=True)
            config = Config.model_validate_json(stored)
        self.config = config
        return config.tools

    async def call(self, tool_name, /, **args):
        tool = self.config.tools[tool_name]
        context = ToolContext("key-1", "agent", None, "trace", False, None)
        self.last = Invocation(tool_name, args, context, time.monotonic() + tool.timeout)
        async with asyncio.timeout(tool.timeout):
            return await self.connectors.run(self.config, tool, self.last)

    async def refusal(self, tool_name, /, **args):
        with pytest.raises(ToolError) as raised:
            await self.call(tool_name, **args)
        return raised.value


@pytest.fixture
async def bench(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    bench = Bench()
    yield bench
    await bench.connectors.close()
