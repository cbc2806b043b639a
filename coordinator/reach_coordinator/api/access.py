"""Who is calling. A route gets a `Client` that acts as the caller, so the core judges rights."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPBearer

from reach_agents import Client, ReachError
from reach_contracts.status import Identity
from reach_coordinator.api import logins

_LONGEST_TOKEN = 80
_bearer = HTTPBearer(auto_error=False, description="From `reach token create`")


def own_client(request: Request) -> Client:
    """The server's own login: for what has no token, which is webhooks and readiness."""
    client: Client = request.state.reach
    return client


def token_of(request: Request) -> str:
    scheme, _, bearer = request.headers.get("authorization", "").partition(" ")
    bearer = bearer.strip() if scheme.lower() == "bearer" else ""
    if request.scope["path"].startswith("/v1/"):  # where Anthropic's clients put it
        bearer = bearer or request.headers.get("x-api-key", "")
    token = bearer or logins.token_in(request)
    if not token or len(token) > _LONGEST_TOKEN:
        raise ReachError(
            "unauthorized", "send `Authorization: Bearer TOKEN`; `reach token create` makes one"
        )
    return token


def caller_of(request: Request) -> Client:
    return own_client(request).acting_as(token_of(request))


async def as_caller(request: Request, _documented: Annotated[object, Depends(_bearer)]) -> Client:
    return caller_of(request)


async def _identity(request: Request) -> Identity:
    identity: Identity = request.state.identity
    return identity


Reach = Annotated[Client, Depends(as_caller)]
Caller = Annotated[Identity, Depends(_identity)]
