"""Requests to ShipEngine, and failures that say whether money may have been spent."""

import os
from functools import cache
from typing import Any, TypeVar

import httpx2
from pydantic import BaseModel, ValidationError

from reach_agents import ToolError
from reach_fulfillment.wording import first_fault

AnswerT = TypeVar("AnswerT", bound=BaseModel)

_KEY = "SHIPENGINE_API_KEY"
_REMEDY = f"set {_KEY} in the project's .env, restart the stack, and retry or release"


class Problem(BaseModel):
    message: str
    error_type: str | None = None
    error_code: str | None = None

    @property
    def is_outage(self) -> bool:
        return self.error_type in ("system", "integrations")


class Problems(BaseModel):
    errors: list[Problem]


async def send(
    method: str, path: str, answer: type[AnswerT], *, spends: bool = False, **request: Any
) -> AnswerT:
    """If it `spends`, any failure but a plain refusal may have bought something."""
    key = os.environ.get(_KEY, "").strip()
    if not (key and key.isascii() and key.isprintable()):
        raise ToolError("missing_secret", f"there is no usable key for ShipEngine; {_REMEDY}")
    url = (os.environ.get("SHIPENGINE_URL") or "https://api.shipengine.com").rstrip("/") + path
    try:
        response = await _client().request(method, url, headers={"API-Key": key}, **request)
    except httpx2.RequestError as error:
        sent = not isinstance(error, httpx2.ConnectError | httpx2.ConnectTimeout)
        message = f"ShipEngine did not answer ({type(error).__name__})"
        raise ToolError(
            "unavailable", message, retryable=True, maybe_applied=spends and sent
        ) from None
    body = response.text.replace(key, "[secret]")
    if not response.is_success:
        raise _failure(response, body, spends)
    try:
        return answer.model_validate_json(body)
    except ValidationError as error:
        message = f"ShipEngine's answer to {method} {path} cannot be read: {first_fault(error)}"
        raise ToolError("bad_response", message, retryable=True, maybe_applied=spends) from None


@cache
def _client() -> httpx2.AsyncClient:
    return httpx2.AsyncClient(
        timeout=httpx2.Timeout(None, connect=10),  # the tool's own timeout bounds the rest
        # A purchase sent down a connection that has just been closed would be in doubt.
        limits=httpx2.Limits(keepalive_expiry=1),
        mounts={"all://127.0.0.1": None, "all://localhost": None},  # never through a proxy
    )


def _failure(response: httpx2.Response, body: str, spends: bool) -> ToolError:
    status = response.status_code
    try:
        problems = Problems.model_validate_json(body).errors
    except ValidationError:
        problems = []
    said = "; ".join(problem.message for problem in problems) or response.reason_phrase
    message = f"ShipEngine answered {status}: {said}"
    if status == 429:
        wait = response.headers.get("retry-after", "")
        seconds = float(wait) if wait.isdecimal() else None
        return ToolError("rate_limited", message, retryable=True, retry_after=seconds)
    if status == 401:
        return ToolError("unauthorized", f"{message.rstrip('.')}; {_REMEDY}")
    if status >= 500 or any(problem.is_outage for problem in problems):
        return ToolError("server_error", message, retryable=True, maybe_applied=spends)
    if not problems:
        # Something in between has answered, so not even a 404 tells what ShipEngine holds.
        return ToolError("bad_response", f"{message}; check SHIPENGINE_URL", maybe_applied=spends)
    return ToolError("not_found" if status == 404 else "refused", message)
