"""Undoing writes: newest first, one at a time. Each move is stored, so a crash only pauses it."""

from operator import attrgetter

from reach_contracts.errors import Failure, ReachError
from reach_contracts.payloads import decode
from reach_contracts.tasks import CANCELLED
from reach_core.domain.calls import conflicts, gates, outcomes, states
from reach_core.domain.calls.links import link
from reach_core.domain.rows import FinishedCall, OpenCall, Step, TaskRow
from reach_core.domain.unit import Unit


def undo_task(unit: Unit, task: TaskRow) -> None:
    """After a failure, other agents' writes that have no undo, such as a log's, still go ahead."""
    stopped = [
        call
        for call in task.calls
        if task.state == CANCELLED or ((tool := unit.rules.tool(call.tool)) and tool.undo)
    ]
    _mark(unit, task.writes, stopped)


def undo_step(unit: Unit, task: TaskRow, step: Step) -> None:
    _mark(unit, list(filter(step.made, task.live_writes)), list(filter(step.made, task.calls)))


def _mark(unit: Unit, done: list[FinishedCall], under_way: list[OpenCall]) -> None:
    for write in done:
        if write.undo:
            write.undo_state = write.undo_state or "due"
    for call in under_way:
        if call.effect == "write" and call.role != "undo":
            call.undo_due = True
            states.withdraw(unit, call)


def undo_next(unit: Unit, task: TaskRow) -> None:
    # A write still in flight may turn out to be the newest.
    if any(call.role == "undo" or (call.undo_due and not call.item_id) for call in task.calls):
        return
    if due := [write for write in task.live_writes if write.undo_state == "due"]:
        write = max(reversed(due), key=attrgetter("finished_at"))
        write.undo_state = "started"
        plan = decode(write.undo or "")
        undo = link(unit, write, "undo", plan["tool"], plan["args"])
        if plan.get("target") != unit.rules.target_of(undo.tool):
            undo.target = plan.get("target")  # it would undo, there, what was written elsewhere
        tool = unit.rules.tool(undo.tool)
        problem = plan.get("problem") or (
            tool and unit.rules.problems(tool.input_schema, plan["args"])
        )
        if problem:
            outcomes.give_up(unit, undo, Failure(code="invalid_arguments", message=problem))
        else:
            gates.let_through(unit, undo)


def check_retry(task: TaskRow) -> None:
    """Sent without the arguments that it should have had, an undo could take back anything."""
    for write in task.live_writes:
        if write.undo_state == "started" and (problem := decode(write.undo or "").get("problem")):
            remedy = "undo the write by hand, then resolve this item"
            raise ReachError("invalid_request", f"the undo has no arguments: {problem}; {remedy}")


def undo_ended(unit: Unit, undo: OpenCall, ended: FinishedCall) -> None:
    task = unit.tasks[undo.task_id or ""]
    if undo.created_at == unit.now:  # another may follow in this transaction
        task.need_all("writes")
    # It may have been given a new id since, to make way for a repeat.
    for write in [write for write in task.live_writes if write.undo_state == "started"]:
        if ended.error:
            _let_stand(unit, task, write)
            continue
        write.undo_state = "done"
        # The call that fell back on it must not be replayed as if its effect still stood.
        for other in task.live_writes if "~fallback" in write.id else ():
            if write.id.startswith(f"{other.id}~fallback"):
                other.undo_state = "done"
    gates.release_held(unit, task)


def _let_stand(unit: Unit, task: TaskRow, write: FinishedCall) -> None:
    """A person has refused the undo, so what waited for it must not go ahead."""
    write.undo = write.undo_state = None
    for call in list(task.calls):
        if call.status == "held" and write.id.startswith(call.id):
            conflicts.adopt(unit, call, write)
        elif call.status == "replacing" and (call.agent, call.step) == (write.agent, write.step):
            states.pause(unit, call, "held", unit.now)
