"""Filling in what a tool's entry leaves unsaid."""

from collections.abc import Iterable
from typing import TypeVar

from reach_contracts.config.policy import ToolPolicy, overruled
from reach_contracts.payloads import Data

PolicyT = TypeVar("PolicyT", bound=ToolPolicy)


def written(tool: ToolPolicy) -> Data:
    return tool.model_dump(exclude_unset=True, by_alias=True)


def filled_in(tool: PolicyT, declarations: Data) -> PolicyT:
    """Keys written in `reach.toml` win."""
    return tool.model_validate(overruled(declarations, written(tool)))


def arguments_schema(properties: Data, optional: Iterable[str] = ()) -> Data:
    return {
        "type": "object",
        "properties": properties,
        "required": [name for name in properties if name not in optional],
        "additionalProperties": False,
    }
