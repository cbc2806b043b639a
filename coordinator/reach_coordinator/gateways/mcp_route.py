"""`/mcp`. The MCP SDK is slow to load, so the first request loads it, in a thread."""

import asyncio
from importlib import import_module

from fastapi import Request
from starlette.routing import Route
from starlette.types import ASGIApp

from reach_coordinator.api.errors import refusal
from reach_coordinator.gateways.callers import AgentCalls
from reach_coordinator.gateways.exchange import Exchange


async def _answer(request: Request, body: bytes, calls: AgentCalls) -> ASGIApp:
    state = request.app.state
    if not hasattr(state, "mcp_server"):
        state.mcp_server = await asyncio.to_thread(import_module, f"{__package__}.mcp_server")
    response: ASGIApp = await state.mcp_server.answer(request, body, calls)
    return response


route = Route("/mcp", Exchange(_answer, refusal), methods=["GET", "POST", "DELETE"])
