"""`/v1`: the core's models behind OpenAI's and Anthropic's APIs."""

import asyncio
from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, StreamingResponse
from fastapi.routing import APIRoute
from starlette.exceptions import HTTPException

from reach_agents import ReachError, ToolError
from reach_agents.adapters.openai_protocol import respond
from reach_contracts.forwarding import FORWARDED_HEADERS, NO_THREADS
from reach_coordinator.api.errors import status_of
from reach_coordinator.api.stream import UNBUFFERED
from reach_coordinator.gateways.callers import Calls

# Where OpenAI has its own word for a refusal, clients look for that word.
_AS_OPENAI = {
    "unauthorized": (401, "invalid_api_key"),
    "unknown_tool": (404, "model_not_found"),
    "unknown_url": (404, "unknown_url"),
    "context_overflow": (400, "context_length_exceeded"),
    "over_budget": (429, "insufficient_quota"),
    "quota_exhausted": (429, "insufficient_quota"),
    "busy": (429, "rate_limit_exceeded"),
    "rate_limited": (429, "rate_limit_exceeded"),
    "rejected": (403, "rejected"),
    "timeout": (504, "timeout"),
    NO_THREADS: (400, NO_THREADS),
}
# From a call, these are about the provider's key or address, and not the caller's.
_PROVIDER_FAULTS = {
    "bad_response",
    "missing_secret",
    "not_found",
    "redirected",
    "server_error",
    "unauthorized",
}
_TYPES = {401: "authentication_error", 403: "permission_error", 429: "rate_limit_error"}
_ANTHROPIC_TYPES = _TYPES | {404: "not_found_error", 413: "request_too_large", 504: "timeout_error"}
_CLIENT_LEFT = 499


def refusal(request: Request, error: ReachError) -> JSONResponse:
    """In the shape of the API that was asked."""
    status, code = _AS_OPENAI.get(error.code, (status_of(error), error.code))
    if isinstance(error, ToolError) and error.code in _PROVIDER_FAULTS:
        status, code = 502, error.code
    status = 400 if status == 422 else status
    # Otherwise the clients repeat every 409 and 429, and a person is asked three times.
    headers = {"x-should-retry": "true" if error.retryable else "false"}
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if request.scope["path"].startswith("/v1/messages") or "anthropic-version" in request.headers:
        kind = _ANTHROPIC_TYPES.get(
            status, "invalid_request_error" if status < 500 else "api_error"
        )
        failure = {"type": kind, "message": error.message, "details": {"error_code": code}}
        return JSONResponse({"type": "error", "error": failure}, status, headers)
    kind = _TYPES.get(status, "invalid_request_error" if status < 500 else "server_error")
    body = {"message": error.message, "type": kind, "param": None, "code": code}
    return JSONResponse({"error": body}, status, headers)


class _RefusingAsAProvider(APIRoute):
    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def handle_or_refuse(request: Request) -> Response:
            try:
                return await handle(request)
            except ReachError as error:
                return refusal(request, error)
            except HTTPException as error:  # from reading the body
                return refusal(request, ReachError("too_large", error.detail))

        return handle_or_refuse


router = APIRouter(route_class=_RefusingAsAProvider, include_in_schema=False)


@router.api_route("/v1/{path:path}", methods=["GET", "POST"])
async def openai_api(path: str, request: Request, calls: Calls) -> Response:
    key, asked = request.headers.get("Idempotency-Key"), await request.body()
    call, stream = partial(calls, key=key), partial(calls.stream, key=key)
    headers = {name: ",".join(request.headers.getlist(name)) for name in FORWARDED_HEADERS}
    answering = asyncio.create_task(respond(call, request.method, path, asked, stream, headers))
    # A client that gives up must give up its place in the limit's line too.
    leaving = asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait([answering, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not answering.done():
            return Response(status_code=_CLIENT_LEFT)
        body, media_type = answering.result()
        if isinstance(body, bytes):
            return Response(body, media_type=media_type)
        return StreamingResponse(body, media_type=media_type, headers=UNBUFFERED)
    finally:
        answering.cancel()
        leaving.cancel()
