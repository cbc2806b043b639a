"""The tools of MCP servers. What a server hints about their effects is never believed."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable, Iterator
from typing import TypeVar

import httpx2
import mcp_types
from mcp import Client
from mcp.shared.exceptions import ConnectionClosedError, MCPError

from reach_contracts.config import Config, Tool
from reach_contracts.config.programs import McpTool
from reach_contracts.errors import ReachError, ToolError
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.http.answers import read_json
from reach_core.connectors.mcp_declarations import described
from reach_core.connectors.mcp_servers import Server
from reach_core.connectors.mcp_transports import TOO_LARGE, Refusal
from reach_runtime.redaction import scrub

T = TypeVar("T")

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
                offered = await _offered(server, tool)
            tools = dict(described(name, tool, offered))
        except (ToolError, MCPError, ValueError) as error:
            raise ReachError(
                "invalid_config", scrub(f'reach.toml: tools."{name}": {error}')
            ) from None
        # An entry of its own overrules the server's.
        return {n: each for n, each in tools.items() if n == name or n not in config.tools}

    async def run(self, config: Config, tool: McpTool, call: Invocation) -> object:
        writes = tool.effect != "read"

        async def send(client: Client) -> mcp_types.CallToolResult:
            call.sending()
            return await client.call_tool(tool.tool or call.name, call.args)

        with self._using(config, tool) as server:
            try:
                result = await _ask(server, tool, send, check_first=writes and bool(tool.command))
            except MCPError as error:
                failure = _failure(call.name, error)
                failure.maybe_applied &= writes
                raise failure from None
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


def _failure(name: str, error: MCPError) -> ToolError:
    """What it would mean for a write."""
    if isinstance(cause := error.__cause__, Refusal):
        return cause.failure
    if isinstance(error, ConnectionClosedError):
        sent = not isinstance(cause, httpx2.ConnectError | httpx2.ProxyError)
        message = f"the MCP server of {name!r} went away: {error}"
        return ToolError("unavailable", message, retryable=True, maybe_applied=sent)
    ran = error.code not in _REFUSED_UNRUN
    return ToolError(_code_of(error), f"{name!r}: {error}", maybe_applied=ran)


def _code_of(error: MCPError) -> str:
    # The SDK tells of an event that is too long only in words.
    if error.code == TOO_LARGE or re.match("SSE stream failed: .*exceed", error.message):
        return "too_large"
    return _REFUSED_UNRUN.get(error.code, "tool_failed")


def _identity(config: Config, tool: McpTool) -> str:
    return tool.model_dump_json(include=_SERVER_KEYS) + config.connection_of(tool).model_dump_json()


async def _ask(
    server: Server, tool: McpTool, request: Callable[[Client], Awaitable[T]], *, check_first: bool
) -> T:
    """Make a request, on a new session if the old one proves dead before anything has run.

    With `check_first`, a child which died while idle does not leave a write in doubt. Over HTTP
    the write's own request shows that, and a second one would use up the server's quota.
    """
    renewed = False
    while True:
        with server.session() as session:
            client, checking = await session.client(), check_first or bool(session.silent_since)
            try:
                if checking:
                    with session.asking(is_a_check=True):
                        await client.list_tools(cache_mode="bypass")
                checking = False
                with session.asking(is_a_check=False):
                    return await request(client)
            except MCPError as error:
                refusal = error.__cause__ if isinstance(error.__cause__, Refusal) else None
                dead = refusal.forgotten if refusal else checking
                # Over HTTP, one broken request says nothing about the session.
                if dead or (tool.command and isinstance(error, ConnectionClosedError)):
                    session.retired = True
                if dead and not renewed:
                    renewed = True
                elif not checking:
                    raise
                elif refusal:
                    refusal.failure.maybe_applied = False
                    raise refusal.failure from None
                else:
                    message = f"the MCP server does not answer: {error.message}"
                    raise ToolError("unavailable", message, retryable=True) from None


async def _offered(server: Server, tool: McpTool) -> dict[str, mcp_types.Tool]:
    async def pages(client: Client) -> dict[str, mcp_types.Tool]:
        tools: dict[str, mcp_types.Tool] = {}
        cursor = None
        for _ in range(_MOST_PAGES):
            page = await client.list_tools(cursor=cursor, cache_mode="refresh")
            tools |= {each.name: each for each in page.tools}
            if not (cursor := page.next_cursor):
                return tools
        raise TimeoutError

    with server.session() as session:
        await session.client()  # starting has a deadline of its own
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(patience := tool.start_timeout):
            return await _ask(server, tool, pages, check_first=True)
    raise ValueError(f"its list of tools did not end within {patience:g} s and {_MOST_PAGES} pages")


def _content(result: mcp_types.CallToolResult) -> object:
    """A lone text, as data if it is a JSON object or list; else the blocks as they came."""
    match result.content:
        case [mcp_types.TextContent(text=text)]:
            with contextlib.suppress(ValueError):
                if isinstance(data := read_json(text), dict | list):
                    return data
            return text
    return [
        each.model_dump(mode="json", by_alias=True, exclude_none=True) for each in result.content
    ]
