"""Refusals that carry a code for programs and a remedy for people."""

import re
from collections.abc import Iterable, Sequence
from difflib import get_close_matches

from pydantic import BaseModel, ValidationError
from pydantic_core import ErrorDetails


class Failure(BaseModel):
    """An error as it is sent and stored."""

    code: str
    message: str
    retryable: bool = False


class Pending(BaseModel):
    """An interim reply: the core has the request, and the answer will take a while."""

    reason: str
    healthy: bool = True  # if not, the sender's patience keeps running out
    call_id: str | None = None
    item_id: str | None = None
    park_after: float | None = None  # seconds until a step should give up its slot
    part: object = None  # of an answer that comes a piece at a time


class ReachError(Exception):
    """Something was refused or could not be done. `retryable` says whether to try again."""

    def __init__(self, code: str, message: str, *, retryable: bool = False) -> None:
        super().__init__(message)
        self.code = re.sub(r"[^\w.-]", "_", str(code)[:64])
        self.message = printable(str(message))
        self.retryable = bool(retryable)

    @property
    def failure(self) -> Failure:
        return Failure(code=self.code, message=self.message, retryable=self.retryable)


class ToolError(ReachError):
    """A call failed.

    A tool raises it to say that nothing happened, or with `maybe_applied` that a write may have
    taken effect. `retry_after` passes on, in seconds, a receiver's plea to slow down.
    """

    def __init__(
        self,
        code: str,
        message: str,
        *,
        retryable: bool = False,
        maybe_applied: bool = False,
        retry_after: float | None = None,
    ) -> None:
        super().__init__(code, message, retryable=retryable)
        self.maybe_applied = maybe_applied
        self.retry_after = (
            min(86400, max(0, float(retry_after))) if retry_after is not None else None
        )


MAX_MESSAGE_CHARACTERS = 16_000


def printable(message: str) -> str:
    """Make any error text storable: bounded, and with no lone surrogates."""
    if len(message) > MAX_MESSAGE_CHARACTERS:
        half = MAX_MESSAGE_CHARACTERS // 2
        message = f"{message[:half]}\n[...]\n{message[-half:]}"
    return message.encode(errors="backslashreplace").decode()


def last_line(error: str) -> str:
    """A traceback ends with its point."""
    return error.strip().rpartition("\n")[2]


def listed(names: Sequence[str], most: int) -> str:
    """The first few, and how many more there are."""
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def suggest(name: str, known: Iterable[str]) -> str:
    """The end of a message about an unknown name: the nearest known ones, else the choices."""
    choices = sorted(known)
    if nearest := get_close_matches(name[:200], choices, n=3):
        return f"did you mean {' or '.join(map(repr, nearest))}?"
    if not choices:
        return "none is defined"
    return f"choose from {listed(choices, 12)}"


def explain(error: ValidationError, first: int = 0) -> str:
    """Pydantic's findings as `key: problem`, with the items of lists counted from `first`."""
    return explain_findings(error.errors(include_url=False), first)


def explain_findings(found: Sequence[ErrorDetails], first: int = 0) -> str:
    findings = []
    for finding in found[:10]:
        parts = [str(part + first if isinstance(part, int) else part) for part in finding["loc"]]
        key = ".".join(f'"{part}"' if "." in part else part for part in parts)
        problem = finding["msg"].removeprefix("Value error, ")
        findings.append(f"{key}: {problem}" if key else problem)
    return printable("; ".join(findings))
