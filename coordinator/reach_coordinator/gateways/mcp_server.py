"""MCP over HTTP, with no sessions.

The SDK's server costs several times what a call does, so a well-formed call is answered here.
It gets all else, and every request that has a fault.
"""

import logging
from functools import partial
from importlib.metadata import version
from typing import Literal

from fastapi import Request, Response
from mcp import types
from mcp.server.lowlevel import Server
from mcp.server.streamable_http import check_accept_headers
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.shared import inbound
from mcp_types.methods import validate_client_request
from mcp_types.version import HANDSHAKE_PROTOCOL_VERSIONS
from pydantic import BaseModel
from pydantic_core import to_json
from starlette.types import ASGIApp, Receive, Scope, Send

from reach_contracts.payloads import Data
from reach_coordinator.gateways.callers import AgentCalls
from reach_coordinator.gateways.mcp_tools import INSTRUCTIONS, McpTools

logging.getLogger("mcp").setLevel(logging.WARNING)  # it logs several lines for each request

_NAME, _VERSION = "agent-reach", version("reach-coordinator")
# What the SDK adds to a result, in the versions that have no handshake.
_STAMP = {
    "resultType": "complete",
    "_meta": {types.SERVER_INFO_META_KEY: {"name": _NAME, "version": _VERSION}},
}


class _Call(BaseModel, strict=True, extra="forbid"):
    jsonrpc: Literal["2.0"]
    id: int | str
    method: Literal["tools/call"]
    params: Data


async def answer(request: Request, body: bytes, calls: AgentCalls) -> ASGIApp:
    tools = McpTools(calls)
    if not (found := _call_in(request, body)):
        return partial(_by_the_sdk, tools)
    call, stamp = found
    result = await tools.call(call.params["name"], call.params.get("arguments") or {})
    reply = {"jsonrpc": "2.0", "id": call.id, "result": result | stamp}
    return Response(to_json(reply), media_type="application/json")


def _call_in(request: Request, body: bytes) -> tuple[_Call, Data] | None:
    """A call that passes the SDK's own checks, and the stamp for its result."""
    headers = dict(lines := request.headers.items())
    protocol = headers.get(inbound.MCP_PROTOCOL_VERSION_HEADER, types.DEFAULT_NEGOTIATED_VERSION)
    if not (
        request.method == "POST"
        and len(headers) == len(lines)
        and headers.get("content-type") == "application/json"
        and check_accept_headers(request)[0]
    ):
        return None
    try:
        call = _Call.model_validate_json(body)
        validate_client_request(call.method, protocol, call.params)
    except (ValueError, KeyError):
        return None
    if protocol in HANDSHAKE_PROTOCOL_VERSIONS:
        return call, {}
    route = inbound.classify_inbound_request(vars(call), headers=headers)
    return (call, _STAMP) if isinstance(route, inbound.InboundModernRoute) else None


async def _by_the_sdk(tools: McpTools, scope: Scope, receive: Receive, send: Send) -> None:
    """A server that lives for one request."""

    async def call(_: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        result = await tools.call(params.name, params.arguments or {})
        return types.CallToolResult.model_validate(result)

    server: Server[object] = Server(
        _NAME,
        version=_VERSION,
        instructions=INSTRUCTIONS,
        on_list_tools=lambda *_: tools.listed(),
        on_call_tool=call,
        get_tool_input_schema=lambda _: None,  # or it would list the tools before each call
    )
    manager = StreamableHTTPSessionManager(server, stateless=True, json_response=True)
    async with manager.run():
        await manager.handle_request(scope, receive, send)
