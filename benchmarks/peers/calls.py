"""Ungoverned echo calls to another process: the MCP SDK over HTTP, and FastStream RPC."""

import asyncio
import json
import statistics
import sys
import time
from collections.abc import Awaitable, Callable

import uvloop
from faststream.rabbit import RabbitBroker, RabbitQueue
from mcp import Client
from mcp.server import MCPServer

from benchmarks.peers.harness import AMQP, PROBES, TASKS, port_of, wait_for, workers

PORT, CALLERS = port_of("MCP"), 50
QUEUE = RabbitQueue("calls.echo", durable=True)


async def echo(sku: str, quantity: int) -> dict[str, str | int]:
    return {"sku": sku, "quantity": quantity}


async def serve(kind: str) -> None:
    if kind == "mcp":
        server = MCPServer("echo", log_level="ERROR")
        server.tool()(echo)
        await server.run_streamable_http_async(host="127.0.0.1", port=PORT, json_response=True)
    else:
        broker = RabbitBroker(AMQP, logger=None)
        broker.subscriber(QUEUE)(echo)
        await broker.start()
        await asyncio.Future()


async def measure(name: str, call: Callable[[], Awaitable[object]]) -> None:
    latencies = []
    for _ in range(PROBES):
        start = time.perf_counter()
        await call()
        latencies.append(time.perf_counter() - start)

    async def caller() -> None:
        for _ in range(TASKS // CALLERS):
            await call()

    start = time.perf_counter()
    await asyncio.gather(*(caller() for _ in range(CALLERS)))
    print(
        json.dumps(
            {
                "system": name,
                "calls_per_s": round(TASKS / (time.perf_counter() - start)),
                "idle_p50_ms": round(statistics.median(latencies) * 1000, 2),
            }
        )
    )


async def main() -> None:
    arguments = {"sku": "MUG-BLUE", "quantity": 2}
    with workers([__spec__.name, "mcp"]):
        wait_for(PORT)
        async with Client(f"http://127.0.0.1:{PORT}/mcp") as client:
            await measure("mcp-http", lambda: client.call_tool("echo", arguments))
    with workers([__spec__.name, "faststream"]):
        async with RabbitBroker(AMQP, logger=None) as broker:
            await measure("faststream-rpc", lambda: broker.request(arguments, QUEUE))


uvloop.run(serve(sys.argv[1]) if sys.argv[1:] else main())
