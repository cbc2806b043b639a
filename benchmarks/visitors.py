"""The usual Python clients of the HTTP server, logged in."""

from contextlib import asynccontextmanager

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client


@asynccontextmanager
async def visitors(stack, agent, connections=20):
    """Starts the server. Gives HTTP clients of an operator and the agent, and its MCP client."""
    url = await stack.start_server()

    async def client(name, *role, **owner):
        token = await stack.reach.create_token(name, *role, **owner)
        return httpx2.AsyncClient(
            base_url=url,
            timeout=60,
            headers={"authorization": f"Bearer {token}"},
            limits=httpx2.Limits(max_keepalive_connections=connections),
            event_hooks={"response": [_must_succeed]},
        )

    async with (
        await client("person", "operator") as operator,
        await client("program", agent=agent) as program,
        mcp.Client(streamable_http_client(f"{url}/mcp", http_client=program)) as session,
    ):
        yield operator, program, session


async def _must_succeed(response):
    response.raise_for_status()
