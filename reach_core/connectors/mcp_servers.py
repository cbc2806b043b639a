"""The sessions with one MCP server. The SDK wants each entered and left in one task, its owner."""

import asyncio
import contextlib
import time
from collections.abc import Iterator

from mcp import Client

from reach_contracts.config.http import Connection
from reach_contracts.config.programs import McpTool
from reach_contracts.errors import ToolError
from reach_core.connectors.mcp_transports import Refusal, connect

_HANG_SECONDS = 30  # for a write that has timed out to end in


class Session:
    def __init__(self, tool: McpTool, connection: Connection) -> None:
        self.retired = False  # it gets no new caller, and ends when its last one leaves
        self._tool = tool
        self.silent_since: float | None = None  # when a child first left a request unanswered
        self._callers = self._working = 0
        self._opened: asyncio.Future[Client | ToolError] = asyncio.Future()
        self._deserted = asyncio.Event()
        self.owner = asyncio.create_task(self._own(connection))

    async def client(self) -> Client:
        """A caller that gives up leaves the server starting, for the next one."""
        opened = await asyncio.shield(self._opened)
        if isinstance(opened, ToolError):
            raise ToolError(
                opened.code,
                opened.message,
                retryable=opened.retryable,
                retry_after=opened.retry_after,
            )
        return opened

    @contextlib.contextmanager
    def held(self) -> Iterator[None]:
        self._callers += 1
        try:
            yield
        finally:
            self._callers -= 1
            if self.retired and not self._callers:
                self._deserted.set()

    @contextlib.contextmanager
    def asking(self, *, is_a_check: bool) -> Iterator[None]:
        """A child that has long answered nothing is replaced, unless it is at work for a caller."""
        self._working += not is_a_check
        try:
            yield
        except asyncio.CancelledError:
            if self._tool.command:
                self.silent_since = since = self.silent_since or time.monotonic()
                self.retired |= not self._working and time.monotonic() - since > _HANG_SECONDS
            raise
        else:
            self.silent_since = None
        finally:
            self._working -= not is_a_check

    async def _own(self, connection: Connection) -> None:
        try:
            async with contextlib.AsyncExitStack() as session:
                # Outside the session, so that the SDK's cancel scopes nest within it.
                starting = asyncio.timeout(self._tool.start_timeout)
                await session.enter_async_context(starting)
                client = await session.enter_async_context(connect(self._tool, connection))
                starting.reschedule(None)
                session.callback(setattr, self, "retired", True)  # closing takes a while
                self._opened.set_result(client)
                await self._deserted.wait()
        except Exception as error:
            if not self._opened.done():
                self._opened.set_result(self._failure_to_start(error))
        finally:
            self.retired = True

    def _failure_to_start(self, error: BaseException) -> ToolError:
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        if isinstance(error, ToolError):
            return error
        if isinstance(error.__cause__, Refusal):
            return error.__cause__.failure
        if isinstance(error, TimeoutError):
            cause = f"it was not ready within {self._tool.start_timeout:g} s; raise start_timeout"
        elif self._tool.command:
            cause = f"{error}; what it printed is in the core's log"
        else:
            cause = str(error.__cause__ or error)
        return ToolError("unavailable", f"cannot reach the MCP server: {cause}", retryable=True)


class Server:
    def __init__(self, tool: McpTool, connection: Connection) -> None:
        self.users = 0
        self._tool = tool
        self._connection = connection
        self._sessions: list[Session] = []  # all but the last are retired

    @contextlib.contextmanager
    def session(self) -> Iterator[Session]:
        """It stays open for as long as this caller holds it, whatever befalls the others."""
        if not self._sessions or self._sessions[-1].retired:
            self._sessions = [each for each in self._sessions if not each.owner.done()]
            self._sessions.append(Session(self._tool, self._connection))
        with (session := self._sessions[-1]).held():
            yield session

    async def close(self) -> None:
        for session in self._sessions:
            session.owner.cancel()
        await asyncio.gather(*(each.owner for each in self._sessions), return_exceptions=True)
