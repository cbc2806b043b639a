"""OpenAI's own client, with the core in place of the network."""

from typing import TYPE_CHECKING

from reach_agents.adapters.openai_protocol import respond
from reach_agents.context import Context
from reach_contracts.calls import CallResult
from reach_contracts.chat import CHAT_FIELDS
from reach_contracts.forwarding import without_openais_own
from reach_contracts.payloads import Data

if TYPE_CHECKING:
    from openai import AsyncOpenAI


def openai_client(ctx: Context) -> "AsyncOpenAI":
    """Each request is a `ctx.call`: it is replayed on a rerun, and fails with `ToolError`."""
    import httpx2
    from openai import AsyncOpenAI

    async def call(tool: str, args: Data) -> CallResult:
        if args.get("protocol") == "chat":
            # Frameworks put fresh ids in these, so a rerun would not find its stored answer.
            args = without_openais_own(args)
            # A chat that `ctx.chat` could have made goes the same way, in the model's own protocol.
            if args.keys() - CHAT_FIELDS == {"protocol"}:
                del args["protocol"]
        return await ctx.call(tool, args)

    class ThroughTheCore(httpx2.AsyncBaseTransport):
        async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
            path = request.url.path.removeprefix("/v1/")
            body, media_type = await respond(call, request.method, path, await request.aread())
            return httpx2.Response(200, content=body, headers={"Content-Type": media_type})

    return AsyncOpenAI(
        base_url="http://reach.invalid/v1",  # a reserved name, which no host can have
        api_key="held by the core",
        max_retries=0,  # the core retries
        http_client=httpx2.AsyncClient(transport=ThroughTheCore(), trust_env=False),
    )
