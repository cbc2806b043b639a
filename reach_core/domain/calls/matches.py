"""What earlier runs of a step have done that its present run has not asked for."""

from collections.abc import Iterable

from reach_contracts.calls import ASK, PATCHED, SLEEP, WAIT
from reach_contracts.config import Tool
from reach_contracts.payloads import fingerprint
from reach_core.domain.rows import FinishedCall, OpenCall, Step, TaskRow
from reach_core.domain.unit import Unit

# The lease of a write that a person has seen beside another tool's. It holds back only its own.
SEEN = 0


def is_answer(name: str, tool: Tool) -> bool:
    """A read that is never the same twice, so that what follows it rests on the stored one."""
    return name in (ASK, PATCHED, SLEEP, WAIT) or tool.replayed


def journal_of(task: TaskRow) -> list[OpenCall | FinishedCall]:
    """The calls that show how far its steps have got."""
    return [*task.live_writes, *task.earlier_answers, *task.calls]


def unmatched(unit: Unit, call: OpenCall) -> list[OpenCall | FinishedCall]:
    """What this call might double or contradict, and so must wait for."""
    tool, task = unit.rules.tool(call.tool), unit.tasks.get(call.task_id or "")
    # The journal is loaded for a rerun's write or answer, and while anything is being undone.
    if not (tool and task and task.journal and call.lease) or call.tool == PATCHED:
        return []
    if call.effect == "write":
        writes: list[OpenCall | FinishedCall] = [*task.live_writes, *task.calls]
        return being_undone(unit, call) + [
            write
            for write in writes
            if write.effect == "write" and (_is_earlier(write, call) or is_twin(write, call))
            if isinstance(write, OpenCall) or not write.undo_state
            if write.lease != SEEN or same_tool(unit, write, call)
        ]
    written = [w.created_at for w in task.live_writes if _in_one_step(w, call) and not w.undo_state]
    return [
        answer
        for answer in (task.earlier_answers if written else ())
        if _is_earlier(answer, call) and same_tool(unit, answer, call)
        if is_answer(call.tool, tool) and answer.finished_at <= max(written)
    ]


def is_twin(write: OpenCall | FinishedCall, call: OpenCall) -> bool:
    """This very call was made before, and has since been kept in place of another."""
    return isinstance(write, FinishedCall) and (write.key, write.test) == (call.key, call.test)


def unused_key(key: str, writes: Iterable[FinishedCall]) -> str:
    """Under one of their keys, the receiver would take a new write for a repeat, and drop it."""
    used = {write.key for write in writes}
    while key in used:
        key = fingerprint(key, "again")
    return key


def has_lost_its_place(task: TaskRow, step: Step, failure: FinishedCall) -> bool:
    """Whether calls were stored after it, yet the handler no longer goes from it to any of them."""
    later = [c for c in journal_of(task) if step.made(c) and c.created_at >= failure.finished_at]
    ahead = [call.lease or 0 for call in later if call.lease != step.lease]
    if not ahead:
        return bool(later)
    # A run that was only interrupted might have gone on to them.
    return step.failures > 0 and max(ahead) < (failure.lease or 0)


def being_undone(unit: Unit, call: OpenCall) -> list[OpenCall | FinishedCall]:
    return [
        write
        for write in unit.tasks[call.task_id or ""].live_writes
        if write.undo_state in ("due", "started")
        if _in_one_step(write, call) or write.id.startswith(call.id)
    ]


def went_further(unit: Unit, call: OpenCall) -> bool:
    """Whether an earlier run of the step got beyond the point at which this call is made."""
    if not (task := unit.tasks.get(call.task_id or "")) or not task.journal:
        return False
    return any(_is_earlier(each, call) for each in journal_of(task))


def still_wanted(unit: Unit, call: OpenCall) -> bool:
    """Whether the step's latest run has asked for it, and not only one that has since failed."""
    steps = unit.tasks[call.task_id or ""].steps_in_hand
    return bool(call.announce) or any(
        step.made(call) and step.lease == call.lease and step.status in ("running", "parked")
        for step in steps
    )


def same_tool(unit: Unit, earlier: OpenCall | FinishedCall, call: OpenCall) -> bool:
    return unit.rules.tool(earlier.tool) is unit.rules.tool(call.tool)


def rename(unit: Unit, call: FinishedCall, id: str) -> None:
    """With the calls that were made on its behalf."""
    old = call.id
    for each in [c for c in unit.finished_calls.values() if c.id.partition("~")[0] == old]:
        del unit.finished_calls[each.id]
        each.id = id + each.id.removeprefix(old)
        unit.finished_calls[each.id] = each


def _in_one_step(other: OpenCall | FinishedCall, call: OpenCall) -> bool:
    return (other.agent, other.step) == (call.agent, call.step)


def _is_earlier(other: OpenCall | FinishedCall, call: OpenCall) -> bool:
    return _in_one_step(other, call) and other.lease is not None and other.lease < (call.lease or 0)
