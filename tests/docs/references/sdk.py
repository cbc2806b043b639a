"""Every name that `reach_agents` exports."""

import dataclasses
import inspect
from typing import get_args

from pydantic import BaseModel

import reach_agents
from tests.docs.references.markdown import one_line, table


def call(name, function):
    """How it is called, without annotations: an editor shows those."""
    signature = inspect.signature(function)
    parameters = [
        each.replace(annotation=each.empty)
        for each in signature.parameters.values()
        if each.name not in ("self", "cls")
    ]
    written = str(inspect.Signature(parameters)).replace("<class '", "").replace("'>", "")
    returned = getattr(signature.return_annotation, "__name__", "")
    is_awaited = inspect.iscoroutinefunction(function) or returned == "Future"
    start = "await " * is_awaited
    if inspect.isasyncgenfunction(function):
        start = "async for … in "
    elif inspect.isasyncgenfunction(inspect.unwrap(function)):
        start = "async with "
    return f"`{start}{name}{written}`"


def fields(kind):
    if issubclass(kind, BaseModel):
        return list(kind.model_fields)
    if dataclasses.is_dataclass(kind):
        return [field.name for field in dataclasses.fields(kind) if field.name[0] != "_"]
    return getattr(kind, "_fields", ())


def members(kind):
    own = [base for base in reversed(kind.__mro__) if base.__module__.startswith("reach_")]
    for name, member in {k: v for base in own for k, v in vars(base).items()}.items():
        if name == "__init__" and not (fields(kind) or "Context" in kind.__name__):
            yield call(kind.__name__, member), ""
        elif name[0] != "_" and isinstance(member, property):
            yield f"`{name}`", one_line(member.__doc__)
        elif name[0] != "_" and inspect.isfunction(member) and not name.startswith("model_"):
            yield call(name, member), one_line(member.__doc__)


def lines():
    for name in reach_agents.__all__:
        thing = getattr(reach_agents, name)
        yield from (f"## {name}", "")
        if inspect.isfunction(thing):
            yield from (f"{call(name, thing)}: {one_line(thing.__doc__)}", "")
        elif not inspect.isclass(thing):
            yield from (f"One of {', '.join(f'`{each!r}`' for each in get_args(thing))}.", "")
        else:
            # A dataclass with no docstring gets its signature as one.
            if (about := vars(thing).get("__doc__")) and not about.startswith(f"{name}("):
                yield from (one_line(about), "")
            if names := fields(thing):
                yield from (f"Fields: {', '.join(f'`{each}`' for each in names)}.", "")
            if rows := list(members(thing)):
                yield from table(["member", "notes"], rows)
