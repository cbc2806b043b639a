"""Trading a token for a browser's login."""

import re

from fastapi import APIRouter, Request, Response

from reach_agents import ReachError
from reach_contracts.requests.base import VIEWERS
from reach_coordinator.api import logins
from reach_coordinator.api.access import own_client
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.pages import render

router = APIRouter()
_TOKEN_COOKIE = "reach_token"  # a browser that has one shows a whole token to every port


def entrance(request: Request) -> Response:
    """For a browser that opens an address. Its script asks for the page again, with the login."""
    response = render(request, "entrance", 401)
    response.headers["WWW-Authenticate"] = "Bearer"
    return _without_token_cookie(request, response)


def _without_token_cookie(request: Request, response: Response) -> Response:
    if _TOKEN_COOKIE in request.cookies:
        response.delete_cookie(_TOKEN_COOKIE)
    return response


@router.get("/login")
async def login_page(request: Request) -> Response:
    return _without_token_cookie(request, render(request, "login"))


@router.post("/login")
async def log_in(request: Request, form: Form, response: Response) -> Outcome:
    token = form.get("token", "").rpartition("#")[2].strip()  # the whole link will do
    if not re.fullmatch(r"[\w-]{1,80}", token, re.ASCII):
        raise ReachError("unauthorized", "paste a token, or the link that `reach up` prints")
    if (await own_client(request).acting_as(token).whoami()).role not in VIEWERS:
        raise ReachError("denied", "this is an agent's token; the console needs a person's")
    return {"go": "/", "login": logins.start(request, response, token)}


@router.post("/logout")
async def log_out(request: Request, response: Response) -> Outcome:
    logins.end(request, response)
    return {"go": "/login"}
