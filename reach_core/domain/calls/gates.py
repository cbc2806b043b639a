"""What a new call must pass before it waits for its limits."""

from datetime import timedelta

from reach_contracts.calls import ALERT, ASK
from reach_contracts.config import Tool
from reach_contracts.errors import Failure
from reach_contracts.expressions import holds
from reach_contracts.payloads import decode
from reach_contracts.schemas import Schema
from reach_core.domain.calls import states
from reach_core.domain.calls.simulation import simulated_result
from reach_core.domain.calls.stubs import answer_from_stubs
from reach_core.domain.items import open_item
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import FinishedCall, OpenCall, TaskRow
from reach_core.domain.unit import Unit

# A rerun's calls may arrive in any order, so those that match the earlier writes get a moment.
_GRACE = timedelta(seconds=0.5)


def advance(unit: Unit, call: OpenCall) -> None:
    if not (tool := unit.rules.tools.get(call.tool)):
        send(unit, call)
    elif call.undo_due:
        states.withdraw(unit, call)
    elif _unmatched_writes(unit, call):
        states.pause(unit, call, "held", unit.now + _GRACE)
    elif call.tool == ASK:
        if not answer_from_stubs(unit, call):
            _ask(unit, call)
    elif call.tool == ALERT:
        _alert(unit, call)
    elif _needs_approval(unit, call, tool):
        expires = unit.now + timedelta(seconds=tool.approval_expires)
        summary = f"{call.agent} wants to call {call.tool}"
        detail = {"description": tool.one_line, "expires_at": expires}
        states.hand_to_person(unit, call, "approval", summary, detail, expires)
    else:
        send(unit, call)


def send(unit: Unit, call: OpenCall) -> None:
    tool = unit.rules.tools.get(call.tool)
    if answer_from_stubs(unit, call):
        return
    if tool and call.test and call.effect == "write":
        states.succeed(unit, call, simulated_result(tool), "simulated")
    elif not (tool and states.recall(unit, call, tool.cache, "cache")):
        states.enqueue(unit, call)


def release_held(unit: Unit, task: TaskRow) -> None:
    for call in list(task.calls):
        if (
            call.status == "held"
            and _still_wanted(unit, call)
            and not _unmatched_writes(unit, call)
        ):
            advance(unit, call)


def review_held(unit: Unit, call: OpenCall) -> None:
    """The rerun has had its moment, and has not matched what an earlier run wrote."""
    if not _still_wanted(unit, call):
        states.withdraw(unit, call)
        return
    for write in _unmatched_writes(unit, call):
        if isinstance(write, OpenCall):
            states.withdraw(unit, write)
        elif write.undo and not write.undo_state:
            write.undo_state = "due"
    unmatched = _unmatched_writes(unit, call)
    lasting = [w for w in unmatched if isinstance(w, FinishedCall) and not w.undo_state]
    if not unmatched:
        advance(unit, call)
    elif not lasting:
        states.pause(unit, call, "held", unit.now + 2 * _GRACE)
    else:
        earlier = [{"call": w.id, "tool": w.tool, "args": _brief(w.args)} for w in lasting[:20]]
        summary = (
            f"{call.agent} already called {lasting[0].tool}, but now wants {call.tool} instead"
        )
        states.hand_to_person(unit, call, "conflict", summary, {"earlier": earlier}, status="held")


def waive_unmatched(unit: Unit, call: OpenCall) -> None:
    """A person has seen the earlier writes, so they hold nothing back any more."""
    for write in _unmatched_writes(unit, call):
        if isinstance(write, FinishedCall) and not write.undo_state:
            write.lease = None


def _brief(args: str) -> object:
    return decode(args) if len(args) < 2000 else "(large)"


def _still_wanted(unit: Unit, call: OpenCall) -> bool:
    """Whether the step's latest run has asked for it, and not only one that has since failed."""
    steps = unit.tasks[call.task_id or ""].steps
    return bool(call.announce) or any(
        step.made(call) and step.lease == call.lease and step.status in ("running", "parked")
        for step in steps
    )


def _unmatched_writes(unit: Unit, call: OpenCall) -> list[OpenCall | FinishedCall]:
    """What earlier runs of the step wrote and this one has not asked for, and undos in progress."""
    task = unit.tasks.get(call.task_id or "")
    # The journal is loaded for a rerun's write, and while anything is being undone.
    if call.effect == "read" or not call.lease or not task or not task.journal:
        return []
    unmatched: list[OpenCall | FinishedCall] = []
    writes: list[OpenCall | FinishedCall] = [*task.writes, *task.calls]
    for write in writes:
        same_step = (write.agent, write.step, write.effect) == (call.agent, call.step, "write")
        if isinstance(write, FinishedCall) and write.undo_state:
            same_key = write.id.startswith(call.id)
            if write.undo_state != "done" and (same_step or same_key):
                unmatched.append(write)
        elif same_step and (write.lease or call.lease) < call.lease:
            unmatched.append(write)
    return unmatched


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
