"""Trading a token for the cookie that holds it."""

import re

from fastapi import APIRouter, Request, Response

from reach_agents import ReachError
from reach_contracts.requests.base import VIEWERS
from reach_coordinator.api.access import SESSION_COOKIE, own_client, refuse_cross_site
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.pages import render

router = APIRouter()


@router.get("/login")
async def login_page(request: Request) -> Response:
    return render(request, "login")


@router.post("/login")
async def log_in(request: Request, form: Form, response: Response) -> Outcome:
    refuse_cross_site(request)
    token = form.get("token", "").rpartition("#")[2].strip()  # the whole link will do
    if not re.fullmatch(r"[\w-]{1,80}", token, re.ASCII):
        raise ReachError("unauthorized", "paste a token, or the link that `reach up` prints")
    if (await own_client(request).acting_as(token).whoami()).role not in VIEWERS:
        raise ReachError("denied", "this is an agent's token; the console needs a person's")
    # Lax lets a link in a chat message open a page; no GET changes anything.
    secure = request.url.scheme == "https" or request.headers.get("origin", "").startswith("https:")
    response.set_cookie(SESSION_COOKIE, token, httponly=True, samesite="lax", secure=secure)
    return {"go": "/"}


@router.post("/logout")
async def log_out(response: Response) -> Outcome:
    response.delete_cookie(SESSION_COOKIE)
    return {"go": "/login"}
