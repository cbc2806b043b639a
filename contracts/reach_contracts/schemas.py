"""JSON Schema checks whose refusals say what to change, and what a `$ref` points to."""

from itertools import islice
from typing import Any

from reach_contracts.payloads import Data


class Schema:
    def __init__(self, schema: Data, *, formats: bool = True) -> None:
        import jsonschema_rs

        try:
            # Offline, or a `$ref` could make the core read files and fetch URLs.
            self._validator = jsonschema_rs.validator_for(
                schema, validate_formats=formats, offline=True
            )
        except (jsonschema_rs.ValidationError, jsonschema_rs.ReferencingError) as error:
            raise ValueError(f"not a valid JSON Schema: {error.message}") from None

    def problems(self, value: object) -> str | None:
        """What is wrong with `value`, field by field, or None."""
        if self._validator.is_valid(value):
            return None
        findings = []
        for error in islice(self._validator.iter_errors(value), 5):
            field = ".".join(map(str, error.instance_path))
            problem = error.message
            if len(problem) > 300:
                problem = f"{problem[:80]}...{problem[-200:]}"
            findings.append(f"{field}: {problem}" if field else problem)
        return "; ".join(findings)


def referent(root: Data, ref: str) -> Any:
    """The very object within `root` that `ref` points to, or None. Nothing is fetched."""
    from referencing import Registry, Resource
    from referencing.exceptions import Unresolvable

    try:
        return Registry().resolver_with_root(Resource.opaque(root)).lookup(ref).contents
    except (Unresolvable, TypeError, ValueError):  # the last two: a step into a number or a list
        return None
