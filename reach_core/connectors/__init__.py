"""The ways out to the world, one for each kind of tool. Each is imported on first use."""

import contextlib
from pkgutil import resolve_name
from typing import Any

from reach_contracts.config import Config, Tool
from reach_core.connectors.base import Connector, Invocation

_KINDS = {
    "file": "reach_core.connectors.file:FileConnector",
    "http": "reach_core.connectors.http:HttpConnector",
    "mcp": "reach_core.connectors.mcp:McpConnector",
    "model": "reach_core.connectors.model:ModelConnector",
    "python": "reach_core.connectors.python.connector:PythonConnector",
    "shell": "reach_core.connectors.shell:ShellConnector",
    "sql": "reach_core.connectors.sql:SqlConnector",
}


class Connectors:
    def __init__(self, builtin: Connector[Any] | None = None) -> None:
        self._open: dict[str, Connector[Any]] = {"builtin": builtin} if builtin else {}

    async def describe(self, config: Config) -> dict[str, Tool]:
        tools: dict[str, Tool] = {}
        for name, tool in config.tools.items():
            tools |= await self.describe_entry(config, name, tool)
        return tools

    async def describe_entry(self, config: Config, name: str, tool: Tool) -> dict[str, Tool]:
        return await self._for(tool).describe(config, name, tool)

    async def warm_up(self, tool: Tool) -> bool:
        with contextlib.suppress(Exception):  # `run` meets the same trouble, and reports it
            return bool(await self._for(tool).warm_up(tool))
        return False

    async def run(self, config: Config, tool: Tool, call: Invocation) -> object:
        return await self._for(tool).run(config, tool, call)

    def troubles(self) -> dict[str, str]:
        return {name: why for each in self._open.values() for name, why in each.troubles().items()}

    async def tidy(self, config: Config) -> None:
        for connector in list(self._open.values()):
            await connector.tidy(config)

    async def close(self) -> None:
        for connector in self._open.values():
            await connector.close()

    def _for(self, tool: Tool) -> Connector[Any]:
        if tool.kind not in self._open:
            self._open[tool.kind] = resolve_name(_KINDS[tool.kind])()
        return self._open[tool.kind]
