"""A workflow as one of a model's tools."""

from reach_agents.context import Context
from reach_agents.loop.memory import clip
from reach_contracts.calls import DELEGATE, CallResult
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data


async def delegate(ctx: Context, workflow: str, data: Data) -> CallResult:
    """The child's state and what it added. One that failed is an error: its writes were undone."""
    result = await ctx.call(DELEGATE, {"workflow": workflow, "data": data})
    state = result.data["state"]
    added = {
        key: value
        for key, value in result.data["data"].items()
        if (key not in data or data[key] != value) and not key.endswith("_memory")  # a loop's own
    }
    if result.data["failed"]:
        raise ToolError("child_failed", f"the {workflow} ended in {state!r}: {clip(added, 400)}")
    return result.model_copy(update={"data": {"state": state, "data": added}})
