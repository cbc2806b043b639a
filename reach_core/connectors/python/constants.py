"""Which of a module's dicts, lists and sets its code only looks things up in."""

import ast
import functools
from pathlib import Path

_READING_METHODS = {"get", "keys", "values", "items", "index", "count", "copy"}
_READING_FUNCTIONS = {"len", "sorted", "sum", "min", "max", "list", "tuple", "set", "dict"}


def only_read(file: str) -> frozenset[str]:
    """The names that this file neither changes, once it is imported, nor hands to other code."""
    try:
        return _only_read(Path(file).read_bytes())
    except (OSError, SyntaxError, ValueError):
        return frozenset()


@functools.lru_cache(64)
def _only_read(source: bytes) -> frozenset[str]:
    module = ast.parse(source)
    read: set[str] = set()
    other: set[str] = set()
    for parent in ast.walk(module):
        for node in ast.iter_child_nodes(parent):
            match node:
                case ast.Name(ctx=ast.Store()) if parent in module.body:
                    pass
                case ast.Name(id=name):
                    (read if _reads(parent, node) else other).add(name)
                case ast.Attribute(attr=name) | ast.alias(name=name, asname=str()):
                    other.add(name)  # it may be the same thing, by another road
    return frozenset(read - other)


def _reads(parent: ast.AST, name: ast.Name) -> bool:
    match parent:
        case ast.Subscript(ctx=ast.Load()) | ast.Compare() | ast.FormattedValue():
            return True
        case ast.For(iter=source) | ast.comprehension(iter=source):
            return source is name
        case ast.Attribute(attr=method):
            return method in _READING_METHODS
        case ast.Call(func=ast.Name(id=function)):
            return function in _READING_FUNCTIONS
    return False
