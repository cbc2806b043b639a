"""Takes out of a result what its user may not see, before it is stored or returned."""

from collections.abc import Collection, Mapping
from typing import Any

from reach_contracts.config import Tool
from reach_contracts.errors import ToolError
from reach_contracts.expressions import holds
from reach_contracts.paths import at_path
from reach_core.secrets import scrub


def screen(tool: Tool, result: Any, variables: Mapping[str, object]) -> Any:
    """A condition that fails hides the row or the field. Changes `result` in place."""

    def visible(row: object) -> bool:
        condition = tool.row_filter
        return not condition or holds(condition, {**variables, "row": row}, on_error=False)

    def mask(row: object) -> None:
        if tool.mask and isinstance(row, str):
            raise ToolError("invalid_result", "the result is text, in which no field can be masked")
        scope = {**variables, "row": row}
        _remove(
            row, [field for field, when in tool.mask.items() if holds(when, scope, on_error=True)]
        )

    rows = at_path(result, tool.rows)
    if isinstance(rows, list):
        rows[:] = filter(visible, rows)
    elif not visible(rows):
        raise ToolError("denied", "this user may not see the result")
    for row in rows if isinstance(rows, list) else [rows]:
        mask(row)
    return result


def _remove(value: object, fields: Collection[str]) -> None:
    """At any depth, so that a copy in a nested object does not slip through."""
    if isinstance(value, dict):
        for field in fields:
            value.pop(field, None)
        value = list(value.values())
    for each in value if fields and isinstance(value, list) else ():
        _remove(each, fields)


def without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {scrub(key): without_secrets(each) for key, each in value.items()}
    if isinstance(value, list):
        return [without_secrets(each) for each in value]
    return scrub(value) if isinstance(value, str) else value
