"""What an answer means: a result, or an error that says whether a write may have happened."""

import codecs
import re
import time
from base64 import b64encode
from dataclasses import dataclass
from email.utils import mktime_tz, parsedate_tz
from typing import Any

import httpx2

from reach_contracts.config.http import HttpTool
from reach_contracts.errors import ReachError, ToolError
from reach_contracts.expressions import evaluate, holds
from reach_contracts.payloads import decode
from reach_runtime.redaction import scrub

_GIST_CHARACTERS = 600
_DELAY = re.compile(
    r'"retry[_-]?(?:after|delay)(?:[_-]?(?:(ms|millis)|sec|seconds))?"'
    r'\s*:\s*"?([0-9]{1,10}(?:\.[0-9]+)?)s?["\s,}]',
    re.IGNORECASE,
)
_THROTTLED = re.compile(r"rateLimitExceeded|secondary rate limit", re.IGNORECASE)
_STILL_RUNNING = re.compile(r"in.progress|in.use|outstanding|processing|being processed", re.I)
_EPOCH = 1e9  # a larger reset is a time, not a number of seconds


@dataclass(slots=True)
class Answer:
    head: httpx2.Response
    body: bytes

    @property
    def status(self) -> int:
        return self.head.status_code

    @property
    def text(self) -> str:
        return self.body.removeprefix(codecs.BOM_UTF8).decode(
            self.head.encoding or "utf-8", "replace"
        )

    @property
    def gist(self) -> str:
        # Scrubbed before it is cut, because half a secret is no longer recognised.
        return " ".join(scrub(self.text).split())[:_GIST_CHARACTERS]


def result_of(tool: HttpTool, name: str, answer: Answer) -> Any:
    if not answer.head.is_success:
        raise failure_of(repr(name), answer)
    result = _content(name, answer)
    if not tool.error_when:
        return result
    facts = {"result": result, "status": answer.status, "headers": dict(answer.head.headers)}
    try:
        failed = evaluate(tool.error_when, facts)
    except ReachError as error:
        failed = error.message
    if not isinstance(failed, bool):
        message = f"error_when of {name!r} gave neither true nor false: {failed}"
        raise ToolError("bad_response", message, maybe_applied=True)
    if failed:
        again = bool(tool.retry_when and holds(tool.retry_when, facts, on_error=False))
        raise ToolError("tool_error", f"{name!r} reported an error: {answer.gist}", retryable=again)
    return result


def failure_of(who: str, answer: Answer) -> ToolError:
    status = answer.status
    message = f"{who} answered {status}: {answer.gist or answer.head.reason_phrase}"
    wait, spent = _wait_asked(answer), _until_reset(answer)
    if status == 409 and (wait is not None or _first_try_runs(answer)):
        return ToolError(
            "unavailable", message, retryable=True, maybe_applied=True, retry_after=wait
        )
    throttled = status == 403 and (spent is not None or _THROTTLED.search(answer.text))
    if status == 429 or throttled or (status in (403, 503) and wait is not None):
        wait = (spent or None) if wait is None else wait
        return ToolError("rate_limited", message, retryable=True, retry_after=wait)
    if status >= 500:
        code = "unavailable" if status in (502, 503, 504) else "server_error"
        # Even a 503: proxies answer so when the server behind them dies halfway.
        return ToolError(code, message, retryable=True, maybe_applied=True)
    if status == 408:  # it gave up before the whole request had come
        return ToolError("unavailable", message, retryable=True)
    if status < 400:
        target = answer.head.headers.get("location", "").partition("?")[0]
        message = f"{who} answered {status}, a redirect to {target!r}; give the tool its final URL"
        return ToolError("redirected", message, maybe_applied=True)
    codes = {401: "unauthorized", 403: "unauthorized", 404: "not_found", 410: "not_found"}
    return ToolError(codes.get(status, "bad_request"), message)


def _content(name: str, answer: Answer) -> Any:
    if not answer.body:
        return None
    media_type = answer.head.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith(("/json", "+json")) or not media_type:
        try:
            return decode(answer.text)
        except ValueError as error:
            if media_type:
                message = f"{name!r} answered with broken JSON: {error}"
                raise ToolError("bad_response", message, maybe_applied=True) from None
    elif not (media_type.startswith("text/") or media_type.endswith(("xml", "yaml", "ndjson"))):
        return {"content_type": media_type, "base64": b64encode(answer.body).decode()}
    return answer.text


def _first_try_runs(answer: Answer) -> bool:
    """Unlike a key that was used with other arguments, which no retry mends."""
    return "idempoten" in answer.text.lower() and bool(_STILL_RUNNING.search(answer.text))


def _wait_asked(answer: Answer) -> float | None:
    wait = _retry_after(answer.head.headers.get("retry-after", ""))
    if wait is None and (delay := _DELAY.search(answer.text)):
        return float(delay[2]) / (1000 if delay[1] else 1)
    return wait


def _until_reset(answer: Answer) -> float | None:
    """Seconds until a used-up quota returns: 0 if that is not said, None if some is left."""
    headers = answer.head.headers
    for prefix in ("x-ratelimit", "x-rate-limit", "ratelimit"):
        if headers.get(f"{prefix}-remaining") == "0":
            written = headers.get(f"{prefix}-reset", "")
            reset = float(written) if re.fullmatch(r"[0-9]{1,13}(\.[0-9]+)?", written) else 0
            reset /= 1000 if reset > 1000 * _EPOCH else 1
            return max(reset - time.time(), 0) if reset > _EPOCH else reset
    return None


def _retry_after(header: str) -> float | None:
    if header.replace(".", "", 1).isdecimal():
        return float(header[:12])
    date = parsedate_tz(header)
    return max(mktime_tz(date) - time.time(), 0) if date and date[0] < 10_000 else None
