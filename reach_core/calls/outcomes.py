"""What can happen to an open call."""

import random
from datetime import timedelta

from reach_contracts.errors import Failure, ToolError
from reach_contracts.payloads import decode
from reach_core.calls.reporting import outcome_of
from reach_core.inbox.items import close_item, open_item
from reach_core.limits.lanes import lane_of
from reach_core.store.records import FinishedCall, OpenCall
from reach_core.store.unit import Unit

_BACKOFF_SECONDS = 0.2


def enqueue(unit: Unit, call: OpenCall) -> None:
    """Wait for the call's limits, or run at once if it has none."""
    _leave_current_state(unit, call)
    call.lane = lane_of(unit.rules.config, call)
    if call.lane:
        call.status = "waiting"
        unit.limits_to_serve = True
        unit.calls_to_report.append(call)
    else:
        call.status, call.holder, call.started_at = "running", unit.core, unit.now
        call.tries += 1
        unit.calls_to_run.append(call)


def succeed(unit: Unit, call: OpenCall, result: str, source: str = "live") -> None:
    _finish(unit, call, source, None, result)


def fail(unit: Unit, call: OpenCall, failure: Failure) -> None:
    _finish(unit, call, None, failure.model_dump_json(), None)


def withdraw(unit: Unit, call: OpenCall) -> None:
    """Nobody wants it any more. What may have been sent still runs to its outcome."""
    if call.status == "waiting" or (call.status == "delayed" and call.effect == "read"):
        fail(unit, call, Failure(code="withdrawn", message="its step ended before it was sent"))


def went_wrong(unit: Unit, call: OpenCall, error: ToolError) -> None:
    """Try again only where that cannot double a write."""
    tool = unit.rules.config.tools.get(call.tool)
    in_doubt = error.maybe_applied and call.effect == "write"
    repeatable = tool and (tool.idempotent or not in_doubt)
    if tool and repeatable and error.retryable and call.tries <= tool.retries:
        delay = error.retry_after or _BACKOFF_SECONDS * 2**call.tries * random.uniform(0.5, 1)
        _leave_current_state(unit, call)
        call.status, call.due_at = "delayed", unit.now + timedelta(seconds=delay)
    elif in_doubt:
        _leave_current_state(unit, call)
        call.status = "unknown"
        summary = f"{call.tool} may or may not have taken effect: {error.message}"
        detail = {"tool": call.tool, "args": decode(call.args), "idempotency_key": call.id}
        task = unit.tasks.get(call.task_id or "")
        open_item(unit, "unknown_outcome", summary, detail, task=task, call=call)
        unit.calls_to_report.append(call)
    else:
        fail(unit, call, error.failure)


def _leave_current_state(unit: Unit, call: OpenCall) -> None:
    if call.holder and call.lane:
        unit.limits_to_serve = True
    if call.item_id:
        close_item(unit, unit.items[call.item_id])
    call.holder = call.due_at = call.item_id = None


def _finish(
    unit: Unit, call: OpenCall, source: str | None, error: str | None, result: str | None
) -> None:
    _leave_current_state(unit, call)
    del unit.open_calls[call.id]
    finished = unit.finished_calls[call.id] = FinishedCall(
        id=call.id,
        task_id=call.task_id,
        agent=call.agent,
        step=call.step,
        lease=call.lease,
        tool=call.tool,
        effect=call.effect,
        test=call.test,
        trace_id=call.trace_id,
        created_at=call.created_at,
        args=call.args,
        tries=call.tries,
        started_at=call.started_at,
        finished_at=unit.now,
        source=source,
        error=error,
        result=result,
    )
    if call.asker and call.request_id is not None:
        unit.replies.append((call.asker, call.request_id, outcome_of(finished, unit.now)))
    if call.task_id:
        task = unit.tasks[call.task_id]
        task.calls.remove(call)
        for step in task.steps:
            if step.status == "parked" and call.id in (step.parked_on or ()):
                step.status = "ready"
