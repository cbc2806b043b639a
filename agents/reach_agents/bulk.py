"""Acting on many tasks or items at once."""

import asyncio
import sys
from collections.abc import Awaitable, Callable, Iterable
from functools import partial

from reach_agents.requests import Requests
from reach_contracts.errors import Failure, ReachError
from reach_contracts.payloads import Data
from reach_contracts.tasks import Retried

_AT_ONCE = 50


async def refusals_of(
    ids: Iterable[str], act: Callable[[str], Awaitable[object]]
) -> dict[str, Failure]:
    """Act on each. One refusal stops no other, unless the caller lacks the right."""
    waiting, refused = iter(ids), {}

    async def act_in_turn() -> None:
        for id in waiting:
            try:
                await act(id)
            except ReachError as error:
                if error.code in ("denied", "unauthorized"):
                    raise
                refused[id] = error.failure

    await asyncio.gather(*(act_in_turn() for _ in range(_AT_ONCE)))
    return refused


async def retry_all(
    reach: Requests, filters: Data, state: str | None, data: Data | None
) -> Retried:
    parents = await _failed(reach, filters)
    # A child goes on when its parent spawns it again.
    ids = sorted(id for id, parent in parents.items() if parent not in parents)
    refused = await refusals_of(ids, partial(reach.retry, from_state=state, data=data))
    return Retried(retried=[id for id in ids if id not in refused], refused=refused)


async def _failed(reach: Requests, filters: Data) -> dict[str, str | None]:
    """Each with its parent. All are listed first, so one that fails again is not retried twice."""
    workflows = (await reach.config()).workflows
    asked, state = filters.get("workflow"), filters.get("state")
    states = {s for name, each in workflows.items() if asked in (None, name) for s in each.failures}
    if state and state not in states:
        raise ReachError("invalid_request", f"only failed tasks can be retried, not {state!r} ones")
    # Other states that undo, such as an order's `closed`, may be meant for good, and must be named.
    filters = filters | {"state": state or "failed", "limit": sys.maxsize}
    found = await reach.tasks(**filters)
    return {task.id: task.parent_id for task in found}
