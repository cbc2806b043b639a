"""Every name that `reach_agents` exports."""

import dataclasses
import inspect
from typing import get_args

from pydantic import BaseModel

import reach_agents
from tests.docs.references.markdown import first_sentence, one_line

WITH_A_SECTION = ("Agent", "Context", "SyncContext", "Client", "Loop")
# The client's other methods serve the `reach` command and the console, and are only named.
EVERYDAY = {"__init__", "submit", "publish", "inject", "wait", "task", "tasks", "cancel", "retry"}
EVERYDAY |= {"prioritize", "watch", "stream", "call", "inbox", "decide", "usage", "forget"}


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
    """`{name: (how it is used, its docstring)}`."""
    own = [base for base in reversed(kind.__mro__) if base.__module__.startswith("reach_")]
    found = {}
    for name, member in {k: v for base in own for k, v in vars(base).items()}.items():
        if name == "__init__" and not (fields(kind) or "Context" in kind.__name__):
            found[name] = call(kind.__name__, member), ""
        elif name[0] != "_" and isinstance(member, property):
            found[name] = f"`{name}`", member.__doc__
        elif name[0] != "_" and inspect.isfunction(member) and not name.startswith("model_"):
            found[name] = call(name, member), member.__doc__
    return found


def docstring(kind):
    about = vars(kind).get("__doc__") or ""
    # A dataclass with no docstring gets its signature as one.
    return "" if about.startswith(f"{kind.__name__}(") else about


def item(name, about):
    return f"- {name}: {about}".removesuffix(": ")


def summary(name, thing):
    if inspect.isfunction(thing):
        return item(call(name, thing), first_sentence(thing.__doc__))
    if not inspect.isclass(thing):
        return item(f"`{name}`", f"One of {', '.join(f'`{v!r}`' for v in get_args(thing))}.")
    about = (one_line if issubclass(thing, Exception) else first_sentence)(docstring(thing))
    names = [f"`{each}`" for each in fields(thing)]
    if thing is not reach_agents.Task and issubclass(thing, reach_agents.Task):
        names[: len(fields(reach_agents.Task))] = ["the fields of `Task`"]
    used = {key: how for key, (how, _) in members(thing).items()}
    title = used.pop("__init__", f"`{name}`")
    return item(title, f"{about} Has {', '.join([*names, *used.values()])}.".strip())


def lines():
    for name in WITH_A_SECTION:
        thing = getattr(reach_agents, name)
        yield from (f"## {name}", "")
        if about := one_line(docstring(thing)):
            yield from (about, "")
        if thing is reach_agents.SyncContext:
            assert members(thing).keys() == members(reach_agents.Context).keys()
            yield from ("It has the members of `Context`, used without `await`.", "")
            continue
        # Handlers are what most readers write, so their methods are explained in full.
        shorten = one_line if thing is reach_agents.Context else first_sentence
        found = members(thing)
        only_named = sorted(found.keys() - EVERYDAY) if thing is reach_agents.Client else []
        for key, (used, about) in found.items():
            if key not in only_named:
                yield item(used, shorten(about))
        yield ""
        if only_named:
            yield from (f"It also has {', '.join(f'`{key}`' for key in only_named)}.", "")

    yield from ("## Other names", "")
    for name in reach_agents.__all__:
        if name not in WITH_A_SECTION:
            yield summary(name, getattr(reach_agents, name))
