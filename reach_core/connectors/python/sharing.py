"""Which tools keep state in common, and so must run in one process.

It follows the names in a function's code through the project's own functions, classes and modules.
Whatever it reaches that can change counts as state, except a table of plain values that is only
read. State inside a library is not seen.
"""

import dis
import functools
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Mapping
from enum import Enum
from importlib.util import resolve_name
from numbers import Number
from pathlib import Path
from types import (
    BuiltinMethodType,
    CodeType,
    FunctionType,
    GenericAlias,
    MethodType,
    ModuleType,
    UnionType,
)
from typing import Any

from reach_core.connectors.python.constants import only_read

_LIBRARY = re.compile(rf"^{re.escape(sysconfig.get_path('stdlib'))}|/(site|dist)-packages/")
_OURS = {"reach_agents", "reach_bus", "reach_contracts", "reach_core", "reach_runtime"}
# Values that never change, or whose copies are as good as one.
_STATELESS_TYPES = (
    str,
    bytes,
    int,
    float,
    complex,
    range,
    type(None),
    Enum,
    ModuleType,
    UnionType,
    GenericAlias,
)
_STATELESS_PACKAGES = {
    *("datetime", "decimal", "fractions", "pathlib", "re", "uuid", "zoneinfo"),
    *("typing", "logging", "structlog", "opentelemetry", "pydantic", "pydantic_core", "os"),
}
_ASSIGNMENTS = {"STORE_GLOBAL", "DELETE_GLOBAL", "STORE_ATTR", "DELETE_ATTR", "STORE_DEREF"}


class Project:
    """The user's own code: the tools' packages, and whatever else is not an installed library."""

    def __init__(self, targets: Iterable[str]) -> None:
        self._packages = {_package(target.partition(":")[0]) for target in targets}

    def owns(self, module_name: str | None) -> bool:
        package = _package(module_name or "")
        file = getattr(sys.modules.get(module_name or ""), "__file__", None)
        is_local = isinstance(file, str) and not _LIBRARY.search(file)
        return package in self._packages or (is_local and package not in _OURS)

    def files(self) -> list[str]:
        modules = [module for name, module in sys.modules.copy().items() if self.owns(name)]
        return [file for module in modules if (file := getattr(module, "__file__", None))]

    def will_own(self, module_name: str) -> bool:
        """Of a module that is not imported yet."""
        package = _package(module_name)
        return package in self._packages or Path(package).is_dir() or Path(f"{package}.py").exists()


class Footprint:
    """The variables and objects that a function can reach, and those of them that can change."""

    def __init__(self, function: object, project: Project) -> None:
        self.reached: set[str] = set()
        self.changing: set[str] = set()
        self._project = project
        seen: dict[int, object] = {}
        waiting = [function]
        while waiting:
            if id(value := waiting.pop()) not in seen:
                seen[id(value)] = value
                waiting += self._beyond(value)

    def _beyond(self, value: Any) -> Iterator[object]:
        kind, owns = type(value), self._project.owns
        if kind is object or issubclass(kind, _STATELESS_TYPES):
            return
        if kind is BuiltinMethodType:
            yield value.__self__
        elif kind is FunctionType:
            yield from self._in_function(value)
        elif issubclass(kind, type):
            for owner in (each for each in value.__mro__ if owns(each.__module__)):
                members = vars(owner).items()
                yield from (each for name, each in members if _is_users(name, each))
                self._changes(owner, False)
        elif kind is MethodType:
            yield from (value.__func__, value.__self__)
        elif issubclass(kind, property):
            yield from (value.fget, value.fset)
        elif kind in (staticmethod, classmethod, type(functools.cache(len))):
            self._changes(value, kind not in (staticmethod, classmethod))
            yield value.__wrapped__
        elif kind is functools.cached_property:
            yield value.func
        elif kind is functools.partial:
            yield from (value.func, *value.args, *value.keywords.values())
        elif issubclass(kind, tuple | frozenset):
            yield from value
        elif _package(kind.__module__) not in _STATELESS_PACKAGES:
            self._changes(value, True)
            if kind in (dict, list, set):
                yield from list(value.values() if kind is dict else value)
            elif owns(kind.__module__):
                yield from (kind, *getattr(value, "__dict__", {}).values())

    def _in_function(self, function: FunctionType) -> Iterator[object]:
        yield vars(function).get("__wrapped__")
        is_own = self._project.owns(function.__globals__.get("__name__"))
        steps = list(_instructions(function.__code__)) if is_own else []
        assigned = {step.argval for step in steps if step.opname in _ASSIGNMENTS}
        for name, cell in zip(
            function.__code__.co_freevars, function.__closure__ or (), strict=True
        ):
            self._changes(cell, name in assigned)
            held = _contents(cell)
            # A library's decorator leads on to the function that it wraps, and no further.
            yield held if is_own or callable(held) else None
        if not is_own:
            return
        if "cls" in function.__code__.co_varnames and assigned:
            self._note(f"{function.__module__}:{function.__qualname__.rpartition('.')[0]}", True)
        yield from (*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values())
        names = {step.argval for step in steps if step.opcode in dis.hasname}
        made = {step.argval for step in steps if step.opname == "STORE_GLOBAL"}
        modules = {id(function.__globals__): function.__globals__}
        modules |= {id(each): each for each in self._imported_by(function, steps)}
        waiting = list(modules.values())
        constants = only_read(function.__code__.co_filename)
        while waiting:
            variables = waiting.pop()
            for name in names & (variables.keys() | made):
                self._note(f"{variables['__name__']}:{name}", name in assigned)
                value = variables.get(name)
                if name in constants and _is_plain_table(value):
                    self._changes(value, False)  # it still joins this tool to one that changes it
                    continue
                yield value
                if type(value) is ModuleType and self._project.owns(value.__name__):
                    if id(vars(value)) not in modules:
                        waiting.append(modules.setdefault(id(vars(value)), vars(value)))
                elif type(value) is FunctionType or issubclass(type(value), type):
                    # As in `Counter.total += 1`.
                    self._changes(value, not assigned.isdisjoint(vars(value)))

    def _imported_by(
        self, function: FunctionType, steps: list[dis.Instruction]
    ) -> Iterator[dict[str, Any]]:
        """Own modules that it imports as it runs. One not yet loaded may hold anything."""
        for index, step in enumerate(steps):
            if step.opname != "IMPORT_NAME":
                continue
            level, members = (each.argval for each in steps[index - 2 : index])
            base = resolve_name("." * level + step.argval, function.__globals__["__package__"])
            known = vars(sys.modules[base]) if base in sys.modules else {}
            inner = [f"{base}.{each}" for each in members or () if each not in known]
            for name in (_package(base), base, *inner):
                if name in sys.modules and self._project.owns(name):
                    yield vars(sys.modules[name])
                elif name not in sys.modules and self._project.will_own(name):
                    self._note(base, True)

    def _changes(self, value: object, can: bool) -> None:
        self._note(str(id(value)), can)

    def _note(self, key: str, can_change: bool) -> None:
        self.reached.add(key)
        if can_change:
            self.changing.add(key)


def groups(footprints: Mapping[str, tuple[Iterable[str], Iterable[str]]]) -> dict[str, str]:
    """For each tool, the first by name of those that it shares state with, however indirectly."""
    changing = {key for _, keys in footprints.values() for key in keys}
    found: list[tuple[set[str], set[str]]] = []
    for name, (reached, _) in footprints.items():
        names, state = {name}, changing.intersection(reached)
        for other in [each for each in found if each[1] & state]:
            found.remove(other)
            names, state = names | other[0], state | other[1]
        found.append((names, state))
    return {name: min(names) for names, _ in found for name in names}


def _instructions(code: CodeType) -> Iterator[dis.Instruction]:
    yield from (each for each in dis.get_instructions(code) if each.opname != "EXTENDED_ARG")
    for constant in filter(inspect.iscode, code.co_consts):
        yield from _instructions(constant)


def _is_plain_table(value: Any) -> bool:
    """Nothing that is read from it can be changed, or leads on to other state."""
    if type(value) is dict:
        return _is_plain(tuple(value.items()))
    return type(value) in (list, set) and _is_plain(tuple(value))


def _is_plain(value: object) -> bool:
    if isinstance(value, tuple | frozenset):
        return all(map(_is_plain, value))
    return isinstance(value, str | bytes | Number | Enum | None)


def _is_users(name: str, member: object) -> bool:
    """Not the bookkeeping that Python, `abc`, `enum` and pydantic keep in a class."""
    is_bookkeeping = name.startswith("_") and name.endswith("_")
    is_bookkeeping |= name in ("_abc_impl", "model_config", "_field_defaults")
    is_slot = inspect.isdatadescriptor(member) and not isinstance(member, property)
    return type(member) is FunctionType or not (is_bookkeeping or is_slot)


def _contents(cell: Any) -> object:
    try:
        return cell.cell_contents
    except ValueError:
        return None


def _package(module_name: str) -> str:
    return module_name.partition(".")[0]
