"""The ways out to the world, one for each kind of tool. Each is imported on first use."""

from pkgutil import resolve_name
from typing import Any

from reach_contracts.config import Config, Tool
from reach_core.connectors.base import Connector, Invocation

_KINDS = {
    "http": "reach_core.connectors.http:HttpConnector",
    "python": "reach_core.connectors.python:PythonConnector",
}


class Connectors:
    def __init__(self) -> None:
        self._open: dict[str, Connector[Any]] = {}

    async def describe(self, config: Config) -> dict[str, Tool]:
        tools: dict[str, Tool] = {}
        for name, tool in config.tools.items():
            tools |= await self._for(tool).describe(config, name, tool)
        return tools

    async def run(self, config: Config, tool: Tool, call: Invocation) -> object:
        return await self._for(tool).run(config, tool, call)

    async def close(self) -> None:
        for connector in self._open.values():
            await connector.close()

    def _for(self, tool: Tool) -> Connector[Any]:
        if tool.kind not in self._open:
            self._open[tool.kind] = resolve_name(_KINDS[tool.kind])()
        return self._open[tool.kind]
