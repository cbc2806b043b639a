"""CEL, the one language for every condition and computed value in `reach.toml`."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any

from pydantic import AfterValidator

from reach_contracts.errors import ReachError


@lru_cache(10_000)
def _compile(expression: str) -> Any:
    import cel

    return cel.compile(expression)


def _compiles(expression: str) -> str:
    _compile(expression)
    return expression


Expression = Annotated[str, AfterValidator(_compiles)]


def evaluate(expression: str, variables: Mapping[str, object]) -> Any:
    try:
        return _compile(expression).execute(dict(variables))
    except Exception as error:
        problem = f"no field {error}" if isinstance(error, KeyError) else str(error).split(". ")[0]
        raise ReachError("bad_expression", f"`{expression}` failed: {problem}") from None


def evaluate_all(expressions: Mapping[str, str], variables: Mapping[str, object]) -> dict[str, Any]:
    return {name: evaluate(each, variables) for name, each in expressions.items()}


def holds(condition: str, variables: Mapping[str, object], *, on_error: bool) -> bool:
    """`on_error` is the safe answer, given if the condition fails or is not true or false."""
    try:
        answer = evaluate(condition, variables)
    except ReachError:
        return on_error
    return answer if isinstance(answer, bool) else on_error
