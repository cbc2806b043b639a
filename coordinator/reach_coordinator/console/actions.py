"""The buttons on one task's page, and what a click does."""

from collections.abc import Sequence
from datetime import datetime
from typing import NamedTuple

from fastapi import APIRouter
from pydantic import AwareDatetime

from reach_agents import Client, ReachError, Task
from reach_contracts.config import Config
from reach_contracts.config.workflows import Action
from reach_contracts.errors import suggest
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.picking import value_in
from reach_contracts.requests.operating import Inject
from reach_contracts.tasks import CANCELLED, TaskDetail
from reach_coordinator.api.access import Reach
from reach_coordinator.console import documents
from reach_coordinator.console.answers import Field, property_fields, read_answer
from reach_coordinator.console.forms import Form, Outcome
from reach_coordinator.console.pages import PageRoute
from reach_coordinator.console.wording import label

router = APIRouter(prefix="/tasks", route_class=PageRoute)
_HANDLING_SECONDS = 10
_CANCEL = "Cancel this task? Its writes will be undone where their tools allow."
_RETRY = "Retry this task? It does again what was undone, and repeats no write that stands."


class Button(NamedTuple):
    path: str  # under the task's own
    label: str
    allowed: bool  # in the task's present state
    confirm: str | None = None
    tone: str = ""
    fields: Sequence[Field] = ()

    @property
    def name(self) -> str:
        return self.path.replace("/", "-")


def buttons_of(config: Config, task: Task) -> list[Button]:
    if not (workflow := config.workflows.get(task.workflow)):
        return []
    state, buttons = task.state, []
    for name, action in workflow.actions.items():
        fields, allowed = _fields(config, action, task), state in action.states
        path = f"actions/{name}"
        buttons.append(Button(path, label(name), allowed, action.confirm, "primary", fields))
    for name, each in workflow.documents.items():
        buttons.append(Button(f"print/{name}", label(f"print {name}"), state in each.states))
    cancellable = not task.final and state not in workflow.too_late_to_cancel
    return [
        *buttons,
        Button("retry", "Retry task", state in workflow.failures, _RETRY, "primary"),
        Button("cancel", "Cancel task", cancellable, _CANCEL, "bad"),
    ]


def _fields(config: Config, action: Action, task: Task) -> list[Field]:
    fields = property_fields(_schema(config, action))
    for field in fields:
        if expression := action.prefill.get(field.key or ""):
            value = value_in(task.data, expression, state=task.state)
            field.value = value if field.kind != "rows" or isinstance(value, list) else None
    return fields


def _schema(config: Config, action: Action) -> Data:
    return config.events[action.event].data_schema if action.event in config.events else {}


@router.post("/{task_id}/cancel")
async def cancel(reach: Reach, task_id: str) -> Outcome:
    await reach.cancel(task_id)
    return {"said": "Cancelled"}


@router.post("/{task_id}/retry")
async def retry(reach: Reach, task_id: str) -> Outcome:
    return {"said": f"Retried from {(await reach.retry(task_id)).state}"}


@router.post("/{task_id}/print/{name}")
async def print_document(reach: Reach, task_id: str, name: str) -> Outcome:
    return await documents.printed(reach, name, [await reach.task(task_id, limit=1)])


@router.post("/{task_id}/actions/{name}")
async def act(form: Form, reach: Reach, task_id: str, name: str, seen: AwareDatetime) -> Outcome:
    """`seen` is the task's `updated_at` as the page showed it."""
    task, config = await reach.task(task_id, limit=1), await reach.config()
    workflow = config.workflows.get(task.workflow)
    actions = workflow.actions if workflow else {}
    if not workflow or name not in actions:
        raise ReachError("not_found", f"unknown action {name!r}; {suggest(name, actions)}")
    action, event = actions[name], actions[name].event
    data = read_answer(_fields(config, action, task), form) or {}
    if not data and _schema(config, action).get("minProperties"):
        raise ReachError("invalid_request", "Nothing was sent: fill in or change a field first.")
    await _send(reach, task, event, data, seen)
    try:
        await reach.wait(task.id, timeout=_HANDLING_SECONDS, settled=True)
    except TimeoutError:
        return {"said": f"{label(name)} was sent, and has yet to be handled"}
    return _outcome(label(name), event, workflow.refusal, await reach.task(task.id, limit=300))


async def _send(reach: Client, task: Task, event: str, data: Data, seen: datetime) -> None:
    click = fingerprint(task.id, event, data, seen.isoformat())  # a double click counts once
    if not task.test:
        await reach.publish(event, data, id=click, task_id=task.id, seen=seen)
    elif task.updated_at > seen:
        raise ReachError("conflict", "the task has changed since you saw it; look again")
    else:
        await reach.send(Inject(id=click, type=event, data=data, task_id=task.id))


def _outcome(action: str, event: str, refusal: str | None, task: TaskDetail) -> Outcome:
    sent = max((entry.seq for entry in task.events if entry.type == event), default=0)
    effects = [entry for entry in task.events if entry.cause == sent]
    for entry in effects:
        if entry.type == refusal:
            reason = entry.data.get("reason") or "no reason was given"
            raise ReachError("conflict", f"{action} was refused: {reason}")
    if any(step.seq == sent for step in task.steps):
        return {"said": f"{action} was sent, and has yet to be handled"}
    if task.state == CANCELLED and not effects:
        raise ReachError("too_late", "The task was cancelled first.")
    return {"said": f"{action}: the task is {task.state}"}
