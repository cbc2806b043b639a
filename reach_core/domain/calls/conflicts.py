"""A rerun has asked for something other than what was done. What was done stands.

A handler that awaits its calls in turn cannot match its later writes while its first is held, so
an unmatched write is not an unwanted one. Only a person can tell.
"""

from datetime import timedelta

from reach_contracts.differences import brief, differences, distance, likeness_of
from reach_contracts.errors import Failure, Pending
from reach_contracts.inbox import Decision
from reach_contracts.payloads import decode, encode
from reach_core.domain import audit
from reach_core.domain.calls import gates, matches, states
from reach_core.domain.rows import FinishedCall, OpenCall
from reach_core.domain.unit import Unit

_LOOK_AGAIN = timedelta(seconds=1)
_MOST_SHOWN = 20


def review(unit: Unit, call: OpenCall) -> None:
    """The rerun has had its moment to match what this call waits for."""
    if not matches.still_wanted(unit, call):
        states.withdraw(unit, call)
        return
    standing = _standing(unit, call)
    for earlier in matches.unmatched(unit, call) if not standing else ():
        if isinstance(earlier, OpenCall):
            states.withdraw(unit, earlier)  # unless it may have been sent
    unmatched = matches.unmatched(unit, call)
    in_flight = any(isinstance(each, OpenCall) and each.may_be_sent for each in unmatched)
    if not unmatched:
        gates.let_through(unit, call)
    elif in_flight or not standing:
        states.pause(unit, call, "held", unit.now + _LOOK_AGAIN)
    else:
        _compare(unit, call, standing)


def decide(
    unit: Unit, call: OpenCall, earlier_id: str, decision: Decision, answer: object, refusal: str
) -> None:
    standing = _standing(unit, call)
    earlier = next((each for each in standing if each.id == earlier_id), None)
    rival = earlier if earlier and matches.same_tool(unit, earlier, call) else None
    if decision == "reject":
        states.fail(unit, call, Failure(code="rejected", message=refusal), binding=True)
    elif decision == "replace":
        if earlier:
            earlier.undo_state = "due"
            states.pause(unit, call, "replacing")
        else:
            review(unit, call)  # another conflict's decision has taken it meanwhile
    elif decision == "resolve" and rival and answer is None:
        adopt(unit, call, rival)
    else:
        for seen in [rival] if rival else standing:
            seen.lease = None if rival else matches.SEEN
        if decision == "approve":
            gates.let_through(unit, call)
        else:
            states.succeed(unit, call, encode(answer, "the answer"), "person")
            ended = unit.finished_calls[call.id]
            ended.undo = ended.undo_state = None  # nothing was written that could be undone


def adopt(unit: Unit, call: OpenCall, earlier: FinishedCall) -> None:
    """From now on the earlier call goes by this one's id, and so is replayed for it."""
    if (earlier.step, earlier.agent) != (call.step, call.agent):
        unit.tasks[call.task_id or ""].need_all("writes")  # for those made on its behalf
    states.discard(unit, call)
    earlier.key, earlier.lease = earlier.key or earlier.id, call.lease
    earlier.adopted = True
    matches.rename(unit, earlier, call.id)
    # Its result is not loaded. A step that parks on no open call runs again at once.
    unit.tell_asker(call, Pending(reason="held", call_id=call.id, park_after=0))
    gates.release_held(unit, unit.tasks[call.task_id or ""])


def _standing(unit: Unit, call: OpenCall) -> list[FinishedCall]:
    done = [each for each in matches.unmatched(unit, call) if isinstance(each, FinishedCall)]
    return sorted((each for each in done if not each.undo_state), key=lambda each: each.created_at)


def _compare(unit: Unit, call: OpenCall, standing: list[FinishedCall]) -> None:
    task, args = unit.tasks[call.task_id or ""], decode(call.args)
    rivals = [each for each in standing if matches.same_tool(unit, each, call)]
    earlier = _most_like(call, rivals) if rivals else standing[0]
    found = list(differences(decode(earlier.args), args)) if rivals else []
    taken = earlier.lease == call.lease  # this run has already been given it for another call
    if rivals and not taken and decode(earlier.args) == args:  # only its name has changed
        adopt(unit, call, earlier)
        return
    step = next((step for step in task.steps_in_hand if step.made(call)), None)
    likeness = likeness_of(call.agent, step.type if step else None, earlier.tool, call.tool, found)
    precedent = None if taken else unit.rules.precedents.get(likeness)
    if precedent and step and step.started_at and step.started_at <= precedent.at:
        decision, by, _ = precedent
        if decision != "replace" or earlier.undo:
            audit.record(unit, by, "decision", "conflict", decision, task.id, call=call.id)
            decide(unit, call, earlier.id, decision, None, f"{by} rejected all calls like this")
            return
    shown = [earlier, *(each for each in standing if each is not earlier)][:_MOST_SHOWN]
    detail: dict[str, object] = {
        "difference": [each.shown() for each in found[:_MOST_SHOWN]],
        "earlier": [{"call": c.id, "tool": c.tool, "args": brief(decode(c.args))} for c in shown],
        "can_undo": bool(earlier.undo),
    }
    if not taken:  # decided alike, two calls could take it from each other for ever
        detail["likeness"] = likeness
    paths = ", ".join(each.path for each in found[:3])
    wish = f"it with another {paths}" if found else "it again" if rivals else call.tool
    summary = f"{call.agent} already called {earlier.tool}, but now wants {wish}"
    if found and (earlier.adopted or _was_outdone(unit, call)):
        summary += "; it has differed before, so if it does on every run, give the call a name="
    states.hand_to_person(unit, call, "conflict", summary, detail, status="held")


def _was_outdone(unit: Unit, call: OpenCall) -> bool:
    """Whether a person has already had such a write of this step sent again, or replaced."""
    return any(
        (write.agent, write.step, write.tool) == (call.agent, call.step, call.tool)
        and (write.lease is None or write.undo_state)
        for write in unit.tasks[call.task_id or ""].live_writes
    )


def _most_like(call: OpenCall, rivals: list[FinishedCall]) -> FinishedCall:
    return min(rivals, key=lambda rival: distance(rival.args, call.args))
