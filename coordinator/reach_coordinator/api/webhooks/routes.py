import asyncio
import time

import structlog
from fastapi import APIRouter, Request

from reach_agents import Client, ReachError, ToolError
from reach_contracts.config.secrets import Secret
from reach_contracts.config.signatures import Signature
from reach_contracts.config.webhooks import Webhook
from reach_contracts.requests.base import OPERATORS
from reach_coordinator.api import logins
from reach_coordinator.api.access import Reach, caller_of, own_client
from reach_coordinator.api.bodies import media_type
from reach_coordinator.api.webhooks import messages, signatures
from reach_coordinator.api.webhooks.receipts import (
    Challenge,
    LiveHook,
    Receipt,
    live_hook,
    request_for,
    store,
)
from reach_runtime.secrets import reveal

router = APIRouter(tags=["webhooks"])
log = structlog.get_logger()

_ANY_CLOUDEVENT = LiveHook(Webhook(signature="token", format="cloudevents"), "", "")
_CREDENTIALS = ("authorization", "cookie", logins.HEADER)


class LiveWebhooks:
    """The `[webhooks]` tables. Anyone can ask for one, so the core is asked sparingly."""

    def __init__(self, reach: Client) -> None:
        self._reach = reach
        self._hooks: dict[str, LiveHook] = {}
        self._read_at = -float("inf")
        self._reading: asyncio.Task[None] | None = None

    async def find(self, name: str) -> LiveHook | None:
        if name not in self._hooks or time.monotonic() > self._read_at + 1:
            if not self._reading or self._reading.done():
                self._reading = asyncio.create_task(self._read())
            await asyncio.shield(self._reading)
        return self._hooks.get(name)

    async def _read(self) -> None:
        config = await self._reach.config()
        self._hooks = {name: live_hook(name, config) for name in config.webhooks}
        self._read_at = time.monotonic()


@router.post("/webhooks/{name}")
async def webhook(name: str, request: Request) -> Receipt | list[Receipt] | Challenge:
    """A delivery for `[webhooks.NAME]`. It is stored before the answer, and counts once."""
    if not (live := await request.state.webhooks.find(name)):
        raise signatures.unsigned()
    hook = live.table
    if not (hook.scheme and hook.secret):
        return await _take_for_caller(caller_of(request), live, request)
    headers, body = _headers(request), await request.body()
    if messages.is_ping(hook, body):
        return Receipt(status="ignored")
    _check_signature(name, hook.scheme, hook.secret, headers, body)
    if greeting := messages.greeting(hook, body):
        challenge = greeting.get("challenge")
        return Challenge(challenge=str(challenge)) if challenge else Receipt(status="ignored")
    return await _take(own_client(request), live, request)


@router.post("/api/cloudevents")
async def cloudevents(reach: Reach, request: Request) -> Receipt | list[Receipt]:
    """CloudEvents in structured, binary or batch form, each published under its own type."""
    return await _take_for_caller(reach, _ANY_CLOUDEVENT, request)


def _headers(request: Request) -> dict[str, str]:
    """One value for each name, or a repeated id could be checked as one and stored as another."""
    return {key: value for key, value in request.headers.items() if key not in _CREDENTIALS}


def _check_signature(
    name: str, scheme: Signature, secret: Secret, headers: dict[str, str], body: bytes
) -> None:
    try:
        signatures.check(scheme, reveal(secret), headers, body, time.time())
    except (ToolError, ValueError):
        where = secret.env or secret.file
        log.error(f"webhooks.{name}.secret: {where} is missing, empty or not in the sender's form")
        raise ReachError(
            "unauthorized", "the server lacks this webhook's secret; see its log"
        ) from None


async def _take_for_caller(
    reach: Client, live: LiveHook, request: Request
) -> Receipt | list[Receipt]:
    # The core would refuse too, but only after the body is read and the hook's expressions are run.
    if (caller := await reach.whoami()).role not in OPERATORS:
        raise ReachError("denied", f"{caller.role} {caller.name!r} may not send events or tasks")
    return await _take(reach, live, request)


async def _take(reach: Client, live: LiveHook, request: Request) -> Receipt | list[Receipt]:
    hook = live.table
    headers, body, kind = _headers(request), await request.body(), media_type(request)
    if hook.format == "cloudevents":
        found = messages.cloudevents(hook.scheme, kind, headers, body)
    else:
        found = [messages.plain_message(hook.scheme, headers, body)]
    requests = [request_for(live, message, headers) for message in found]
    # One at a time, so that a task gets a batch's events in their order.
    receipts = [await store(reach, each) for each in requests]
    return receipts if hook.format == "cloudevents" and kind == messages.BATCH else receipts[0]
