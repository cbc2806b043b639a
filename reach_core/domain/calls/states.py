"""The moves of an open call, from `register` to its outcome."""

from collections.abc import Mapping
from datetime import datetime, timedelta

from reach_contracts.calls import ALERT, ASK, HOLD_LIMIT, PATCHED, SLEEP, WAIT
from reach_contracts.errors import Failure, ReachError
from reach_contracts.expressions import evaluate_all
from reach_contracts.inbox import ItemKind
from reach_contracts.payloads import decode, encode
from reach_contracts.usage import Usage
from reach_core.domain import audit
from reach_core.domain.calls.replies import acknowledgement_of, outcome_of
from reach_core.domain.items import close_item, open_item
from reach_core.domain.limits import budgets
from reach_core.domain.limits.lanes import lane_of, limits_of
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import CallStatus, FinishedCall, OpenCall
from reach_core.domain.unit import Unit

_SHORTEST_WAIT = 0.05  # or a call would time out within the transaction that could grant it
_BINDING = (ASK, ALERT, PATCHED, SLEEP, WAIT)
_WITHDRAWN = Failure(code="withdrawn", message="it was called off, and had no effect")


def register(unit: Unit, call: OpenCall) -> None:
    unit.open_calls[call.id] = call
    budgets.reserve(unit, call)
    if task := unit.tasks.get(call.task_id or ""):
        task.has_calls = True
        task.calls_in_hand.append(call)


def enqueue(unit: Unit, call: OpenCall) -> None:
    """Wait for the call's limits, or run at once if it has none."""
    if call.undo_due and not call.doubt:
        fail(unit, call, _WITHDRAWN)
        return
    _leave_current_state(unit, call)
    call.queued_at = call.queued_at or unit.now
    if call.effect == "write" and unit.rules.holds_back(call.agent):
        pause(unit, call, "paused")
        return
    task, parent = unit.tasks.get(call.task_id or ""), unit.open_calls.get(call.parent_id)
    call.lane = lane_of(unit.rules, call, task, parent)
    if call.lane:
        limits = limits_of(unit.rules, call.lane).values()
        waits = [limit.max_wait for limit in limits if limit.max_wait is not None]
        tool = unit.rules.tool(call.tool)
        assert tool
        max_wait = max(min([tool.max_wait, *waits]), _SHORTEST_WAIT)
        pause(unit, call, "waiting", unit.now + timedelta(seconds=max_wait))
    else:
        call.status, call.holder, call.started_at = "running", unit.core, unit.now
        call.tries += 1
        unit.calls_to_run.append(call)


def hold(unit: Unit, call: OpenCall) -> None:
    """The agent's own code may go ahead. It keeps its slot until it lets go or its run ends."""
    call.status, call.holder = "holding", None
    unit.tell_asker(call, acknowledgement_of(call))


def pause(unit: Unit, call: OpenCall, status: CallStatus, until: datetime | None = None) -> None:
    _leave_current_state(unit, call)
    call.status, call.due_at = status, until
    unit.calls_to_report.append(call)


def hand_to_person(
    unit: Unit,
    call: OpenCall,
    kind: ItemKind,
    summary: str,
    detail: Mapping[str, object],
    until: datetime | None = None,
    *,
    status: CallStatus | None = None,
) -> None:
    pause(unit, call, status or ("approval" if kind == "approval" else "stuck"), until)
    user = call.acts_for and decode(call.acts_for)
    about = {"tool": call.tool, "args": decode(call.args), "user": user, **detail}
    open_item(unit, kind, summary, about, task=unit.tasks.get(call.task_id or ""), call=call)
    # Whoever asked for the call at the root of this one now waits for a person too.
    if root := unit.open_calls.get(call.root_id):
        unit.calls_to_report.append(root)


def succeed(
    unit: Unit, call: OpenCall, result: str, source: str = "live", at: datetime | None = None
) -> None:
    tool = unit.rules.tool(call.tool)
    binding = call.effect == "write" or call.tool in _BINDING or bool(tool and tool.replayed)
    _finish(unit, call, source, None, result, binding, at or unit.now)


def fail(unit: Unit, call: OpenCall, failure: Failure, *, binding: bool = False) -> None:
    """A `binding` failure is replayed for good; any other is tried again by the next attempt."""
    _finish(unit, call, None, failure, None, binding, unit.now)


def fail_after_effect(unit: Unit, call: OpenCall, failure: Failure) -> None:
    """The tool did its work, but its result is of no use. A write must not be sent again."""
    _finish(unit, call, "live", failure, None, call.effect == "write", unit.now)


def recall(unit: Unit, call: OpenCall, max_age: float, source: str) -> bool:
    """Answer with the last good result of the same read, if it is young enough."""
    last = unit.memos.get(call.memo or "")
    if not last or (unit.now - last.fetched_at).total_seconds() >= max_age:
        return False
    succeed(unit, call, last.result or "null", source, last.fetched_at)
    return True


def withdraw(unit: Unit, call: OpenCall) -> None:
    """Nobody wants it any more. What may have been sent still runs to its outcome."""
    if call.status == "holding" or (call.tool == HOLD_LIMIT and call.status == "running"):
        succeed(unit, call, "null")
    elif not call.may_be_sent and call.role != "verify":
        fail(unit, call, _WITHDRAWN)


def discard(unit: Unit, call: OpenCall) -> None:
    """It was never sent, and leaves no row."""
    _close(unit, call)
    _correct_usage(unit, call, None, None)


def waste(unit: Unit, call: OpenCall, spent: Usage) -> None:
    """Charge for a try that failed. The reservation stays, for the next."""
    call.wasted_tokens += spent.tokens
    call.wasted_money = (call.wasted_money or 0) + spent.money
    budgets.correct(unit, call, Usage(call.tokens + spent.tokens, call.money + spent.money))


def record_outcome(unit: Unit, call: OpenCall, outcome: str, source: str | None = None) -> None:
    tool = unit.rules.tool(call.tool)
    hidden = tool.redact if tool else []
    if call.role == "fallback":
        hidden = unit.rules.redacted_as_fallback(call.tool)
    audit.record(
        unit,
        call.agent,
        call.role,
        call.tool,
        outcome,
        call.task_id,
        call=call.id,
        args=audit.redacted(call.args, hidden),
        user=call.acts_for and decode(call.acts_for)["id"],
        source=source,
        tries=call.tries,
    )


def linked_arguments(
    unit: Unit, call: OpenCall, expressions: Mapping[str, str], result: str | None = None
) -> dict[str, object]:
    """The arguments of a call's undo or verify; with no expressions, its own."""
    args: dict[str, object] = decode(call.args)
    task = unit.tasks.get(call.task_id or "")
    variables = condition_variables(call.agent, args, call.acts_for, task)
    variables |= {"idempotency_key": call.key, "result": result and decode(result)}
    return evaluate_all(expressions, variables) if expressions else args


def _leave_current_state(unit: Unit, call: OpenCall) -> None:
    if call.item_id:
        close_item(unit, unit.items[call.item_id])
    call.holder = call.due_at = call.item_id = None


def _plan_undo(unit: Unit, call: OpenCall, result: str | None) -> str | None:
    """Worked out now, so that it outlives a change of config and needs no large row later."""
    tool = unit.rules.tool(call.tool)
    if not tool or not tool.undo or call.role == "undo":
        return None
    try:
        args = linked_arguments(unit, call, tool.undo.args, result)
        plan = {
            "tool": tool.undo.tool,
            "args": args,
            "target": unit.rules.target_of(tool.undo.tool),
        }
        return encode(plan, "the undo's arguments")
    except ReachError as error:
        return encode({"tool": tool.undo.tool, "args": {}, "problem": error.message}, "the undo")


def _correct_usage(unit: Unit, call: OpenCall, source: str | None, result: str | None) -> Usage:
    """Replace what the call reserved with what it used. Returns the cost of all its tries."""
    if not (call.tokens or call.money):
        return Usage()
    tool, used = unit.rules.tool(call.tool), Usage()
    if source == "live":
        used = (tool and result and tool.used(decode(result))) or Usage(call.tokens, call.money)
        if call.lane and used.tokens != call.tokens:
            unit.corrections.append((call.lane, used.tokens - call.tokens))
    budgets.correct(unit, call, used)
    return Usage(used.tokens + call.wasted_tokens, used.money + (call.wasted_money or 0))


def _finish(
    unit: Unit,
    call: OpenCall,
    source: str | None,
    failure: Failure | None,
    result: str | None,
    binding: bool,
    fetched_at: datetime,
) -> None:
    _close(unit, call)
    # A write that fell back did nothing itself: the linked call is the one to undo.
    wrote = call.effect == "write" and source is not None and call.role != "undo"
    undo = _plan_undo(unit, call, result) if wrote and source != "fallback" else None
    used = _correct_usage(unit, call, source, result)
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
        memo=call.memo if source == "live" and result else None,
        tokens=used.tokens,
        money=used.money,
        tries=call.tries,
        started_at=call.started_at,
        finished_at=unit.now,
        fetched_at=fetched_at,
        source=source,
        binding=binding,
        undo=undo,
        undo_state="due" if undo and call.undo_due else None,
        error=failure.model_dump_json() if failure else None,
        result=result,
        key=call.key if call.effect == "write" else None,
        user_id=call.user_id,
    )
    record_outcome(unit, call, failure.code if failure else "ok", source)
    unit.ended_calls.append((call, finished))
    unit.tell_asker(call, outcome_of(unit, finished))
    if call.task_id and wrote:
        unit.tasks[call.task_id].writes_in_hand.append(finished)


def _close(unit: Unit, call: OpenCall) -> None:
    _leave_current_state(unit, call)
    del unit.open_calls[call.id]
    if call.task_id:
        task = unit.tasks[call.task_id]
        task.calls_in_hand.remove(call)
        for step in task.steps_in_hand:
            if step.status == "parked" and call.id in (step.parked_on or ()):
                step.status = "ready"
