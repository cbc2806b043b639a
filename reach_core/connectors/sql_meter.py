"""A cap on what PostgreSQL may send. asyncpg has none, and holds each row whole in memory."""

import asyncio
import contextlib
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any

import asyncpg

from reach_contracts.errors import ToolError
from reach_contracts.payloads import MAX_RESULT_BYTES

# Small values take more room on the wire than as JSON, to which the exact limit applies.
_MOST_BYTES = 2 * MAX_RESULT_BYTES

if TYPE_CHECKING:
    _Connection = asyncpg.Connection[asyncpg.Record]
else:
    _Connection = asyncpg.Connection


class MeteredConnection(_Connection):
    def __init__(self, protocol: Any, transport: asyncio.Transport, *rest: Any) -> None:
        super().__init__(protocol, transport, *rest)
        self._meter = _Meter(protocol, self.terminate)
        transport.set_protocol(self._meter)

    @contextlib.contextmanager
    def capped(self, tool: str) -> Iterator[None]:
        """Too much ends the connection, and with it the statement and its transaction."""
        self._meter.room = _MOST_BYTES
        try:
            yield
        except Exception:
            if self._meter.room >= 0:
                raise
            raise ToolError(
                "too_large",
                f"the result of {tool!r} is over the limit of {MAX_RESULT_BYTES:,} bytes; "
                "ask for fewer rows or columns, or for a part of a long value",
            ) from None
        finally:
            self._meter.room = math.inf


class _Meter(asyncio.Protocol):
    def __init__(self, driver: asyncio.Protocol, hang_up: Callable[[], None]) -> None:
        self.room = math.inf
        self._driver = driver
        self._hang_up = hang_up

    def data_received(self, data: bytes) -> None:
        self.room -= len(data)
        if self.room < 0:
            self._hang_up()
        else:
            self._driver.data_received(data)

    def connection_lost(self, exc: Exception | None) -> None:
        self._driver.connection_lost(exc)

    def pause_writing(self) -> None:
        self._driver.pause_writing()

    def resume_writing(self) -> None:
        self._driver.resume_writing()
