"""A call that was asked before gets what is stored; a new one is stored before it is sent."""

from reach_contracts.config.models import ModelTool
from reach_contracts.errors import ReachError
from reach_contracts.names import new_id
from reach_contracts.payloads import Data, decode, encode, fingerprint
from reach_contracts.tasks import PRIORITIES
from reach_core.domain import causes
from reach_core.domain.calls import gates, inheritance, matches, states
from reach_core.domain.calls.checks import Checked
from reach_core.domain.calls.replies import acknowledgement_of, outcome_of
from reach_core.domain.payers import id_of_user
from reach_core.domain.rows import FinishedCall, OpenCall
from reach_core.domain.unit import LATER, Unit


def replay(unit: Unit, call: Checked) -> object:
    """The stored outcome of this call, or LATER if it is under way; None if it is new."""
    request, caller, *_ = call.asked
    earlier = _stored(unit, call)
    if not earlier or (isinstance(earlier, FinishedCall) and _may_redo(call, earlier)):
        return None
    _match(unit, call, earlier)
    if request.announce:
        return acknowledgement_of(earlier)
    if isinstance(earlier, FinishedCall):
        return outcome_of(unit, earlier, replayed=True)
    if earlier.status == "holding":
        return acknowledgement_of(earlier)
    earlier.asker, earlier.request_id = caller.queue, caller.request_id
    unit.calls_to_report.append(earlier)
    return LATER


def record(unit: Unit, call: Checked) -> OpenCall:
    request, caller, agent, name, [id, *_] = call.asked
    task, step = call.task, call.step
    if isinstance(earlier := _stored(unit, call), FinishedCall):
        matches.rename(unit, earlier, f"{id}/{new_id()[-8:]}")
    intent = OpenCall(
        id=id,
        task_id=task.id if task else None,
        agent=agent,
        step=step.seq if step else None,
        lease=call.run,
        tool=name,
        effect=call.tool.effect,
        test=call.is_test,
        trace_id=task.trace_id if task else id,
        created_at=unit.now,
        args=call.args,
        memo=call.memo,
        tokens=call.estimate.tokens,
        money=call.estimate.money,
        key=_idempotency_key(call),
        acts_for=call.user,
        priority=task.priority if task else PRIORITIES.index(request.priority),
        announce=request.announce if task else None,
    )
    if not intent.announce:
        intent.asker, intent.request_id = caller.queue, caller.request_id
        if request.stream:
            listener = request.stream if task else (caller.queue, caller.request_id)
            intent.stream = encode(listener, "the stream")
    # The task has failed since this step began, so whatever would need undoing is not done.
    if task and step and call.tool.undo and unit.rules.has_failed(task.workflow, task.state):
        intent.undo_due = step.seq < task.entered
    states.register(unit, intent)
    return intent


def _stored(unit: Unit, call: Checked) -> OpenCall | FinishedCall | None:
    for id in call.asked.ids:
        if earlier := unit.open_calls.get(id) or unit.finished_calls.get(id):
            return earlier
    return None


def _idempotency_key(call: Checked) -> str:
    request, _, _, name, [id, *_] = call.asked
    if not (call.task and call.step) or call.tool.effect == "read":
        return id
    key = causes.key_of_call(request, name, call.task, call.step)
    # Under the same key, the receiver would take it for the one that was undone.
    undone = [write for write in call.task.writes_in_hand if write.undo_state]
    times = sum(write.id.startswith(id) for write in undone)
    return matches.unused_key(fingerprint(key, times) if times else key, undone)


def _may_redo(call: Checked, earlier: FinishedCall) -> bool:
    """It was undone; or it failed with no effect, and this is someone's next try at its key."""
    # A run that gave up waiting does not bind the next one.
    withdrawn = earlier.error and decode(earlier.error)["code"] == "withdrawn"
    # Nor does a failure that a deploy has left behind: replayed, it would fail the step for good.
    task, step = call.task, call.step
    stale = task and step and call.needs_journal and matches.has_lost_its_place(task, step, earlier)
    same_asker = earlier.lease == call.run or (
        call.step and call.step.made(earlier) and not (withdrawn or stale)
    )
    if earlier.test and not call.is_test:
        return True  # a backfill only pretended to use this key
    if inheritance.failed_before_a_retry(call, earlier):
        return True
    return bool(earlier.undo_state or not (earlier.source or earlier.binding or same_asker))


def _match(unit: Unit, call: Checked, earlier: OpenCall | FinishedCall) -> None:
    """Note that this run has asked for it too."""
    request, _, agent, name, _ = call.asked
    if not (call.step and call.task):
        stored: Data = decode(earlier.args)
        if isinstance(call.tool, ModelTool):  # a chat is the same whether or not it says so
            stored.setdefault("protocol", "chat")
        if stored | request.args != stored:
            raise ReachError("conflict", f"key {request.key!r} was used with other arguments")
        if earlier.user_id and earlier.user_id != id_of_user(call.user):
            raise ReachError("conflict", f"key {request.key!r} was used for another user")
        earlier.lease = call.run
    elif not call.step.made(earlier):
        if earlier.agent != agent:
            as_made = call.variables | {"args": decode(earlier.args)}
            unit.rules.permissions.check_sharing(agent, name, earlier.agent, as_made)
        earlier.step = earlier.lease = None  # shared through its key, it is now the task's
    else:
        earlier.lease = call.step.lease
        if call.task.journal:
            gates.release_held(unit, call.task)
