"""Reading what a form sends, and telling the script what to do next."""

from contextlib import suppress
from math import isfinite
from typing import Annotated, Any
from urllib.parse import parse_qsl

from fastapi import Depends, Request

from reach_agents import ReachError

_MOST_FIELDS = 20_000  # a list of thousands of rows has a field for each cell

# `said` is announced. With `go` the browser leaves for that page; else this one is refreshed.
# `pages` are offered for printing.
Outcome = dict[str, Any]


async def _read_form(request: Request) -> dict[str, str]:
    body = await request.body()
    try:
        return dict(parse_qsl(body.decode(), max_num_fields=_MOST_FIELDS))
    except ValueError as error:
        raise ReachError("invalid_request", f"the form cannot be read: {error}") from None


Form = Annotated[dict[str, str], Depends(_read_form)]


def read_number(text: str, what: str) -> float:
    """As a number box sends it, which JSON would not always take: `03`, `.5`."""
    with suppress(ValueError):
        return int(text)
    with suppress(ValueError):
        if isfinite(number := float(text)):
            return number
    raise ReachError("invalid_request", f"{what} must be a number")
