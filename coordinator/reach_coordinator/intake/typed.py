"""JSON as people type it."""

from typing import Any

from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data, decode


def misuse(message: str) -> ReachError:
    return ReachError("invalid_input", message)


def json_value(text: str, where: str) -> Any:
    try:
        return decode(text.encode(errors="surrogateescape"))
    except ValueError as error:
        # Within one line, "line 1" would only be mistaken for the file's.
        problem = str(error) if "\n" in text else str(error).replace("line 1 column", "column")
        raise misuse(f"{where} is not valid JSON: {problem}") from None


def json_object(text: str | None, where: str) -> Data:
    return {} if text is None else as_object(json_value(text, where), where)


def as_object(value: object, where: str) -> Data:
    if not isinstance(value, dict):
        raise misuse(f'{where} must be a JSON object, like {{"name": "value"}}')
    return value
