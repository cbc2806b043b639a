"""An MCP server that lives for one request, and offers that caller's tools."""

import logging
import re
from importlib.metadata import version

from fastapi import Response
from mcp import MCPError, types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.types import Receive, Scope, Send

from reach_agents import CallResult, ToolError
from reach_agents.adapters.toolset import CALL_TOOL, Shown, Toolset, refusal
from reach_agents.loop.router import Candidate
from reach_agents.toolbox import legal_name
from reach_contracts.calls import DESCRIBE_TOOL, READ_RESULT, SEARCH_TOOLS
from reach_contracts.names import new_id
from reach_contracts.payloads import Data
from reach_contracts.sizes import as_json
from reach_coordinator.gateways.callers import AgentCalls

logging.getLogger("mcp").setLevel(logging.WARNING)  # it logs several lines for each request

_VERSION = version("reach-coordinator")
_HASHED = re.compile(r".*_[0-9a-f]{8}")  # a listed name that does not spell its tool's
_OWN = (SEARCH_TOOLS, DESCRIBE_TOOL, CALL_TOOL, READ_RESULT)
_INSTRUCTIONS = (
    f"If no listed tool suits, find one with {SEARCH_TOOLS}, read its schema with {DESCRIBE_TOOL} "
    f"and use it with {CALL_TOOL}. A large result is cut: read the rest with {READ_RESULT}. "
    "After each result come its source (live, cache, stale, ...), age and latency."
)


class McpExchange(Response):
    def __init__(self, calls: AgentCalls) -> None:
        super().__init__()
        self._calls = calls
        self._tools = Toolset(self._call_with_a_key)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        server: Server[object] = Server(
            "agent-reach",
            version=_VERSION,
            instructions=_as_listed(_INSTRUCTIONS),
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
            get_tool_input_schema=lambda _: None,  # or it would list the tools before each call
        )
        manager = StreamableHTTPSessionManager(
            server, stateless=True, json_response=True, json_cancel_on_disconnect=True
        )
        async with manager.run():
            await manager.handle_request(scope, receive, send)

    async def _list_tools(self, *_: object) -> types.ListToolsResult:
        try:
            return types.ListToolsResult(tools=[*map(_listed, await self._tools.offer())])
        except ToolError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None

    async def _call_tool(
        self, _: object, params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        try:
            text, provenance = await self._show(params.name, params.arguments or {})
        except ToolError as error:
            return types.CallToolResult(
                content=[types.TextContent(text=refusal(error))], is_error=True
            )
        # A block of its own: hosts show a model no `_meta`, and programs parse the first.
        texts = [text, as_json(provenance)] if provenance else [text]
        return types.CallToolResult(content=[types.TextContent(text=each) for each in texts])

    async def _show(self, name: str, args: Data) -> Shown:
        """A tool answers to its listed name and to its own."""
        spelt = name.replace("__", ".")
        if spelt in (CALL_TOOL, DESCRIBE_TOOL) and isinstance(inner := args.get("name"), str):
            args = args | {"name": await self._original(inner)}
        if spelt == name or _HASHED.fullmatch(name):
            return await self._tools.show(await self._original(name), args)
        try:
            return await self._tools.show(spelt, args)  # which saves a request for the list
        except ToolError as error:
            if error.code not in ("unknown_tool", "denied"):
                raise
            if (await self._names()).get(name, spelt) == spelt:
                raise
        return await self._tools.show(name, args)

    async def _original(self, name: str) -> str:
        renamed = "__" in name or _HASHED.fullmatch(name)
        return (await self._names()).get(name, name) if renamed else name

    async def _names(self) -> dict[str, str]:
        """Each listed tool's own name, by either of its names."""
        own = [tool.name for tool in await self._tools.offer()]
        return {name: name for name in own} | {_listed_name(name): name for name in own}

    async def _call_with_a_key(
        self, tool: str, args: Data, /, *, key: str | None = None
    ) -> CallResult:
        """A call that may yet happen tells the model how to come back for it."""
        key = key or new_id()
        try:
            return await self._calls(tool, args, key=key)
        except ToolError as error:
            if error.code != "needs_person" and not error.retryable:
                raise
            advice = (
                f"Later, use {legal_name(CALL_TOOL)} with name {tool!r}, the same args "
                f"and key {key!r}. Without that key it would be a second call"
            )
            message = f"{error.message}. {advice}"
            raise ToolError(error.code, message, retryable=error.retryable) from None


def _listed_name(name: str) -> str:
    """Hosts pass it on to a model's provider, and some of those want a letter first."""
    legal = legal_name(name)
    return legal if legal[0].isalpha() else "t" + legal_name(f"//{name}")[1:]


def _as_listed(text: str) -> str:
    for name in _OWN:
        text = text.replace(name, legal_name(name))
    return text


def _listed(tool: Candidate) -> types.Tool:
    return types.Tool(
        name=_listed_name(tool.name),
        description=_as_listed(tool.description or tool.summary),
        input_schema=tool.parameters,
        annotations=types.ToolAnnotations(read_only_hint=tool.effect == "read"),
    )
