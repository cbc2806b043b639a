"""Asking a live order to change, and learning what came of it."""

import uuid
from datetime import datetime
from typing import Any

from reach_agents import Client, ReachError, Task
from reach_fulfillment.tickets import progress_of

_PATIENCE_SECONDS = 60


async def find_order(reach: Client, name: str) -> Task:
    """By its id, its key, or an alias such as a slip. A real order comes before a test."""
    name = name.strip()
    for key in dict.fromkeys([name, name.upper(), f"#{name}"]):  # a shell takes # for a comment
        found = await reach.tasks(workflow="order", key=key)
        found = [task for task in found if not task.test] or found
        if len(found) > 1:
            ids = ", ".join(task.id for task in found)
            raise ReachError("ambiguous", f"{name!r} names several orders; give an id: {ids}")
        if found:
            return found[0]
    try:
        if (task := await reach.task(name)).workflow == "order":
            return task
    except ReachError as error:
        if error.retryable:
            raise
    raise ReachError("not_found", f"no order goes by {name!r}; see `reach shop export plans`")


async def rest_of(reach: Client, task: Task) -> Task:
    """The order that carries on what a shipped one still owes, if any, or else the order itself."""
    while task.state == "shipped" and task.data.get("later"):
        if not (rests := await reach.tasks(workflow="order", parent_id=task.id)):
            break
        task = rests[0]
    return task


def number_of(task: Task) -> str:
    number = task.parent_id and task.data.get("number")
    kind = "replacement" if task.data.get("replaces") else "rest"
    return f"{number} ({kind})" if number else task.key or task.id


async def act(
    reach: Client, task: Task, event: str, data: dict[str, Any], *, seen: datetime | None = None
) -> Task:
    """The order once it is at rest again. Raises if the core or the agent refused the event."""
    sent = uuid.uuid4().hex
    if task.test:
        await reach.inject(event, data, task_id=task.id)
    else:
        await reach.publish(event, data, id=sent, task_id=task.id, seen=seen)
    await at_rest(reach, task)
    now = await reach.task(task.id)
    if any(step.type == event and step.agent == "fulfillment" for step in now.steps):
        raise _not_yet(task)
    for entry in now.events:
        if entry.type == "order.refused" and entry.data.get("event") == sent:
            raise ReachError("too_late", f"order {task.key or task.id}: {entry.data['reason']}")
    if now.state == "cancelled":
        raise ReachError("too_late", f"order {task.key or task.id} was cancelled first")
    return now


async def at_rest(reach: Client, task: Task) -> Task:
    try:
        return await reach.wait(task.id, timeout=_PATIENCE_SECONDS, settled=True)
    except TimeoutError:
        raise _not_yet(task) from None


async def dispatch(reach: Client, task: Task, slips: list[str] | None = None) -> Task:
    """The slips go with it, so that a plan which has changed meanwhile does not count as sent."""
    progress = progress_of(task)
    slips = slips or [parcel.slip or "" for parcel in (progress.unsent if progress else ())]
    seen = None if slips else task.updated_at
    return await act(reach, task, "order.dispatched", {"slips": slips}, seen=seen)


def _not_yet(task: Task) -> ReachError:
    return ReachError(
        "timeout",
        f"order {task.key or task.id}: it is stored, but the agents have not finished with it; "
        "see `reach status` and `reach inbox list`",
    )
