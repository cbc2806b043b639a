"""A caller's tools, as an MCP host sees them."""

import re

from mcp import MCPError, types

from reach_agents import CallResult, ToolError
from reach_agents.adapters.toolset import CALL_TOOL, Shown, Toolset, refusal
from reach_agents.loop.router import Candidate
from reach_agents.toolbox import legal_name
from reach_contracts.argument_names import with_legal_names
from reach_contracts.calls import DESCRIBE_TOOL, READ_RESULT, SEARCH_TOOLS
from reach_contracts.names import new_id
from reach_contracts.payloads import Data
from reach_contracts.sizes import as_json
from reach_coordinator.gateways.callers import AgentCalls

_HASHED = re.compile(r".*_[0-9a-f]{8}")  # a listed name that does not spell its tool's
_OWN = (SEARCH_TOOLS, DESCRIBE_TOOL, CALL_TOOL, READ_RESULT)


def _as_listed(text: str) -> str:
    for name in _OWN:
        text = text.replace(name, legal_name(name))
    return text


INSTRUCTIONS = _as_listed(
    f"If no listed tool suits, find one with {SEARCH_TOOLS}, read its schema with {DESCRIBE_TOOL} "
    f"and use it with {CALL_TOOL}. A large result is cut: read the rest with {READ_RESULT}. "
    "After each result come its source (live, cache, stale, ...), age and latency."
)


class McpTools:
    def __init__(self, calls: AgentCalls) -> None:
        self._calls = calls
        self._tools = Toolset(self._call_with_a_key)

    async def listed(self) -> types.ListToolsResult:
        try:
            return types.ListToolsResult(tools=[*map(_listed, await self._tools.offer())])
        except ToolError as error:
            raise MCPError(types.INTERNAL_ERROR, error.message) from None

    async def call(self, name: str, args: Data) -> Data:
        """A `CallToolResult`, as it is sent."""
        try:
            text, provenance = await self._show(name, args)
        except ToolError as error:
            return _result(refusal(error), failed=True)
        # A block of its own: hosts show a model no `_meta`, and programs parse the first.
        return _result(text, as_json(provenance)) if provenance else _result(text)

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


def _result(*texts: str, failed: bool = False) -> Data:
    return {"content": [{"type": "text", "text": text} for text in texts], "isError": failed}


def _listed_name(name: str) -> str:
    """Hosts pass it on to a model's provider, and some of those want a letter first."""
    legal = legal_name(name)
    return legal if legal[0].isalpha() else "t" + legal_name(f"//{name}")[1:]


def _listed(tool: Candidate) -> types.Tool:
    return types.Tool(
        name=_listed_name(tool.name),
        description=_as_listed(tool.description or tool.summary),
        input_schema=with_legal_names(tool.parameters),
        annotations=types.ToolAnnotations(read_only_hint=tool.effect == "read"),
    )
