"""`/mcp`. The MCP SDK is slow to load, so the first request loads it, in a thread."""

import asyncio
from importlib import import_module

from fastapi import APIRouter, Response

from reach_coordinator.gateways.callers import Calls

router = APIRouter(include_in_schema=False)


@router.api_route("/mcp", methods=["GET", "POST", "DELETE"])
async def mcp(calls: Calls) -> Response:
    await asyncio.to_thread(import_module, f"{__package__}.mcp_server")
    from reach_coordinator.gateways.mcp_server import McpExchange

    return McpExchange(calls)
