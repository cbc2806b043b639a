"""`/v1`: the core's models behind OpenAI's and Anthropic's APIs."""

from functools import partial

from fastapi import Request, Response
from fastapi.responses import JSONResponse
from starlette.routing import Route
from starlette.types import ASGIApp

from reach_agents import ReachError, ToolError
from reach_agents.adapters.openai_protocol import respond
from reach_contracts.forwarding import FORWARDED_HEADERS, NO_THREADS
from reach_coordinator.api.errors import status_of
from reach_coordinator.gateways.callers import AgentCalls
from reach_coordinator.gateways.exchange import Exchange
from reach_coordinator.gateways.tended_stream import TendedStream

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


async def _answer(request: Request, asked: bytes, calls: AgentCalls) -> ASGIApp:
    key, path = request.headers.get("Idempotency-Key"), request.path_params["path"]
    call, stream = partial(calls, key=key), partial(calls.stream, key=key)
    headers = {name: ",".join(request.headers.getlist(name)) for name in FORWARDED_HEADERS}
    body, media_type = await respond(call, request.method, path, asked, stream, headers)
    if isinstance(body, bytes):
        return Response(body, media_type=media_type)
    return TendedStream(body, refusal)


route = Route("/v1/{path:path}", Exchange(_answer, refusal), methods=["GET", "POST"])
