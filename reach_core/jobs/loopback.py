"""Requests that a core makes of itself for an agent's tool, with no broker in between."""

import asyncio
from collections.abc import Callable
from itertools import count
from typing import Any

from reach_bus import frames
from reach_bus.frames import Send
from reach_contracts.errors import Failure, ReachError
from reach_contracts.requests import Request
from reach_contracts.requests.base import reply_reader
from reach_core.domain.callers import Caller

_QUEUE = "#loopback"  # no queue of the broker has this name
_RESEND_SECONDS = 1


class Loopback:
    def __init__(self, to_broker: Send, answer: Callable[[str, bytes, Caller], None]) -> None:
        self._to_broker = to_broker
        self._answer = answer
        self._loop = asyncio.get_running_loop()
        self._ids = count()
        self._waiting: dict[int, asyncio.Future[tuple[bytes, bytes]]] = {}

    def send(self, queue: str, line: bytes) -> None:
        """Every reply of the core comes this way."""
        if queue != _QUEUE:
            self._to_broker(queue, line)
            return
        request_id, kind, body = line.split(b"\t", 2)
        if kind != b"pending" and (reply := self._waiting.pop(int(request_id), None)):
            reply.set_result((kind, body))

    def reply(self, queue: str, request_id: int, reply: object) -> None:
        self.send(queue, frames.reply_line(request_id, reply))

    async def ask(self, agent: str, request: Request[Any]) -> Any:
        kind, body = await self._exchange(agent, request)
        if kind == b"error":
            failure = Failure.model_validate_json(body)
            raise ReachError(failure.code, failure.message, retryable=failure.retryable)
        return reply_reader(type(request))(body)

    async def _exchange(self, agent: str, request: Request[Any]) -> tuple[bytes, bytes]:
        """Handlers count on being asked again, as after an outage. The call's deadline ends it."""
        request_id, name, _, body = frames.read_request(
            frames.request_line(next(self._ids), request)
        )
        reply = self._waiting.setdefault(request_id, self._loop.create_future())
        try:
            while not reply.done():
                self._answer(name, body, Caller(agent, "agent", _QUEUE, request_id, self.reply))
                await asyncio.wait([reply], timeout=_RESEND_SECONDS)
            return reply.result()
        finally:
            self._waiting.pop(request_id, None)
