"""The tools of MCP servers. What a server hints about their effects is never believed."""

import asyncio
import contextlib
import re
from collections.abc import Iterator

import mcp_types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError
from pydantic import ValidationError

from reach_contracts.config import Config, Tool
from reach_contracts.config.programs import McpTool
from reach_contracts.errors import ReachError, ToolError, explain, suggest
from reach_contracts.names import matches_tool
from reach_contracts.payloads import Data, decode
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.declarations import written
from reach_core.connectors.mcp_servers import Server
from reach_core.connectors.mcp_transports import TOO_LARGE
from reach_runtime.redaction import scrub

_MOST_PAGES = 200
_SERVER_KEYS = {"command", "url", "cwd", "env", "pass_env", "start_timeout"}
_REFUSED_UNRUN = {
    mcp_types.INVALID_PARAMS: "invalid_arguments",
    mcp_types.METHOD_NOT_FOUND: "not_found",
}


class McpConnector(Connector[McpTool]):
    def __init__(self) -> None:
        self._servers: dict[str, Server] = {}
        self._configured: tuple[Config | None, set[str]] = None, set()

    async def describe(self, config: Config, name: str, tool: McpTool) -> dict[str, Tool]:
        if {"tool", "description", "input_schema"} <= tool.model_fields_set:
            return {name: tool}
        try:
            with self._using(config, tool) as server:
                offered = await _offered(server, tool.start_timeout)
            described = dict(_described(name, tool, offered))
        except (ToolError, MCPError, ValueError) as error:
            raise ReachError(
                "invalid_config", scrub(f'reach.toml: tools."{name}": {error}')
            ) from None
        # An entry of its own overrules the server's.
        return {n: each for n, each in described.items() if n == name or n not in config.tools}

    async def run(self, config: Config, tool: McpTool, call: Invocation) -> object:
        with self._using(config, tool) as server:
            client = await (server.client() if tool.effect == "read" else _live_client(server))
            call.sending()
            try:
                result = await client.call_tool(tool.tool or call.name, call.args)
            except (ConnectionClosedError, SessionNotFoundError) as error:
                # Over HTTP, one broken request says nothing about the others in flight.
                if tool.command or isinstance(error, SessionNotFoundError):
                    server.lose(client)
                message = f"the MCP server of {call.name!r} went away: {error}"
                raise ToolError(
                    "unavailable", message, retryable=True, maybe_applied=tool.effect == "write"
                ) from None
            except MCPError as error:
                raise ToolError(
                    _code_of(error),
                    f"{call.name!r}: {error}",
                    maybe_applied=tool.effect == "write" and error.code not in _REFUSED_UNRUN,
                ) from None
        if result.is_error:
            message = f"{call.name!r} failed: {_content(result)}"
            raise ToolError("tool_failed", message, maybe_applied=tool.effect == "write")
        return _content(result) if result.structured_content is None else result.structured_content

    async def tidy(self, config: Config) -> None:
        if config is not self._configured[0]:
            tools = config.tools.values()
            self._configured = config, {_identity(config, t) for t in tools if t.kind == "mcp"}
        unwanted = self._servers.keys() - self._configured[1]
        await self._close([each for each in unwanted if not self._servers[each].users])

    async def close(self) -> None:
        await self._close(list(self._servers))

    async def _close(self, identities: list[str]) -> None:
        await asyncio.gather(*(self._servers.pop(each).close() for each in identities))

    @contextlib.contextmanager
    def _using(self, config: Config, tool: McpTool) -> Iterator[Server]:
        identity = _identity(config, tool)
        if identity not in self._servers:
            self._servers[identity] = Server(tool, config.connection_of(tool))
        server = self._servers[identity]
        server.users += 1
        try:
            yield server
        finally:
            server.users -= 1


def _code_of(error: MCPError) -> str:
    # The SDK tells of an event that is too long only in words.
    if error.code == TOO_LARGE or re.match("SSE stream failed: .*exceed", error.message):
        return "too_large"
    return _REFUSED_UNRUN.get(error.code, "tool_failed")


def _identity(config: Config, tool: McpTool) -> str:
    return tool.model_dump_json(include=_SERVER_KEYS) + config.connection_of(tool).model_dump_json()


async def _live_client(server: Server) -> Client:
    """Ask first, so that a server which died while idle does not leave a write in doubt."""
    for _ in range(2):
        client = await server.client()
        try:
            await client.list_tools(cache_mode="bypass")
            return client
        except MCPError as error:
            problem = error.message
            server.lose(client)
    raise ToolError("unavailable", f"the MCP server does not answer: {problem}", retryable=True)


async def _offered(server: Server, patience: float) -> dict[str, mcp_types.Tool]:
    tools: dict[str, mcp_types.Tool] = {}
    cursor = None
    await server.client()  # starting has a deadline of its own
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(patience):
            client = await _live_client(server)
            for _ in range(_MOST_PAGES):
                page = await client.list_tools(cursor=cursor, cache_mode="refresh")
                tools |= {tool.name: tool for tool in page.tools}
                if not (cursor := page.next_cursor):
                    return tools
    raise ValueError(f"its list of tools did not end within {patience:g} s and {_MOST_PAGES} pages")


def _described(
    name: str, entry: McpTool, offered: dict[str, mcp_types.Tool]
) -> Iterator[tuple[str, McpTool]]:
    for pattern in (*entry.only, *entry.overrides, entry.tool or "*"):
        if not any(matches_tool(pattern, remote) for remote in offered):
            raise ValueError(f"the server has no tool {pattern!r}; {suggest(pattern, offered)}")
    shared = {k: v for k, v in written(entry).items() if k not in ("only", "overrides")}
    for remote in [entry.tool] if entry.tool else offered:
        if not any(matches_tool(pattern, remote) for pattern in entry.only):
            continue
        keys = _declarations(offered[remote]) | shared | {"tool": remote}
        # An exact name overrules a pattern.
        for pattern in sorted(entry.overrides, key=remote.__eq__):
            if matches_tool(pattern, remote):
                keys |= written(entry.overrides[pattern])
        local = name if entry.tool else name + "." + re.sub(r"[^\w./:-]", "_", remote)
        try:
            yield local, McpTool.model_validate(keys)
        except ValidationError as error:
            raise ValueError(f"{remote}: {explain(error)}") from None


def _declarations(tool: mcp_types.Tool) -> Data:
    declared = {"description": tool.description or "", "input_schema": tool.input_schema}
    return declared | ({"output_schema": tool.output_schema} if tool.output_schema else {})


def _content(result: mcp_types.CallToolResult) -> object:
    """A lone text, as data if it is a JSON object or list; else the blocks as they came."""
    match result.content:
        case [mcp_types.TextContent(text=text)]:
            with contextlib.suppress(ValueError):
                if isinstance(data := decode(text), dict | list):
                    return data
            return text
    return [
        each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in result.content
    ]
