"""The same work through the HTTP API and the MCP server, with their usual Python clients."""

import httpx2
import mcp
from mcp.client.streamable_http import streamable_http_client

from tests.benchmarks import calls, relay
from tests.benchmarks.figures import Figure
from tests.stack import Stack


async def over_http(bench):
    files, echoing = relay.project(64), calls.project("write")
    files |= echoing | {"reach.toml": files["reach.toml"] + echoing["reach.toml"]}
    async with Stack(bench.services, bench.folder, files) as stack:
        url = await stack.start_server()

        async def client(name, *role, **agent):
            token = await stack.reach.create_token(name, *role, **agent)
            return httpx2.AsyncClient(
                base_url=url,
                headers={"authorization": f"Bearer {token}"},
                limits=httpx2.Limits(max_keepalive_connections=calls.CALLERS),
            )

        async with (
            await client("person", "operator") as operator,
            await client("program", agent="caller") as agent,
            mcp.Client(streamable_http_client(f"{url}/mcp", http_client=agent)) as session,
        ):

            async def submit():
                (await operator.post("/api/tasks", json={"data": relay.PAYLOAD})).raise_for_status()

            async def call():
                asked = {"tool": "echo", "args": calls.ARGUMENTS}
                assert (await agent.post("/api/tools/call", json=asked)).json()["data"]

            async def call_over_mcp():
                assert not (await session.call_tool("echo", calls.ARGUMENTS)).is_error

            for name, work in (
                ("HTTP submit", submit),
                ("HTTP call", call),
                ("MCP call", call_over_mcp),
            ):
                idle, rate = await calls.time_calls(work, 3000)
                yield Figure(f"{name}, 50 callers", [rate], "a second")
                yield Figure(f"  {name}, idle", [idle], "ms")
