"""A gateway's route. It is plain ASGI, since FastAPI's dependencies cost more than the call."""

import asyncio
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from fastapi import Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reach_agents import ReachError
from reach_coordinator.gateways.callers import AgentCalls, calls_of


@dataclass(frozen=True)
class Exchange:
    """A client that leaves stops its answer, and so gives up its place in a limit's line."""

    answer: Callable[[Request, bytes, AgentCalls], Awaitable[ASGIApp]]
    refusal: Callable[[Request, ReachError], Response]

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        request = Request(scope, receive)
        try:
            body = await _body_of(request)
        except ReachError as error:
            await self.refusal(request, error)(scope, receive, send)
            return
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def receive_again() -> Message:
            return unread.pop() if unread else await asyncio.Future()

        async def stop_on_leaving() -> None:
            await receive()
            stay.reschedule(0)

        stay, watching = asyncio.timeout(None), asyncio.create_task(stop_on_leaving())
        try:
            async with stay:
                try:
                    response = await self._answer_to_a_good_token(request, body)
                except ReachError as error:
                    response = self.refusal(request, error)
                await response(scope, receive_again, send)
        except TimeoutError:
            if not stay.expired():
                raise
        finally:
            watching.cancel()

    async def _answer_to_a_good_token(self, request: Request, body: bytes) -> ASGIApp:
        """The gate lets a known agent by, since the core judges its token with each call."""
        calls = None
        try:
            answer = await self.answer(request, body, calls := calls_of(request))
        except ReachError as error:
            answer = self.refusal(request, error)
        if not calls or calls.token_in_doubt:
            await request.state.check_token()
        return answer


async def _body_of(request: Request) -> bytes:
    try:
        return await request.body()
    except HTTPException as error:
        raise ReachError("too_large", error.detail) from None
