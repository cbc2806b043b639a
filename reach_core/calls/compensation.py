"""Undoing writes: newest first, one at a time. Each move is stored, so a crash only pauses it."""

from operator import attrgetter

from reach_contracts.errors import Failure
from reach_contracts.payloads import decode
from reach_core.calls import gates, outcomes
from reach_core.calls.linking import link
from reach_core.store.records import OpenCall, TaskRow
from reach_core.store.unit import Unit


def undo_next(unit: Unit, task: TaskRow) -> None:
    # A write still in flight may turn out to be the newest.
    if any(call.role == "undo" or (call.undo_due and not call.item_id) for call in task.calls):
        return
    if due := [write for write in task.writes if write.undo_state == "due"]:
        write = max(reversed(due), key=attrgetter("finished_at"))
        write.undo_state = "started"
        plan = decode(write.undo or "")
        undo = link(unit, write, "undo", plan["tool"], plan["args"])
        tool = unit.rules.tools.get(undo.tool)
        problem = plan.get("problem") or (
            tool and unit.rules.problems(tool.input_schema, plan["args"])
        )
        if problem:
            outcomes.give_up(unit, undo, Failure(code="invalid_arguments", message=problem))
        else:
            gates.send(unit, undo)


def undone(unit: Unit, undo: OpenCall) -> None:
    task = unit.tasks[undo.task_id or ""]
    for write in task.writes:
        # It may have been given a new id since, to make way for a repeat.
        if write.undo_state == "started":
            write.undo_state = "done"
            # The call that fell back on it must not be replayed as if its effect still stood.
            for other in task.writes:
                if write.id.startswith(f"{other.id}~fallback"):
                    other.undo_state = "done"
    gates.release_held(unit, task)
