"""What a server's refusal means, and what to change so that it stops."""

import re
from typing import Any

import httpx2

from reach_contracts.chat import MODEL_PREFIX
from reach_contracts.errors import ToolError
from reach_contracts.payloads import decode
from reach_core.connectors.http.answers import Answer, failure_of, read_json
from reach_runtime.redaction import scrub

# The word "quota" alone proves nothing: Gemini uses it for a limit that resets each minute.
_NO_CREDIT = re.compile(
    r"insufficient[_ ](quota|balance)|exceeded_current_quota|billing_hard_limit|arrearage"
    r"|credit balance is too low",
    re.IGNORECASE,
)
# DashScope gives OpenAI's code for no credit to its limit on tokens a minute.
_PER_MINUTE = re.compile(r"#token-limit|allocated quota exceeded", re.IGNORECASE)
# What the server says, the code that it gets, and the remedy. The first match counts.
_SETUP_FAULTS = (
    (
        r"context[_ ](length|size|window)|prompt is too long",
        "context_overflow",
        "send less, or lower max_tokens",
    ),
    (
        r"enable-auto-tool-choice|tool-call-parser",
        "bad_request",
        "start vLLM with --enable-auto-tool-choice and the --tool-call-parser of this model",
    ),
    (r"--jinja", "bad_request", "start llama-server with --jinja"),
    (
        r"use .{0,2}max_completion_tokens",
        "bad_request",
        'set max_tokens_field = "max_completion_tokens" under {table}',
    ),
    (
        r"enable_thinking",
        "bad_request",
        "set extra_body = {{ enable_thinking = false }} under {table}",
    ),
    (r"reasoning_content", "bad_request", "send each reply's message back whole"),
    (
        r"response_format",
        "bad_request",
        'if it lacks JSON Schemas, set structured_output = "json_object" or "prompt" under {table}',
    ),
)
_MALFORMED = ("tool_use_failed", "json_validate_failed", "output_parse_failed")
_CHECK_THE_ADDRESS = "check model and base_url, which often ends in /v1, under {table}"


def content_of(name: str, answer: Answer) -> Any:
    """The JSON of an answer that succeeded."""
    if not answer.head.is_success:
        raise _failure(name, answer)
    try:
        content = read_json(answer.text)
    except ValueError:
        if answer.text.strip()[:1] in ("", "{"):
            raise broken(name, "answered with JSON that is missing or broken") from None
        message = f"{name!r} did not answer with JSON, but: {answer.gist}"
        raise _advising(name, "bad_response", message, _CHECK_THE_ADDRESS) from None
    # A gateway that has begun to answer can report a failure only in the body.
    if isinstance(content, dict) and content.get("error") and not content.get("choices"):
        code = content["error"].get("code") if isinstance(content["error"], dict) else None
        status = code if isinstance(code, int) and 400 <= code < 600 else 502
        raise _failure(name, Answer(httpx2.Response(status), answer.body))
    return content


def broken(name: str, how: str) -> ToolError:
    return ToolError("bad_response", f"{name!r} {how}", retryable=True, maybe_applied=True)


def malformed_output(answer: Answer) -> str | None:
    """What was wrong with the model's own output, where the server checks that and refuses it."""
    try:
        error = decode(answer.text)["error"]
        return scrub(error["message"])[:600] if error["code"] in _MALFORMED else None
    except (ValueError, LookupError, TypeError):
        return None


def _failure(name: str, answer: Answer) -> ToolError:
    error, status = failure_of(repr(name), answer), answer.status
    if fault := malformed_output(answer):
        return ToolError("invalid_output", f"{name!r} gave no valid output: {fault}")
    if status == 402 or (_NO_CREDIT.search(answer.gist) and not _PER_MINUTE.search(answer.gist)):
        return _advising(name, "quota_exhausted", error.message, "add credit at the provider")
    if status == 401:
        # Its words are left out, because providers quote a part of the key.
        return _advising(name, error.code, f"{name!r} answered 401", "check api_key under {table}")
    if error.code in ("not_found", "redirected"):
        return _advising(name, error.code, error.message, _CHECK_THE_ADDRESS)
    if status == 409:
        return ToolError("unavailable", error.message, retryable=True)
    if error.code == "rate_limited":
        if (milliseconds := answer.head.headers.get("retry-after-ms", "")).isdecimal():
            error.retry_after = int(milliseconds[:12]) / 1000
        return error
    for sign, code, remedy in _SETUP_FAULTS:
        if re.search(sign, answer.gist, re.IGNORECASE):
            return _advising(name, code, error.message, remedy)
    return error


def _advising(name: str, code: str, message: str, remedy: str) -> ToolError:
    table = f"[models.{name.removeprefix(MODEL_PREFIX)}]"
    return ToolError(code, f"{message}; {remedy.format(table=table)}")
