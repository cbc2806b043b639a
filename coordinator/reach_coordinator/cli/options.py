"""Options that commands share, and how typed values are read."""

from collections.abc import Callable, Coroutine
from datetime import UTC, datetime, timedelta
from functools import wraps
from typing import Annotated, Any, ParamSpec

import typer
import uvloop

from reach_contracts.payloads import Data
from reach_contracts.tasks import Priority
from reach_contracts.units import seconds
from reach_coordinator.intake.typed import json_object as json_object
from reach_coordinator.intake.typed import json_value as json_value
from reach_coordinator.intake.typed import misuse as misuse

Params = ParamSpec("Params")

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON: one object a line.")]
PriorityOption = Annotated[Priority, typer.Option(case_sensitive=False, help="Who goes first.")]
UserOption = Annotated[
    str | None,
    typer.Option("--user", metavar="ID|JSON", help="The person on whose behalf this is done."),
]
Limit = Annotated[int, typer.Option(min=1, metavar="N", help="Print at most this many.")]
Timeout = Annotated[
    str | None,
    typer.Option(metavar="DURATION", help="Stop waiting after this long, such as 30s, and fail."),
]


def blocking(command: Callable[Params, Coroutine[Any, Any, None]]) -> Callable[Params, None]:
    """Let Typer run an async command. Ctrl-C cancels it, so its clean-up runs."""

    @wraps(command)
    def run(*args: Params.args, **kwargs: Params.kwargs) -> None:
        uvloop.run(command(*args, **kwargs))

    return run


def read_user(text: str | None) -> Data | None:
    if text is None:
        return None
    return json_object(text, "--user") if text.lstrip().startswith("{") else {"id": text}


def read_timeout(text: str | None) -> float | None:
    if text is None:
        return None
    try:
        return seconds(f"{text}s" if text[-1:].isdigit() else text)
    except ValueError as error:
        raise misuse(f"--timeout: {error}") from None


def read_since(text: str) -> datetime | int:
    """A position, or a moment."""
    if text.isdecimal():
        return int(text)
    return read_moment(text, "--since", "; or a position from `reach watch --json`")


def read_moment(text: str, option: str, other_forms: str = "") -> datetime:
    """The moment that a duration ago or an ISO 8601 time (local by default) names."""
    try:
        try:
            return datetime.now(UTC) - timedelta(seconds=seconds(text))
        except ValueError:
            return datetime.fromisoformat(text.strip().upper()).astimezone(UTC)
    except (ValueError, OverflowError):
        raise misuse(
            f"{option}: cannot read {text!r}; "
            f"give a duration (10m) or a time (2030-01-31T09:00){other_forms}"
        ) from None
