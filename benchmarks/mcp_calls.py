"""Our MCP server beside the SDK's own, which checks and stores nothing. Ours are writes.

The SDK's client takes about as much CPU as its server, so a light client shows the servers alone.
"""

import contextlib
import statistics
import sys

import aiohttp
import httpx2
import mcp
from mcp import types
from mcp.client.streamable_http import streamable_http_client

from benchmarks import calls
from benchmarks.figures import Figure
from benchmarks.peers.harness import port_of
from benchmarks.peers.runner import serving
from benchmarks.stopwatch import rate_of, seconds_of
from reach_coordinator.testing import Stack

SECONDS, VERSION = 2, "2026-07-28"
META = {types.PROTOCOL_VERSION_META_KEY: VERSION, types.CLIENT_CAPABILITIES_META_KEY: {}}
PARAMS = {"name": "echo", "arguments": calls.ARGUMENTS, "_meta": META}
REQUEST = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": PARAMS}
HEADERS = {
    "accept": "application/json, text/event-stream",
    "mcp-protocol-version": VERSION,
    "mcp-method": "tools/call",
    "mcp-name": "echo",
}


@contextlib.asynccontextmanager
async def clients(url, token):
    """One call by the SDK's client, and one by a light client."""
    login = {"authorization": f"Bearer {token}"}
    limits = httpx2.Limits(max_keepalive_connections=calls.CALLERS, keepalive_expiry=2)
    async with (
        httpx2.AsyncClient(headers=login, limits=limits, timeout=60, trust_env=False) as http,
        mcp.Client(streamable_http_client(url, http_client=http)) as session,
        aiohttp.ClientSession(headers=login | HEADERS) as light,
    ):

        async def stock_call():
            assert "MUG" in (await session.call_tool("echo", calls.ARGUMENTS)).content[0].text

        async def light_call():
            async with light.post(url, json=REQUEST) as response:
                assert "MUG" in (await response.json())["result"]["content"][0]["text"]

        yield stock_call, light_call


async def measure(stock_call, light_call):
    idle = statistics.median(await seconds_of(stock_call, calls.PROBES)) * 1000
    rates = [await rate_of(call, calls.CALLERS, SECONDS) for call in (stock_call, light_call)]
    return *rates, idle


async def against_a_bare_server(bench):
    """Each round runs both, and a ratio is taken within its round. The first only warms them."""
    port = port_of("MCP")
    async with (
        Stack(bench.services, bench.folder, calls.project("write")) as stack,
        serving([sys.executable, "-m", "benchmarks.peers.calls", "mcp"], port),
    ):
        token = await stack.reach.create_token("program", agent="caller")
        async with (
            clients(f"{await stack.start_server()}/mcp", token) as ours,
            clients(f"http://127.0.0.1:{port}/mcp", "unused") as bare,
        ):
            _, *rounds = [
                (await measure(*ours), await measure(*bare)) for _ in range(bench.rounds + 1)
            ]
        assert (await stack.reach.verify_audit()).ok
    for n, client in enumerate(("the SDK's client", "a light client")):
        yield Figure(f"MCP calls by {client}", [a[n] / b[n] for a, b in rounds], "x bare", 1, 2)
    for name, each in zip(("governed and audited", "bare"), zip(*rounds, strict=True), strict=True):
        stock, light, idle = zip(*each, strict=True)
        yield Figure(f"  {name}, the SDK's client", stock, "calls/s")
        yield Figure(f"  {name}, a light client", light, "calls/s")
        yield Figure(f"  {name}, idle", idle, "ms")
