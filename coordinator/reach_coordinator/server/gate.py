"""The one door to every route: a valid token first, and only then a body of bounded size."""

import asyncio
import re
import time
from functools import partial

from fastapi import Request, Response
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from reach_agents import Client, ReachError
from reach_contracts.payloads import MAX_RESULT_BYTES
from reach_contracts.status import TOKEN_TRUST_SECONDS, Identity
from reach_coordinator.api import access, errors, output
from reach_coordinator.console.login import entrance
from reach_coordinator.gateways import openai_api

MAX_BODY_BYTES = MAX_RESULT_BYTES
# A webhook checks its own signature, or token.
_OPEN = re.compile(r"GET /(healthz|readyz|login)|POST /(login|webhooks/[^/]+)")
_GATEWAY = re.compile(r"POST /(mcp|v1/.*)")
_KNOWN_SECONDS = 60
_STREAMS = re.compile(r"/api/(stream|tasks/[^/]+/output)")


def is_open(method: str, path: str) -> bool:
    return bool(_OPEN.fullmatch(f"{'GET' if method == 'HEAD' else method} {path}"))


class Gate:
    """Routes find the caller's `Identity` in `request.state.identity`."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._trusted: dict[str, tuple[asyncio.Task[Identity], float]] = {}  # and until when
        self._agents: dict[str, tuple[Identity, float]] = {}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        request = Request(scope)
        try:
            if not (is_open(request.method, scope["path"]) or output.brings_task_token(request)):
                request.state.identity = await self._admit(request)
        except ReachError as error:
            await _turn_away(request, error)(scope, receive, send)
        else:
            await self._app(scope, _bounded(request, receive), send)

    async def _admit(self, request: Request) -> Identity:
        """A gateway takes an agent that was here lately, and checks its token before it answers."""
        token, now = access.token_of(request), time.monotonic()
        request.state.check_token = partial(self._identify, token, access.own_client(request))
        known = self._agents.get(token)
        if (
            known
            and now < known[1]
            and _GATEWAY.fullmatch(f"{request.method} {request.scope['path']}")
        ):
            return known[0]
        identity = await self._identify(token, access.own_client(request))
        if identity.role == "agent":
            self._agents[token] = identity, now + _KNOWN_SECONDS
        return identity

    async def _identify(self, token: str, reach: Client) -> Identity:
        """Requests that bring one token at about one time share the core's answer."""
        now = time.monotonic()
        if not ((trusted := self._trusted.get(token)) and now < trusted[1]):
            asking = asyncio.create_task(reach.acting_as(token).whoami())
            self._trusted = {each: kept for each, kept in self._trusted.items() if now < kept[1]}
            trusted = self._trusted[token] = asking, now + TOKEN_TRUST_SECONDS
        try:
            return await asyncio.shield(trusted[0])
        except ReachError:
            self._agents.pop(token, None)
            raise


def _turn_away(request: Request, error: ReachError) -> Response:
    if request.scope["path"].startswith("/v1/"):
        return openai_api.refusal(request, error)
    # The entrance waits for the whole answer, and a stream has no end.
    is_page = "text/html" in request.headers.get("accept", "") and request.method == "GET"
    if error.code == "unauthorized" and is_page and not _STREAMS.fullmatch(request.scope["path"]):
        return entrance(request)
    return errors.refusal(request, error)


def _bounded(request: Request, receive: Receive) -> Receive:
    declared, received = int(request.headers.get("content-length", 0)), 0

    def check(size: int) -> None:
        if size > MAX_BODY_BYTES:  # the one exception that FastAPI lets out of reading a body
            raise HTTPException(413, f"the body is over the limit of {MAX_BODY_BYTES:,} bytes")

    async def counted() -> Message:
        nonlocal received
        check(declared)
        message = await receive()
        received += len(message.get("body", b""))
        check(received)
        return message

    return counted
