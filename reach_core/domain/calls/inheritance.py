"""What a step of a retried task gets from its forerunners: the writes that still stand.

Reads, answers and failures are made afresh, as one of them is usually why the task failed.
"""

from reach_contracts.calls import PATCHED, WAIT
from reach_contracts.events import StepRef
from reach_core.domain.calls import matches
from reach_core.domain.calls.checks import Checked
from reach_core.domain.retries import Retries, forerunners_of
from reach_core.domain.rows import FinishedCall
from reach_core.domain.unit import Unit


def with_earlier_ids(call: Checked) -> Checked:
    """Under which the forerunners would have stored it."""
    asked, request, task, step = call.asked, call.asked.request, call.task, call.step
    lasts = call.tool.effect == "write" or asked.tool in (PATCHED, WAIT)
    if not (task and step and request.step and lasts) or request.key:
        return call
    ids = list(asked.ids)
    for seq in forerunners_of(task, step):
        then = request.model_copy(update={"step": StepRef(task.id, seq, request.step.lease)})
        ids += [then.id_as(asked.agent, name) for name in (asked.tool, *call.tool.aliases)]
    return call._replace(asked=asked._replace(ids=ids))


def take_over(unit: Unit, call: Checked) -> Checked:
    """Returns the call without the ids of what is not the step's to replay."""
    task, step = call.task, call.step
    if not (task and step and call.needs_journal):
        return call
    seqs = forerunners_of(task, step)
    named = [unit.finished_calls[id] for id in call.asked.ids if id in unit.finished_calls]
    for earlier in [*task.live_writes, *named] if seqs else ():
        if earlier.agent == step.agent and earlier.step in seqs and _stands(earlier):
            earlier.step = step.seq
            # The task has gone back on purpose, so only a write to the same tool could double it.
            earlier.lease = matches.SEEN if earlier.lease is not None else None
    left = {each.id for each in named if each.step in seqs and not call.asked.request.key}
    ids = [id for id in call.asked.ids if id not in left]
    return call._replace(asked=call.asked._replace(ids=ids))


def failed_before_a_retry(call: Checked, earlier: FinishedCall) -> bool:
    """A call with a key is the whole task's, so its refusal would otherwise bind every pass."""
    at = call.task and call.task.retries and Retries.of(call.task).at
    return bool(at and not earlier.source and earlier.finished_at <= at)


def _stands(call: FinishedCall) -> bool:
    if call.tool == WAIT:  # the event that it took will not come again
        return call.result not in (None, "null")
    return bool(call.source) and not call.undo_state
