"""What an answer means: a result, or an error that says whether a write may have happened."""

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
from reach_core.connectors.half_characters import mended
from reach_core.connectors.http.charsets import text_of
from reach_runtime.redaction import scrub

_GIST_CHARACTERS = 600
_DELAY = re.compile(
    r'"retry[_-]?(?:after|delay)(?:[_-]?(?:(ms|millis)|sec|seconds))?"'
    r'\s*:\s*"?([0-9]{1,10}(?:\.[0-9]+)?)s?["\s,}]',
    re.IGNORECASE,
)
_THROTTLED = re.compile(r"rateLimitExceeded|secondary rate limit", re.IGNORECASE)
# AWS's error codes, which come with a 400, in JSON or XML.
_THROTTLED_BY_CODE = re.compile(
    r'(?:"(?:__type|code)"\s*:\s*"(?:[\w.]*#)?|<Code>)(?:(?:Request)?Throttl(?:ing|ed)'
    r'|TooManyRequests|ProvisionedThroughputExceeded|RequestLimitExceeded)(?:Exception)?["<]',
    re.IGNORECASE,
)
_SHOULD_RETRY = ("stripe-should-retry", "x-should-retry")
_DELAY_IN_WORDS = re.compile(
    r"(?:again|retry) (?:in|after) ([0-9]{1,6}(?:\.[0-9]+)?) ?(ms|milli|s|min)", re.IGNORECASE
)
_STILL_RUNNING = re.compile(
    r"in.?(progress|flight)|outstanding|processing|being processed|still running|concurrent", re.I
)
_IN_USE = re.compile(r"in.use", re.IGNORECASE)
_BARE_WORD = re.compile(r"(?!err|fail)[\w.!-]{0,64}", re.IGNORECASE)  # or an id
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
        return text_of(self.body, self.head.headers.get("content-type", ""))

    @property
    def gist(self) -> str:
        # Scrubbed before it is cut, because half a secret is no longer recognised.
        return " ".join(scrub(self.text).split())[:_GIST_CHARACTERS]


class Disconnection(ToolError):
    received = b""  # of a good answer's body


def read_json(text: str) -> Any:
    try:
        return decode(text)
    except ValueError:
        return decode(mended(text.encode()))


def result_of(tool: HttpTool, name: str, answer: Answer) -> Any:
    if not answer.head.is_success:
        raise failure_of(repr(name), answer, keyed=tool.idempotent)
    result = _content(name, answer, is_a_receipt=tool.effect == "write" and not tool.error_when)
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
        raise reported_error(name, answer, again=again)
    return result


def reported_error(name: str, answer: Answer, *, again: bool = False) -> ToolError:
    """One that came under a good status."""
    message, wait = f"{name!r} reported an error: {answer.gist}", _wait_asked(answer)
    return ToolError("tool_error", message, retryable=again, retry_after=wait if again else None)


def failure_of(who: str, answer: Answer, *, keyed: bool = False) -> ToolError:
    """`keyed` is whether the request had an idempotency key."""
    status = answer.status
    message = f"{who} answered {status}: {answer.gist or answer.head.reason_phrase}"
    wait, spent = _wait_asked(answer), _until_reset(answer)
    runs = status == 409 and _first_try_runs(answer, keyed=keyed)
    throttled = (status == 403 and (spent is not None or _THROTTLED.search(answer.text))) or (
        status == 400 and _THROTTLED_BY_CODE.search(answer.text)
    )
    # A gateway's error body may name a delay though the server behind it had begun the work.
    turned_away = status == 403 or (status == 503 and "retry-after" in answer.head.headers)
    if status == 429 or throttled or (turned_away and wait is not None):
        wait = (spent or _wait_in_words(answer)) if wait is None else wait
        return ToolError("rate_limited", message, retryable=True, retry_after=wait)
    if status >= 500:
        code = "unavailable" if status in (502, 503, 504) else "server_error"
        # Even a 503: proxies answer so when the server behind them dies halfway.
        return ToolError(code, message, retryable=True, maybe_applied=True, retry_after=wait)
    if status in (408, 425):  # it came too slowly, or too early, to be acted on
        return ToolError("unavailable", message, retryable=True, retry_after=wait)
    invited = status >= 400 and "true" in map(answer.head.headers.get, _SHOULD_RETRY)
    if runs or invited or (status in (409, 423) and wait is not None):
        return ToolError(
            "unavailable", message, retryable=True, maybe_applied=runs or keyed, retry_after=wait
        )
    if status < 400:
        target = answer.head.headers.get("location", "").partition("?")[0]
        advice = (
            "a write is usually done by then" if status == 303 else "give the tool its final URL"
        )
        message = f"{who} answered {status}, a redirect to {target!r}; {advice}"
        return ToolError("redirected", message, maybe_applied=True)
    codes = {401: "unauthorized", 403: "unauthorized", 404: "not_found", 410: "not_found"}
    return ToolError(codes.get(status, "bad_request"), message)


def _content(name: str, answer: Answer, *, is_a_receipt: bool) -> Any:
    """A receipt's status says all that matters, so it may be a bare `OK` under any type."""
    if not answer.body:
        return None
    media_type = answer.head.headers.get("content-type", "").partition(";")[0].strip().lower()
    if media_type.endswith(("/json", "+json")) or not media_type:
        try:
            return read_json(answer.text)
        except ValueError as error:
            if media_type and is_a_receipt and _BARE_WORD.fullmatch(answer.text.strip()):
                return answer.text.strip() or None
            if media_type:
                message = f"{name!r} answered {answer.status}, but with broken JSON: {error}"
                raise ToolError("bad_response", message, maybe_applied=True) from None
    elif not (
        media_type.startswith("text/") or media_type.endswith(("xml", "yaml", "ndjson", "/csv"))
    ):
        return {"content_type": media_type, "base64": b64encode(answer.body).decode()}
    return answer.text


def _first_try_runs(answer: Answer, *, keyed: bool) -> bool:
    """Unlike a key that was used with other arguments, which no retry mends."""
    if "idempoten" in (text := answer.text).lower():
        return bool(_STILL_RUNNING.search(text) or _IN_USE.search(text))
    return keyed and (not text.strip() or bool(_STILL_RUNNING.search(text)))


def _wait_in_words(answer: Answer) -> float | None:
    """Any error page may say this, so it tells how long to wait, but not that nothing was done."""
    delay = _DELAY_IN_WORDS.search(answer.text)
    return float(delay[1]) * {"s": 1, "min": 60}.get(delay[2].lower(), 0.001) if delay else None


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
