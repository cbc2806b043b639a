"""Every request takes this road: identity, pace, permission, handler."""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping
from inspect import iscoroutine
from typing import Any

import structlog
from asyncpg import DataError
from pydantic import ValidationError

from reach_bus.server import Frame
from reach_contracts.errors import Failure, Pending, ReachError, explain, suggest
from reach_contracts.requests import REQUESTS, Request
from reach_contracts.requests.operating import WhoAmI
from reach_contracts.status import TOKEN_TRUST_SECONDS, Identity, token_hash
from reach_core.db.pool import OUTAGES
from reach_core.domain import audit
from reach_core.domain.callers import Caller, Reply
from reach_core.domain.unit import LATER, Change
from reach_core.server.pace import UNPACED, Pace, slow_down
from reach_core.store.rulebook import RuleBook
from reach_core.store.writer import Writer

log = structlog.get_logger()
_UNKNOWN_TOKEN = Failure(code="unauthorized", message="the token is unknown or has been revoked")

# A handler returns the reply, a `Change` that will decide it, or LATER; or awaits one of those.
Handlers = Mapping[type[Request[Any]], Callable[[Any, Caller], object]]


class Router:
    def __init__(
        self,
        handlers: Handlers,
        rules: RuleBook,
        writer: Writer,
        reply: Reply,
        describe_outage: Callable[[Exception], str],
    ) -> None:
        assert handlers.keys() == set(REQUESTS.values()), "each request needs its handler"
        self._handlers = handlers
        self._rules = rules
        self._writer = writer
        self._reply = reply
        self._describe_outage = describe_outage
        self._pace = Pace()
        self._answering: dict[tuple[str, int], asyncio.Task[None]] = {}

    async def handle(self, frame: Frame) -> None:
        track, username, queue, requests = frame
        try:
            sender = await self._identify(username)
            if borne := {name for _, name, token, _ in requests if token is not None}:
                # A revocation waits out one spell of trust, and a server starts its own on WhoAmI.
                await self._rules.fresh(0 if WhoAmI.__name__ in borne else TOKEN_TRUST_SECONDS)
        except Exception as error:
            for request_id, *_ in requests:
                self._reply(queue, request_id, self._refusal(error))
            return
        tokens = self._rules.current.tokens
        for request_id, name, token, body in requests:
            if not (identity := sender if token is None else tokens.get(token_hash(token))):
                self._reply(queue, request_id, _UNKNOWN_TOKEN)
                continue
            caller = Caller(identity.name, identity.role, queue, request_id, self._reply)
            try:
                self._route(name, body, caller)
            except Exception as error:
                caller.reply(self._refusal(error))
        await self._writer.room(track)

    async def _identify(self, username: str) -> Identity:
        identity = self._rules.current.identities.get(username)
        if identity := identity or (await self._rules.fresh()).identities.get(username):
            return identity
        raise ReachError("denied", f"broker user {username!r} is no agent or operator here")

    def _route(self, name: str, body: bytes, caller: Caller) -> None:
        if not (kind := REQUESTS.get(name)):
            raise ReachError("invalid_request", f"unknown request; {suggest(name, REQUESTS)}")
        permitted = caller.role in kind.senders
        if not (permitted and kind in UNPACED):
            rate = self._rules.current.config.core.max_request_rate
            if not self._pace.allows(caller.label, rate, time.monotonic()):
                caller.reply(slow_down(kind, caller.label, rate))
                return
        if not permitted:
            denial = (caller.label, "denial", name, "denied")
            self._writer.add(Change(lambda unit: audit.record(unit, *denial)))
            raise ReachError(
                "denied",
                f"{caller.role} {caller.name!r} may not send {name}, "
                f"which is for: {', '.join(sorted(kind.senders - {'core'}))}",
            )
        self.answer(name, body, caller)

    def answer(self, name: str, body: bytes, caller: Caller) -> None:
        """For a request that its caller is known to be allowed to make."""
        try:
            self._dispatch(REQUESTS[name], body, caller)
        except Exception as error:
            caller.reply(self._refusal(error))

    def _dispatch(self, kind: type[Request[Any]], body: bytes, caller: Caller) -> None:
        key = (caller.queue, caller.request_id)
        if key in self._answering:
            caller.reply(Pending(reason="working"))
            return
        request = kind.model_validate_json(body)
        answer = self._handlers[kind](request, caller)
        if type(answer) is not Change and iscoroutine(answer):
            if kind not in UNPACED:
                answer = self._pace.in_turn(caller.label, answer)
            self._answering[key] = asyncio.create_task(self._await(answer, request, caller))
        else:
            self._deliver(answer, request, caller, len(body))

    async def _await(
        self, answer: Awaitable[object], request: Request[Any], caller: Caller
    ) -> None:
        try:
            self._deliver(await answer, request, caller)
        except Exception as error:
            caller.reply(self._refusal(error))
        finally:
            del self._answering[caller.queue, caller.request_id]

    def _deliver(
        self, answer: object, request: Request[Any], caller: Caller, size: int = 0
    ) -> None:
        if isinstance(answer, Change):
            answer.caller = caller
            self._writer.add(answer, request.track, size)
        elif answer is not LATER:
            caller.reply(answer)

    def _refusal(self, error: Exception) -> Failure | Pending:
        if isinstance(error, ReachError):
            passing = error.code == "unavailable"
            return Pending(reason=error.message, healthy=False) if passing else error.failure
        if isinstance(error, ValidationError):
            return Failure(code="invalid_request", message=explain(error))
        if isinstance(error, DataError | OverflowError):
            return Failure(code="invalid_request", message=f"a value is out of range: {error}")
        if isinstance(error, OUTAGES):
            return Pending(reason=self._describe_outage(error), healthy=False)
        log.error("a request failed", exc_info=error)
        return Failure(code="internal", message=f"the core failed ({error!r}); see its log")
