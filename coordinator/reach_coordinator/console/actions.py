"""A workflow's actions on one task: the buttons, and what a click does."""

from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter
from pydantic import AwareDatetime

from reach_agents import Client, ReachError, Task
from reach_contracts.config import Config
from reach_contracts.errors import suggest
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.requests.operating import Inject
from reach_coordinator.api.access import Reach
from reach_coordinator.console.answers import Field, property_fields, read_answer
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.pages import PageRoute

router = APIRouter(prefix="/tasks", route_class=PageRoute)
_HANDLING_SECONDS = 3


class Button(NamedTuple):
    name: str
    event: str
    confirm: str | None
    fields: list[Field]
    allowed: bool  # in the task's present state


def buttons_of(config: Config, task: Task) -> dict[str, Button]:
    workflow, buttons = config.workflows.get(task.workflow), {}
    for name, action in workflow.actions.items() if workflow else ():
        declared = config.events.get(action.event)
        fields = property_fields(declared.data_schema) if declared else []
        allowed = task.state in action.states
        buttons[name] = Button(name, action.event, action.confirm, fields, allowed)
    return buttons


@router.post("/{task_id}/actions/{name}")
async def act(form: Form, reach: Reach, task_id: str, name: str, seen: AwareDatetime) -> Outcome:
    """`seen` is the task's `updated_at` as the page showed it."""
    task = await reach.task(task_id)
    buttons = buttons_of(await reach.config(), task)
    if not (button := buttons.get(name)):
        raise ReachError("not_found", f"unknown action {name!r}; {suggest(name, buttons)}")
    await _send(reach, task, button.event, read_answer(button.fields, form) or {}, seen)
    try:
        rested = await reach.wait(task.id, timeout=_HANDLING_SECONDS)
    except TimeoutError:
        return {"said": f"Sent {button.event}, which has yet to be handled"}
    return {"said": f"Sent {button.event}; the task is {rested.state}"}


async def _send(reach: Client, task: Task, event: str, data: Data, seen: datetime) -> None:
    click = fingerprint(task.id, event, data, seen.isoformat())  # a double click counts once
    if not task.test:
        await reach.publish(event, data, id=click, task_id=task.id, seen=seen)
    elif task.updated_at > seen:
        raise ReachError("conflict", "the task has changed since you saw it; look again")
    else:
        await reach.send(Inject(id=click, type=event, data=data, task_id=task.id))
