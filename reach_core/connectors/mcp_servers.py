"""The session with one MCP server. The SDK wants it entered and left in one task, its owner."""

import asyncio
import contextlib

from mcp import Client

from reach_contracts.config.http import Connection
from reach_contracts.config.programs import McpTool
from reach_contracts.errors import ToolError
from reach_core.connectors.mcp_transports import connect


class Server:
    def __init__(self, tool: McpTool, connection: Connection) -> None:
        self.users = 0
        self._tool = tool
        self._connection = connection
        self._client: Client | None = None
        self._opening: asyncio.Future[Client | ToolError] | None = None
        self._wanted = asyncio.Event()
        self._lost = asyncio.Event()
        self._owner = asyncio.create_task(self._own())

    async def client(self) -> Client:
        """A caller that gives up leaves the server starting, for the next one."""
        if self._client:
            return self._client
        if not self._opening:
            self._opening = asyncio.get_running_loop().create_future()
            self._wanted.set()
        opened = await asyncio.shield(self._opening)
        if isinstance(opened, ToolError):
            raise ToolError(opened.code, opened.message, retryable=opened.retryable)
        return opened

    def lose(self, client: Client) -> None:
        """End a session that has failed. The next call opens another."""
        if client is self._client:
            self._client = None
            self._lost.set()

    async def close(self) -> None:
        self._owner.cancel()
        await asyncio.wait([self._owner])

    async def _own(self) -> None:
        while not self._owner.cancelling():
            await self._wanted.wait()
            self._lost.clear()
            opened = False
            try:
                async with contextlib.AsyncExitStack() as session:
                    # Outside the session, so that the SDK's cancel scopes nest within it.
                    starting = asyncio.timeout(self._tool.start_timeout)
                    await session.enter_async_context(starting)
                    client = await session.enter_async_context(
                        connect(self._tool, self._connection)
                    )
                    starting.reschedule(None)
                    self._client, opened = client, True
                    session.callback(self.lose, client)
                    self._answer(client)
                    await self._lost.wait()
            except Exception as error:
                if not opened:
                    self._answer(self._failure_to_start(error))

    def _answer(self, outcome: Client | ToolError) -> None:
        self._wanted.clear()
        if self._opening:
            self._opening.set_result(outcome)
            self._opening = None

    def _failure_to_start(self, error: BaseException) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ToolError):
            return error
        if isinstance(error, TimeoutError):
            cause = f"it was not ready within {self._tool.start_timeout:g} s; raise start_timeout"
        elif self._tool.command:
            cause = f"{error}; what it printed is in the core's log"
        else:
            cause = str(error.__cause__ or error)
        return ToolError("unavailable", f"cannot reach the MCP server: {cause}", retryable=True)
