"""A gateway's events: kept open while the model is silent, and ended if the token is revoked."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable

from fastapi import Request, Response
from fastapi.responses import StreamingResponse
from fastapi.sse import format_sse_event
from starlette.types import Message, Receive, Scope, Send

from reach_agents import ReachError
from reach_coordinator.api.stream import UNBUFFERED

_TICK_SECONDS = 1
_COMMENT = {"type": "http.response.body", "body": b":\n\n", "more_body": True}


class TendedStream(StreamingResponse):
    """It does not watch for a client that leaves, since the exchange does."""

    def __init__(
        self, events: AsyncIterator[bytes], refusal: Callable[[Request, ReachError], Response]
    ) -> None:
        super().__init__(events, media_type="text/event-stream", headers=UNBUFFERED)
        self._refusal = refusal

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request, silent_since = Request(scope), math.inf

        async def send_and_note(message: Message) -> None:
            nonlocal silent_since
            silent_since = math.inf
            await send(message)
            silent_since = time.monotonic()

        streaming = asyncio.create_task(self.stream_response(send_and_note))
        try:
            while not (await asyncio.wait([streaming], timeout=_TICK_SECONDS))[0]:
                if time.monotonic() - silent_since > _TICK_SECONDS / 2:
                    await send(_COMMENT)
                if (error := await _revocation(request)) and streaming.cancel():
                    words = bytes(self._refusal(request, error).body).decode()
                    event = format_sse_event(event="error", data_str=words)
                    await send({"type": "http.response.body", "body": event})
                    return
            streaming.result()
        finally:
            streaming.cancel()


async def _revocation(request: Request) -> ReachError | None:
    try:
        await request.state.check_token()
    except ReachError as error:
        return error if error.code == "unauthorized" else None
    return None
