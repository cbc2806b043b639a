"""A model's view of a tool's result: valid JSON, within a budget of tokens."""

from collections.abc import Sequence
from typing import Any, get_args

from reach_agents.views.focus import Focus
from reach_agents.views.shapes import Viewer
from reach_contracts.calls import READ_RESULT
from reach_contracts.config.views import DEFAULT_BUDGET, MIN_BUDGET, ViewMode
from reach_contracts.errors import suggest
from reach_contracts.sizes import as_json, fits, size

__all__ = ["view"]

_HOW = f"… marks cuts. Read them with {READ_RESULT}(ref, path, offset, fields)"


def view(
    data: Any,
    *,
    ref: str,
    query: str = "",
    mode: str = "auto",
    budget: int = DEFAULT_BUDGET,
    fields: Sequence[str] | None = None,
) -> str:
    """`data` itself if it fits and no `fields` are named, else `{ref, view, more}`.

    `ref` is the id of the call that returned `data`; `query` is what the model is trying to do.
    """
    if mode not in get_args(ViewMode):
        raise ValueError(f"unknown view mode {mode!r}; {suggest(mode, get_args(ViewMode))}")
    if budget < MIN_BUDGET:
        raise ValueError(f"a view needs a budget of at least {MIN_BUDGET} tokens, not {budget}")
    if not fields and fits(data, budget):
        return as_json(data)
    viewer = Viewer(Focus.on(query, fields or ()), mode)
    bare = {"ref": ref, "view": "…", "more": _HOW}
    room = budget - size(bare, budget)
    # The notes on cuts are written last, and can overrun the room that was kept for them.
    while room > 0:
        shown = bare | {"view": viewer.show(data, room, "")}
        excess = size(shown, 2 * budget) - budget
        if excess <= 0:
            return as_json(shown)
        room -= max(min(excess, room // 2), room // 10, 1)
    if not fits(bare, budget):
        raise ValueError(
            f"the reference {ref!r} leaves no room in {budget} tokens; raise the budget"
        )
    return as_json(bare)
