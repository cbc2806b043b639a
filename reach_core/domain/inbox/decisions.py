"""What each decision does. One that refuses leaves its item open."""

from collections.abc import Callable

from reach_contracts.errors import Failure, ReachError
from reach_contracts.inbox import ItemKind
from reach_contracts.names import matches_topic
from reach_contracts.payloads import Data, decode, encode
from reach_contracts.requests.operating import Decide
from reach_contracts.schemas import Schema
from reach_core.domain import audit
from reach_core.domain.calls import checks, compensation, conflicts, gates, outcomes, states
from reach_core.domain.items import close_item
from reach_core.domain.rows import Item, OpenCall, Step
from reach_core.domain.tasks import history, steps, transitions
from reach_core.domain.unit import Change, Unit


def decide_item(request: Decide, by: str, task_id: str | None, call_id: str | None) -> Change:
    def decide(unit: Unit) -> Item:
        item = unit.items[request.item_id]
        if item.decision_id == request.id:
            return item
        call = unit.open_calls.get(item.call_id or "")
        if item.closed_at or (call and call.due_at and call.due_at <= unit.now):
            how = f"{item.decision} by {item.decided_by}" if item.decision else "it lapsed"
            raise ReachError("already_decided", f"item {item.id} is already closed: {how}")
        check_choice(item, request)
        answer = encode(request.answer, "the answer")
        _EFFECTS.get(item.kind, _call)(unit, item, request, by)
        audit.record(
            unit,
            by,
            "decision",
            item.kind,
            request.decision,
            item.task_id,
            item=item.id,
            call=item.call_id,
            note=request.note,
        )
        close_item(unit, item)
        item.decision, item.decided_by, item.decision_id = request.decision, by, request.id
        given = {"note": request.note or None, "answer": request.answer}
        if kept := {key: value for key, value in given.items() if value is not None}:
            about = decode(item.about)
            about["detail"] |= kept
            item.about = encode(about, "the item", len(item.about + answer) * 4 + 20_000, 200)
        return item

    call_ids = [call_id] if call_id else []
    return Change(decide, task_id, (), call_ids, request.item_id, whole=True, journal=True)


def check_choice(item: Item, request: Decide) -> None:
    if request.decision not in (choices := item.choices):
        offer = "; ".join(f"{choice} ({meaning})" for choice, meaning in choices.items())
        raise ReachError("invalid_request", f"this item ({item.kind}) takes: {offer}")


def _dead_step(unit: Unit, item: Item, request: Decide, by: str) -> None:
    task = unit.task(item.task_id or "")
    step = next(step for step in task.steps if (step.agent, step.seq) == (item.agent, item.step))
    if request.decision == "retry":
        step.status, step.failures, step.crashes = "ready", 0, 0
        if item.kind == "runaway":
            step.depth, task.events = 0, min(task.events, 0)
    else:
        history.note(unit, task, step, "skipped", reason=f"decided by {by}")
        steps.finish(unit, task, step, abandoned=True)


def _stalled(unit: Unit, item: Item, request: Decide, by: str) -> None:
    task = unit.task(item.task_id or "")
    moves = unit.rules.workflow(task.workflow).moves_from(task.state)
    if request.decision == "retry":
        event_type = f"{task.workflow}.{task.state}"
        movers = [
            agent
            for agent in unit.rules.subscribers(event_type)
            for grants in [unit.rules.permissions.grants(agent)]
            if any(matches_topic(grants.may_enter, f"{task.workflow}.{to}") for to in moves)
        ]
        if not movers:
            raise ReachError(
                "no_agent", f"no agent takes {event_type!r} and may move it; add one, or resolve"
            )
        # As reruns, so that they cannot double what the first runs wrote.
        revived = [
            Step(task.id, agent, task.entered, event_type, task.priority, runs=1)
            for agent in movers
        ]
        task.steps.extend(revived)
        unit.lapsed += revived
        return
    answer = request.answer if isinstance(request.answer, dict) else {"state": request.answer}
    state, data = answer.get("state"), answer.get("data", {})
    if (
        not isinstance(state, str)
        or not isinstance(data, dict)
        or answer.keys() - {"state", "data"}
    ):
        raise ReachError(
            "invalid_request", f'answer {{"state": NAME, "data": {{...}}}}, with one of {moves}'
        )
    transitions.check_move(unit.rules, task, state)
    transitions.enter(unit, task, state, by, history.merged_changes(task, data))


def _alert(unit: Unit, item: Item, request: Decide, by: str) -> None:
    if item.task_id and not item.agent:  # an agent's own alert is no way round its lock
        unit.task(item.task_id).locked_until = None


def _call(unit: Unit, item: Item, request: Decide, by: str) -> None:
    call = unit.open_calls[item.call_id or ""]
    if item.kind == "question":
        _check_answer(request, decode(call.args).get("schema"))
    if (item.kind, request.decision) == ("undo_failed", "retry"):
        compensation.check_retry(unit.task(call.task_id or ""))
    call.doubt = False
    match request.decision:
        case "resolve":
            states.succeed(unit, call, encode(request.answer, "the answer"), "person")
        case "approve" | "retry":
            call.queued_at = None
            task = unit.tasks.get(call.task_id or "")
            if denial := checks.revoked(unit.rules, call, decode(call.args), task):
                states.fail(unit, call, denial)
            elif item.kind == "undo_failed" and not call.target:
                gates.let_through(unit, call)  # it may have failed before anyone approved it
            else:
                gates.send(unit, call)
        case "reject" if call.role == "undo" and item.kind != "approval":
            outcomes.give_up(unit, call, Failure(code="rejected", message="it had no effect"))
        case "reject":
            failure = Failure(code="rejected", message=_rejection(call, request, by))
            states.fail(unit, call, failure, binding=item.kind != "unknown_outcome")


def _conflict(unit: Unit, item: Item, request: Decide, by: str) -> None:
    call = unit.open_calls[item.call_id or ""]
    earlier = decode(item.about)["detail"]["earlier"][0]["call"]
    refusal = _rejection(call, request, by)
    conflicts.decide(unit, call, earlier, request.decision, request.answer, refusal)


def _rejection(call: OpenCall, request: Decide, by: str) -> str:
    return f"{by} rejected the call to {call.tool!r}. {request.note}".strip()


def _check_answer(request: Decide, schema: Data | None) -> None:
    if request.decision == "resolve" and (
        problems := Schema(schema or {}).problems(request.answer)
    ):
        raise ReachError("invalid_data", f"the answer does not fit the question: {problems}")


_EFFECTS: dict[ItemKind, Callable[[Unit, Item, Decide, str], None]] = {
    "dead_step": _dead_step,
    "runaway": _dead_step,
    "stalled": _stalled,
    "alert": _alert,
    "conflict": _conflict,
}
