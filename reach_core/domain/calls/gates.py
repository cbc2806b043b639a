"""What a new call must pass before it waits for its limits."""

from datetime import timedelta

from reach_contracts.calls import ALERT, ASK, CALL_OFF, DELEGATE, PATCHED, SLEEP, WAIT
from reach_contracts.config import Tool
from reach_contracts.differences import GRACE_SECONDS
from reach_contracts.errors import Failure
from reach_contracts.expressions import holds
from reach_contracts.payloads import decode
from reach_contracts.schemas import Schema
from reach_core.domain.calls import matches, states
from reach_core.domain.calls.simulation import simulated_result
from reach_core.domain.calls.stubs import answer_from_stubs
from reach_core.domain.items import open_item
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import CallStatus, OpenCall, TaskRow
from reach_core.domain.unit import Unit

_GRACE = timedelta(seconds=GRACE_SECONDS)
_AWAITS: dict[str, CallStatus] = {DELEGATE: "child", WAIT: "event", SLEEP: "sleeping"}


def advance(unit: Unit, call: OpenCall) -> None:
    if not call.undo_due and matches.unmatched(unit, call):
        states.pause(unit, call, "held", unit.now + _GRACE)
    else:
        let_through(unit, call)


def let_through(unit: Unit, call: OpenCall) -> None:
    """No earlier run stands in its way."""
    if call.role == "call" and (task := unit.tasks.get(call.task_id or "")):
        call.key = matches.unused_key(call.key, task.writes_in_hand)
    if not (tool := unit.rules.tool(call.tool)):
        send(unit, call)
    elif call.tool in _AWAITS:
        states.pause(unit, call, _AWAITS[call.tool])  # `tasks.waits` takes it from here
    elif call.tool == CALL_OFF:
        call_off(unit, unit.tasks[call.task_id or ""], decode(call.args)["id"])
        states.succeed(unit, call, "null")
    elif call.undo_due:
        states.withdraw(unit, call)
    elif call.tool == ASK:
        if not answer_from_stubs(unit, call):
            _ask(unit, call)
    elif call.tool == ALERT:
        _alert(unit, call)
    elif call.tool == PATCHED:
        states.succeed(unit, call, "false" if matches.went_further(unit, call) else "true")
    elif _needs_approval(unit, call, tool) or (call.role == "undo" and call.target):
        _ask_approval(unit, call, tool)
    else:
        call.target = None
        send(unit, call)


def send(unit: Unit, call: OpenCall) -> None:
    tool = unit.rules.tool(call.tool)
    if answer_from_stubs(unit, call):
        return
    if tool and call.test and call.effect == "write":
        states.succeed(unit, call, simulated_result(tool), "simulated")
    elif not (tool and states.recall(unit, call, tool.cache, "cache")):
        states.enqueue(unit, call)


def call_off(unit: Unit, parent: TaskRow, child_id: str) -> None:
    if not unit.rules.has_failed(parent.workflow, parent.state):  # else all its children are told
        unit.post(child_id, "parent_failed")


def release_held(unit: Unit, task: TaskRow) -> None:
    for call in [call for call in task.calls if call.status in ("held", "replacing")]:
        if call.status == "replacing":
            free = not matches.being_undone(unit, call)
        else:
            free = matches.still_wanted(unit, call) and not matches.unmatched(unit, call)
        if free and call.id in unit.open_calls:
            let_through(unit, call)


def _ask_approval(unit: Unit, call: OpenCall, tool: Tool) -> None:
    summary = f"{call.agent} wants to call {call.tool}"
    expires = unit.now + timedelta(seconds=tool.approval_expires)
    detail: dict[str, object] = {"description": tool.one_line, "expires_at": expires}
    if call.role == "undo":
        summary = f"{call.tool} is needed to undo a write of {call.agent}"
        detail |= {"undoes": call.parent_id, "expires_at": None}
    if call.target:
        summary += "; it leads elsewhere than it did"
    call.target = unit.rules.target_of(call.tool)
    until = None if call.role == "undo" else expires
    states.hand_to_person(unit, call, "approval", summary, detail, until)


def _needs_approval(unit: Unit, call: OpenCall, tool: Tool) -> bool:
    if isinstance(tool.approval, bool):
        return tool.approval
    task = unit.tasks.get(call.task_id or "")
    variables = condition_variables(call.agent, decode(call.args), call.acts_for, task)
    return holds(tool.approval, variables, on_error=True)


def _alert(unit: Unit, call: OpenCall) -> None:
    """An agent has one open alert for a task at most, so it cannot bury the inbox."""
    args, task = decode(call.args), unit.tasks.get(call.task_id or "")
    if not task:
        states.fail(unit, call, Failure(code="invalid_request", message="only a handler can alert"))
        return
    if not any((item.kind, item.agent) == ("alert", call.agent) for item in task.items):
        item = open_item(unit, "alert", args["summary"], args.get("detail", {}), task=task)
        item.agent = call.agent
    states.succeed(unit, call, "null")


def _ask(unit: Unit, call: OpenCall) -> None:
    args = decode(call.args)
    try:
        Schema(args.get("schema", {}))
    except ValueError as error:
        states.fail(unit, call, Failure(code="invalid_arguments", message=f"schema: {error}"))
        return
    expires = unit.now + timedelta(seconds=args.pop("expires")) if "expires" in args else None
    task = unit.tasks.get(call.task_id or "")
    states.pause(unit, call, "question", expires)
    open_item(unit, "question", args["question"], args, task=task, call=call)
