"""Refusals as HTTP answers."""

from fastapi import Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, ValidationError
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from reach_agents import ReachError, ToolError
from reach_contracts.errors import Failure, explain_findings

REFUSED = (ReachError, HTTPException, RequestValidationError, ValidationError, ClientDisconnect)

_STATUSES = {
    401: "unauthorized",
    403: "denied locked over_budget wrong_login",
    404: "not_found unknown_tool",
    409: "conflict already_decided too_late in_use late_attempt ambiguous needs_person",
    410: "pruned",
    413: "too_large",
    429: "busy rate_limited",
    500: "internal",
    503: "unavailable circuit_open",
}
_STATUS_OF = {code: status for status, codes in _STATUSES.items() for code in codes.split()}
_CODE_OF = {status: codes.split()[0] for status, codes in _STATUSES.items()}


def status_of(error: ReachError) -> int:
    return _STATUS_OF.get(error.code, 422)


class Refusal(BaseModel):
    error: Failure


def refusal(_: Request, error: Exception) -> JSONResponse:
    """The handler for each of `REFUSED`."""
    headers: dict[str, str] = {}
    if isinstance(error, HTTPException):
        status, headers = error.status_code, dict(error.headers or {})
        error = ReachError(_CODE_OF.get(status, "invalid_request"), error.detail)
    else:
        if isinstance(error, RequestValidationError | ValidationError):
            error = ReachError("invalid_request", explain_findings(error.errors()))
        elif not isinstance(error, ReachError):
            error = ReachError("invalid_request", "the request was cut short")
        status = status_of(error)
    # A tool that is down, or that refuses the core's login, says nothing of us or of the token.
    if isinstance(error, ToolError) and (status == 401 or status >= 500):
        status = 424
    if status == 401:
        headers["WWW-Authenticate"] = "Bearer"
    if error.retryable:
        headers["Retry-After"] = "1"
    return JSONResponse({"error": error.failure.model_dump()}, status, headers)
