"""What an MCP server offers, as tools of the config."""

import re
from collections.abc import Iterator

import mcp_types
from pydantic import ValidationError

from reach_contracts.config.policy import derived_output, overruled
from reach_contracts.config.programs import McpTool
from reach_contracts.errors import explain, suggest
from reach_contracts.names import matches_tool
from reach_contracts.payloads import Data
from reach_core.connectors.declarations import written


def described(
    name: str, entry: McpTool, offered: dict[str, mcp_types.Tool]
) -> Iterator[tuple[str, McpTool]]:
    for pattern in (*entry.only, *entry.overrides, entry.tool or "*"):
        if not any(matches_tool(pattern, remote) for remote in offered):
            raise ValueError(f"the server has no tool {pattern!r}; {suggest(pattern, offered)}")
    shared = {k: v for k, v in written(entry).items() if k not in ("only", "overrides")}
    for remote in [entry.tool] if entry.tool else offered:
        if not any(matches_tool(pattern, remote) for pattern in entry.only):
            continue
        if (execution := offered[remote].execution) and execution.task_support == "required":
            # Every plain call of it would fail, and a write's failure goes to a person.
            if entry.tool or remote in entry.only:
                raise ValueError(f"{remote!r} runs only as an MCP task, which a core cannot start")
            continue
        keys = overruled(_declarations(offered[remote]), shared) | {"tool": remote}
        # An exact name overrules a pattern.
        for pattern in sorted(entry.overrides, key=remote.__eq__):
            if matches_tool(pattern, remote):
                keys = overruled(keys, written(entry.overrides[pattern]))
        local = name if entry.tool else name + "." + re.sub(r"[^\w./:-]", "_", remote)
        try:
            yield local, McpTool.model_validate(keys)
        except ValidationError as error:
            raise ValueError(f"{remote}: {explain(error)}") from None


def _declarations(tool: mcp_types.Tool) -> Data:
    declared = {"description": tool.description or "", "input_schema": tool.input_schema}
    return declared | derived_output(tool.output_schema)
