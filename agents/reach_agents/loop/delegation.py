"""A workflow as one of a model's tools."""

from reach_agents.loop.memory import clip
from reach_contracts.calls import DELEGATE, WORKFLOW_PREFIX
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data


def as_call(tool: str, args: Data) -> tuple[str, Data]:
    """What the core is asked for. Any other tool is left as it is."""
    if not tool.startswith(WORKFLOW_PREFIX):
        return tool, args
    return DELEGATE, {"workflow": tool.removeprefix(WORKFLOW_PREFIX), "data": args}


def outcome_of(child: Data, given: Data) -> Data:
    """The child's state and what it added. One that failed is an error: its writes were undone."""
    added = {
        key: value
        for key, value in child["data"].items()
        if (key not in given or given[key] != value) and not key.endswith("_memory")  # a loop's own
    }
    if child["failed"]:
        ending = f"the {child['workflow']} ended in {child['state']!r}"
        raise ToolError("child_failed", f"{ending}: {clip(added, 400)}")
    return {"state": child["state"], "data": added}
