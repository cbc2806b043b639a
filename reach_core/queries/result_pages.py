"""The pages that `reach.result` cuts from a stored result."""

from itertools import islice
from typing import Any

from reach_contracts.config.views import DEFAULT_BUDGET
from reach_contracts.errors import ToolError, suggest
from reach_contracts.paths import at_path
from reach_contracts.payloads import Data
from reach_contracts.sizes import most_that_fit


def page_of(result: Any, wanted: Data) -> Data:
    """Some of a list's rows, an object's fields or keys, or a text's characters.

    With no `limit`, as many as fit in `budget` tokens, and at least one.
    """
    value = at_path(result, wanted.get("path", ""))
    if not isinstance(value, list | dict | str):
        return {"value": value}
    if wanted.get("keys") and isinstance(value, dict):
        value = list(value)
    elif wanted.get("fields"):
        value = _projected(value, wanted["fields"])
    start = min(int(wanted.get("offset", 0)), len(value))
    rest = list(islice(value.items(), start, None)) if isinstance(value, dict) else value[start:]

    def page(count: int) -> Data:
        end = start + count
        return {
            "value": dict(rest[:count]) if isinstance(value, dict) else rest[:count],
            "total": len(value),
            "next_offset": end if end < len(value) else None,
        }

    budget = int(wanted.get("budget", DEFAULT_BUDGET))
    return page(int(wanted.get("limit") or most_that_fit(page, len(rest), budget) or 1))


def _projected(value: Any, fields: list[str]) -> Any:
    """The fields of a list's rows, of an object, or else of the rows that it holds by key."""

    def project(row: Any) -> Any:
        return {f: row[f] for f in fields if f in row} if isinstance(row, dict) else row

    if isinstance(value, dict) and (own := project(value)):
        return own
    rows = [
        r for r in (value.values() if isinstance(value, dict) else value) if isinstance(r, dict)
    ]
    if rows and not any(map(project, rows)):
        known = [*islice(rows[0], 100)]
        raise ToolError("not_found", f"no row has {fields[0]!r}; {suggest(fields[0], known)}")
    if isinstance(value, dict):
        return {key: project(row) for key, row in value.items() if isinstance(row, dict)}
    return [*map(project, value)] if rows else value
