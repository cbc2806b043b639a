"""Exceptions for logs: what was raised and where, but not the text, which may quote data."""

import logging
import re
import sys
import traceback

# asyncio prints a task's result and a callback's arguments; pydantic warns with its input.
_QUOTED = re.compile(r"(?s)\n(?:future|handle|task): .*|(?<=in callback) .*|input_value=.*")
_SHORTEST_TEXT = 4  # anything shorter would blank out parts of other words


def frames_of(error: BaseException, seen: set[int] | None = None) -> str:
    """Its traceback, with those of its causes and of a group's members."""
    seen = seen or set()
    seen.add(id(error))
    cause = error.__cause__ or (None if error.__suppress_context__ else error.__context__)
    related = [cause, *(error.exceptions if isinstance(error, BaseExceptionGroup) else ())]
    earlier = [frames_of(each, seen) for each in related if each and id(each) not in seen]
    frames = "".join(traceback.format_tb(error.__traceback__))
    return "\n\n".join([*earlier, f"Traceback (most recent call last):\n{frames}{_kind(error)}"])


def message_of(record: logging.LogRecord) -> str:
    """A library's log message, less what it quotes of an exception."""
    message = record.getMessage()
    logged = record.exc_info[1] if record.exc_info else None
    for error in (logged, sys.exception(), record.msg, *(record.args or ())):
        if isinstance(error, BaseException):
            for text in (repr(error), str(error)):
                if len(text) >= _SHORTEST_TEXT:
                    message = message.replace(text, _kind(error))
    return _QUOTED.sub("", message)


def _kind(error: BaseException) -> str:
    name = type(error).__qualname__
    for attribute in ("sqlstate", "errno"):
        if code := getattr(error, attribute, None):
            return f"{name} ({attribute} {code})"
    return name
