"""Refusals as HTTP answers."""

from fastapi import Request
from fastapi.responses import JSONResponse

from reach_agents import ReachError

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


def status_of(error: ReachError) -> int:
    return _STATUS_OF.get(error.code, 422)


def refusal(_: Request, error: Exception) -> JSONResponse:
    assert isinstance(error, ReachError)
    status = status_of(error)
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else {}
    if error.retryable:
        headers["Retry-After"] = "1"
    return JSONResponse({"error": error.failure.model_dump()}, status, headers)
