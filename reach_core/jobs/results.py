"""A tool's result, checked and without what its user may not see, before it is stored."""

from collections.abc import Collection, Mapping
from typing import Any

from reach_contracts.config import Tool
from reach_contracts.errors import ReachError, ToolError
from reach_contracts.expressions import holds
from reach_contracts.paths import at_path
from reach_contracts.payloads import MAX_RESULT_BYTES, decode, encode
from reach_core.domain.calls import states
from reach_core.domain.items import open_item
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import OpenCall
from reach_core.domain.rules import Rules
from reach_core.domain.unit import Unit
from reach_runtime.redaction import scrub, scrub_values


def checked_result(
    rules: Rules, call: OpenCall, tool: Tool, value: object
) -> tuple[str, str | None]:
    """The result, and how it strays from a schema that is not strict."""
    if isinstance(value, ReachError):  # the call has run, but its result could not be sent here
        raise value
    what = f"the result of {call.tool!r}"
    text = encode(value, what, MAX_RESULT_BYTES)
    leaks = scrub(text) != text
    if not (leaks or tool.screened or tool.output_schema):
        return text, None
    plain = decode(text)
    drift, schema = None, tool.output_schema
    if schema and (problems := rules.problems(schema, plain, formats=False)):
        # The findings quote the result, of which this user may not see everything.
        findings = "" if tool.screened or leaks else f": {problems}"
        drift = f"{what} breaks its output_schema{findings}"
        if tool.strict_output:
            raise ReachError("invalid_result", drift)
    if tool.screened:
        plain = _screen(
            tool, plain, condition_variables(call.agent, decode(call.args), call.acts_for)
        )
    if leaks:
        plain = scrub_values(plain)
    return encode(plain, what, MAX_RESULT_BYTES) if leaks or tool.screened else text, drift


def succeed_with_drift(unit: Unit, call: OpenCall, result: str, drift: str) -> None:
    if task := unit.tasks.get(call.task_id or ""):
        summary = f"{call.tool!r} strays from its output_schema; its results are still delivered"
        open_item(unit, "alert", summary, {"tool": call.tool, "drift": drift}, task=task)
    states.succeed(unit, call, result)


def _screen(tool: Tool, result: Any, variables: Mapping[str, object]) -> Any:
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
