"""The two ways to an MCP server: a child process, or HTTP with a connection's credentials."""

from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager
from typing import Any

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.stdio import DEFAULT_INHERITED_ENV_VARS
from mcp.client.streamable_http import streamable_http_client

from reach_contracts.config.http import Connection, HttpTool
from reach_contracts.config.programs import McpTool
from reach_contracts.errors import ToolError
from reach_contracts.payloads import MAX_RESULT_BYTES
from reach_core.connectors.children import environment, executable
from reach_core.connectors.http.credentials import Credentials, base_url_of
from reach_core.connectors.http.drafts import Draft, join_url
from reach_core.connectors.http.wire import Wire, proxy_for
from reach_runtime.tools import ToolContext

# All callers share one session, so it acts for no user.
_NOBODY = ToolContext("", "", None, "", False, None)


@asynccontextmanager
async def connect(tool: McpTool, connection: Connection) -> AsyncIterator[Client]:
    async with AsyncExitStack() as opened:
        server: Any
        if tool.command:
            server = _child(tool, tool.command)
        else:
            opened.push_async_callback((wire := Wire()).close)
            base = base_url_of(connection)
            url = join_url(base, tool.url) if tool.url else base
            http = httpx2.AsyncClient(
                proxy=proxy_for(httpx2.URL(url)),
                trust_env=False,  # or a server on loopback would be sought through the proxy
                auth=_Signer(Credentials(wire), connection),
                verify=await wire.prepare(),
                timeout=None,  # each call has its deadline
            )
            server = streamable_http_client(
                url,
                http_client=await opened.enter_async_context(http),
                max_sse_event_size=2 * MAX_RESULT_BYTES,  # a result may come as data and as text
                keep_open_on_network_error=True,
            )
        yield await opened.enter_async_context(Client(server, validate_tool_results=False))


def _child(tool: McpTool, command: list[str]) -> StdioServerParameters:
    env = environment(tool)
    # The SDK always adds some of our own variables; env(1) takes them away again.
    unset = [
        word for name in DEFAULT_INHERITED_ENV_VARS if name not in env for word in ("-u", name)
    ]
    args = [*unset, executable(tool, command[0]), *command[1:]]
    return StdioServerParameters(command="/usr/bin/env", args=args, env=env, cwd=tool.cwd)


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
