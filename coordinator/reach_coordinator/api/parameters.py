"""A misspelt filter is an error. Ignored, it would pass everything off as the answer."""

from collections.abc import Iterator
from typing import get_origin

from fastapi import Request
from fastapi.dependencies.models import Dependant
from pydantic import BaseModel

from reach_contracts.errors import ReachError, suggest


async def refuse_unknown(request: Request) -> None:
    if not (given := request.query_params):
        return
    known = dict(_declared(request.scope["route"].dependant))
    for name in given:
        if name not in known:
            hint = suggest(name, known) if known else "this route takes none"
            raise ReachError("invalid_request", f"unknown parameter {name!r}; {hint}")
        if len(given.getlist(name)) > 1 and get_origin(known[name]) is not list:
            raise ReachError("invalid_request", f"give the parameter {name!r} only once")


def _declared(dependant: Dependant) -> Iterator[tuple[str, object]]:
    """Each query parameter of a route, with its type."""
    for parameter in dependant.query_params:
        kind = parameter.field_info.annotation
        if isinstance(kind, type) and issubclass(kind, BaseModel):
            yield from ((name, each.annotation) for name, each in kind.model_fields.items())
        else:
            yield parameter.alias, kind
    for dependency in dependant.dependencies:
        yield from _declared(dependency)
