"""The two ways to an MCP server: a child process, or HTTP with a connection's credentials."""

import json
import re
import sys
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS, stdio_client
from mcp.client.streamable_http import streamable_http_client

from reach_contracts.config.http import Connection, HttpTool
from reach_contracts.config.programs import McpTool
from reach_contracts.errors import ToolError
from reach_contracts.payloads import MAX_RESULT_BYTES
from reach_core.connectors import mcp_relay
from reach_core.connectors.children import environment, executable
from reach_core.connectors.half_characters import mended
from reach_core.connectors.http.answers import Answer, failure_of
from reach_core.connectors.http.credentials import Credentials, base_url_of
from reach_core.connectors.http.drafts import Draft, join_url
from reach_core.connectors.http.wire import KEEP_ALIVE_SECONDS, Wire, proxy_for
from reach_core.connectors.mcp_stderr import logged_stderr
from reach_runtime.tools import ToolContext

# All callers share one session, so it acts for no user.
_NOBODY = ToolContext("", "", None, "", False, None)
_MOST_BYTES = 2 * MAX_RESULT_BYTES  # in one message: a result may come as data and as text
# The JSON-RPC error that stands in for a longer one.
TOO_LARGE = 413_413
_REFUSAL = {
    "code": TOO_LARGE,
    "message": f"the answer is over the limit of {MAX_RESULT_BYTES:,} bytes; ask for less",
}
# JSON-RPC's "no such method" and "bad arguments", which newer servers send under 404 and 400.
_ABOUT_THE_CALL = re.compile(rb'"code"\s*:\s*-3260[12]\b')
_OPENING = re.compile(rb'"method":"(server/discover|initialize)"')


class Refusal(httpx2.RequestError):
    """A request's failure. As a network error, the SDK fails only that request, and names it."""

    def __init__(self, failure: ToolError, *, forgotten: bool = False) -> None:
        super().__init__(failure.code)
        self.failure = failure
        self.forgotten = forgotten  # the server may have lost the session; it ran nothing


@asynccontextmanager
async def connect(tool: McpTool, connection: Connection) -> AsyncIterator[Client]:
    async with AsyncExitStack() as opened:
        server: Any
        if tool.command:
            child = _child(tool, tool.command)
            stderr = await opened.enter_async_context(logged_stderr(tool.command[0]))
            server = stdio_client(child, errlog=stderr)
        else:
            opened.push_async_callback((wire := Wire()).close)
            base = base_url_of(connection)
            url = join_url(base, tool.url) if tool.url else base
            http = _BoundedClient(
                proxy=proxy_for(httpx2.URL(url)),
                trust_env=False,  # or a server on loopback would be sought through the proxy
                auth=_Signer(Credentials(wire), connection),
                verify=await wire.prepare(),
                limits=httpx2.Limits(keepalive_expiry=KEEP_ALIVE_SECONDS),
                timeout=None,  # each call has its deadline
            )
            server = streamable_http_client(
                url,
                http_client=await opened.enter_async_context(http),
                max_sse_event_size=_MOST_BYTES,
                keep_open_on_network_error=True,
            )
        yield await opened.enter_async_context(Client(server, validate_tool_results=False))


def _child(tool: McpTool, command: list[str]) -> StdioServerParameters:
    env = environment(tool)
    # The SDK always adds some of our own variables; env(1) takes them away again.
    unset = [
        word for name in DEFAULT_INHERITED_ENV_VARS if name not in env for word in ("-u", name)
    ]
    relay = ["-IS", mcp_relay.__file__, str(_MOST_BYTES), json.dumps(_REFUSAL)]
    args = [*relay, "/usr/bin/env", *unset, executable(tool, command[0]), *command[1:]]
    return StdioServerParameters(command=sys.executable, args=args, env=env, cwd=tool.cwd)


class _BoundedClient(httpx2.AsyncClient):
    """The SDK reads whole any answer but a stream, and hides an error's status and headers."""

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        options["stream"] = True
        try:
            response = await super().send(request, **options)
        except ToolError as error:  # from signing
            error.maybe_applied = False
            raise Refusal(error) from None
        kind = response.headers.get("content-type", "").lower()
        headers = response.headers.copy()
        headers.pop("content-encoding", None)
        if not (kind.startswith("application/json") or response.is_redirect or response.is_error):
            lines = _MendedLines(response)
            return httpx2.Response(
                response.status_code, headers=headers, stream=lines, request=response.request
            )
        body = bytearray()
        async with aclosing(response), aclosing(response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                body += chunk
                if len(body) > _MOST_BYTES:
                    body[:] = json.dumps({"jsonrpc": "2.0", "id": None, "error": _REFUSAL}).encode()
                    break
        content = mended(bytes(body))
        bounded = httpx2.Response(response.status_code, headers=headers, content=content)
        bounded.request, bounded.next_request = response.request, response.next_request
        if bounded.is_error and request.method == "POST":
            _raise_refusal(request, Answer(bounded, bounded.content))
        return bounded


class _MendedLines(httpx2.AsyncByteStream):
    def __init__(self, response: httpx2.Response) -> None:
        self._response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        held: list[bytes] = []  # a chunk may end in the middle of an escape, but a line cannot
        size = 0
        async with aclosing(self._response.aiter_bytes()) as chunks:
            async for chunk in chunks:
                end = max(chunk.rfind(b"\n"), chunk.rfind(b"\r")) + 1
                if end:
                    yield mended(b"".join([*held, chunk[:end]]))
                    held, size = [], 0
                held.append(chunk[end:])
                size += len(chunk) - end
                while size > _MOST_BYTES and held:  # for the SDK to refuse
                    yield held.pop(0)
        yield mended(b"".join(held))

    async def aclose(self) -> None:
        await self._response.aclose()


def _raise_refusal(request: httpx2.Request, answer: Answer) -> None:
    """Unless the SDK has a use for the answer."""
    failure = failure_of("the MCP server", answer)
    if failure.code not in ("rate_limited", "unavailable"):
        if _OPENING.search(request.content[:100]):
            return  # any other refusal tells it to try another version of the protocol
        if _ABOUT_THE_CALL.search(answer.body) and b"session" not in answer.body.lower():
            return
    # The protocol says 404 for an unknown session, but many servers say 400.
    raise Refusal(failure, forgotten=answer.status in (400, 404))


class _Signer(httpx2.Auth):
    def __init__(self, credentials: Credentials, connection: Connection) -> None:
        self._credentials = credentials
        self._connection = connection

    async def async_auth_flow(
        self, request: httpx2.Request
    ) -> AsyncGenerator[httpx2.Request, httpx2.Response]:
        draft = Draft(str(request.url), headers=dict(request.headers), body=await request.aread())
        endpoint = HttpTool.model_validate({"kind": "http", "url": "/", "method": request.method})
        for _ in range(2):
            signed, token = await self._credentials.sign(draft, self._connection, endpoint, _NOBODY)
            signed.extensions = request.extensions
            if (yield signed).status_code != 401:
                return
            if not token:
                break
            token.expire()
        raise ToolError("unauthorized", "the MCP server answered 401; check its connection's auth")
