"""CEL, the one language for every condition and computed value in `reach.toml`."""

import re
import sys
from collections.abc import Mapping
from functools import cache, lru_cache
from types import ModuleType
from typing import Annotated, Any

from pydantic import AfterValidator

from reach_contracts.errors import ReachError


@lru_cache(10_000)
def _compile(expression: str) -> Any:
    return _cel().compile(expression)


@cache
def _cel() -> Any:
    """Without its own command line, which the package would import: a tenth of a second."""
    stand_in = ModuleType("cel.cli")
    sys.modules.setdefault("cel.cli", stand_in)
    try:
        import cel
    finally:
        if sys.modules.get("cel.cli") is stand_in:
            del sys.modules["cel.cli"]
    return cel


def _compiles(expression: str) -> str:
    _compile(expression)
    return expression


Expression = Annotated[str, AfterValidator(_compiles)]


_BUILT_IN = "bool bytes double int list map null_type optional optional_type string type uint"
_BINDING = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
_FIELD = re.compile(r"""\s*(?:\.\s*(\w++)(?!\s*\()|\[\s*(?:'([^'\\]*)'|"([^"\\]*)")\s*\])""")
# Comments, strings and the fields of other values are matched so as to be passed over.
_TOKEN = re.compile(
    r"""//[^\n]*|[bB]?[rR]('{3}|"{3}|'|").*?\1|[bB]?('{3}|"{3}|'|")(?:\\.|.)*?\2|\.\s*\w+"""
    r"|(?P<name>\w+)",
    re.DOTALL,
)


def variables_in(expression: str) -> set[str]:
    """The names that an expression needs from outside: not types, nor those its macros bind."""
    bound = _BINDING.findall(expression)
    return set(_compile(expression).variables()) - {*bound, *_BUILT_IN.split()}


def paths_in(expression: str) -> set[tuple[str, ...]]:
    """Each use of a variable, with the fields that it names: `a.b['c'][0]` gives (a, b, c)."""
    variables, paths = variables_in(expression), set()
    for token in _TOKEN.finditer(expression):
        if token["name"] in variables:
            path, end = [token["name"]], token.end()
            while field := _FIELD.match(expression, end):
                path.append("".join(field.groups("")))
                end = field.end()
            paths.add(tuple(path))
    return paths


def evaluate(expression: str, variables: Mapping[str, object]) -> Any:
    if (whole := _integer_at(expression, variables)) is not None:
        return whole
    # CEL first converts all that it is given, which for large arguments is most of its time.
    mentioned = {name: value for name, value in variables.items() if name in expression}
    try:
        return _compile(expression).execute(mentioned)
    except Exception as error:
        problem = f"no field {error}" if isinstance(error, KeyError) else str(error).split(". ")[0]
        raise ReachError("bad_expression", f"`{expression}` failed: {problem}") from None


def _integer_at(path: str, value: Any) -> int | None:
    """CEL would round one that needs over 64 bits, and an undo then name another amount or id."""
    for field in path.strip().split("."):
        if type(value) is not dict or not field.isidentifier():
            return None
        value = value.get(field)
    return value if type(value) is int else None


def evaluate_all(expressions: Mapping[str, str], variables: Mapping[str, object]) -> dict[str, Any]:
    return {name: evaluate(each, variables) for name, each in expressions.items()}


def holds(condition: str, variables: Mapping[str, object], *, on_error: bool) -> bool:
    """`on_error` is the safe answer, given if the condition fails or is not true or false."""
    try:
        answer = evaluate(condition, variables)
    except ReachError:
        return on_error
    return answer if isinstance(answer, bool) else on_error
