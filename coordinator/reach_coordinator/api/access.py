"""Who is calling. A route gets a `Client` that acts as the caller, so the core judges rights."""

from typing import Annotated

from fastapi import Depends, Request
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from reach_agents import Client, ReachError

SESSION_COOKIE = "reach_token"
_bearer = HTTPBearer(auto_error=False, description="From `reach token create`")


def own_client(request: Request) -> Client:
    """The server's own login: for what has no token, which is webhooks and readiness."""
    client: Client = request.state.reach
    return client


async def as_caller(
    request: Request, bearer: Annotated[HTTPAuthorizationCredentials | None, Depends(_bearer)]
) -> Client:
    token = bearer.credentials if bearer else request.cookies.get(SESSION_COOKIE)
    if not token:
        raise ReachError(
            "unauthorized", "send `Authorization: Bearer TOKEN`; `reach token create` makes one"
        )
    if not bearer:
        refuse_cross_site(request)
    return own_client(request).acting_as(token)


Reach = Annotated[Client, Depends(as_caller)]


def refuse_cross_site(request: Request) -> None:
    """A browser sends our cookie whoever asks it to, even for another port of the same host."""
    if request.method in ("GET", "HEAD"):
        return
    site, origin = request.headers.get("sec-fetch-site"), request.headers.get("origin", "")
    if site != "same-origin" and (
        site or origin.partition("://")[2] != request.headers.get("host")
    ):
        raise ReachError("denied", "a request from another site cannot use the console's login")
