"""What each decision does. One that refuses leaves its item open."""

from collections.abc import Callable

from reach_contracts.errors import Failure, ReachError
from reach_contracts.inbox import CHOICES, ItemKind
from reach_contracts.names import matches_topic
from reach_contracts.payloads import decode, encode
from reach_contracts.requests.operating import Decide
from reach_core.calls import outcomes
from reach_core.inbox.items import close_item
from reach_core.store.records import Item, Step
from reach_core.store.unit import Change, Unit
from reach_core.tasks import history, steps
from reach_core.tasks.commit import check_move


def decide_item(request: Decide, by: str, task_id: str | None, call_id: str | None) -> Change:
    def decide(unit: Unit) -> Item:
        item = unit.items[request.item_id]
        if item.decision_id == request.id:
            return item
        if item.closed_at:
            how = f"{item.decision} by {item.decided_by}" if item.decision else "it lapsed"
            raise ReachError("already_decided", f"item {item.id} is already closed: {how}")
        if request.decision not in (choices := CHOICES[item.kind]):
            offer = "; ".join(f"{choice} ({meaning})" for choice, meaning in choices.items())
            raise ReachError("invalid_request", f"this item ({item.kind}) takes: {offer}")
        encode(request.answer, "the answer")
        _EFFECTS[item.kind](unit, item, request, by)
        close_item(unit, item)
        item.decision, item.decided_by, item.decision_id = request.decision, by, request.id
        if request.note:
            about = decode(item.about)
            about["detail"]["note"] = request.note
            item.about = encode(about, "the item", len(item.about) * 4 + 20_000, 200)
        return item

    call_ids = [call_id] if call_id else []
    return Change(decide, task_id, (), call_ids, request.item_id, whole=True, journal=True)


def _dead_step(unit: Unit, item: Item, request: Decide, by: str) -> None:
    task = unit.task(item.task_id or "")
    step = next(step for step in task.steps if (step.agent, step.seq) == (item.agent, item.step))
    if request.decision == "retry":
        step.status, step.failures, step.crashes = "ready", 0, 0
    else:
        history.note(unit, task, step, "skipped", reason=f"decided by {by}")
        steps.finish(unit, task, step)


def _stalled(unit: Unit, item: Item, request: Decide, by: str) -> None:
    task = unit.task(item.task_id or "")
    moves = unit.rules.config.workflows[task.workflow].moves_from(task.state)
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
        task.steps += [Step(task.id, a, task.entered, event_type, task.priority) for a in movers]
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
    check_move(unit, task, state)
    history.move(unit, task, state, history.merged_changes(task, data), by)


def _unknown_outcome(unit: Unit, item: Item, request: Decide, by: str) -> None:
    call = unit.open_calls[item.call_id or ""]
    if request.decision == "resolve":
        outcomes.succeed(unit, call, encode(request.answer, "the answer"), "person")
    elif request.decision == "retry":
        outcomes.enqueue(unit, call)
    else:
        message = f"{by} found that {call.tool!r} had no effect. {request.note}".strip()
        outcomes.fail(unit, call, Failure(code="rejected", message=message))


_EFFECTS: dict[ItemKind, Callable[[Unit, Item, Decide, str], None]] = {
    "dead_step": _dead_step,
    "stalled": _stalled,
    "unknown_outcome": _unknown_outcome,
}
