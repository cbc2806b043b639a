"""Child tasks. Parent and child never lock each other: they talk through timers."""

from collections.abc import Sequence

from reach_contracts.errors import ReachError
from reach_contracts.names import new_id
from reach_contracts.payloads import Data, decode, encode, merge
from reach_contracts.requests.working import Spawn
from reach_contracts.tasks import CANCELLED
from reach_core.domain import causes
from reach_core.domain.calls.stubs import inherited_stubs
from reach_core.domain.items import open_item
from reach_core.domain.pseudonyms import forgotten
from reach_core.domain.retries import Retries, child_name
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.tasks import history, transitions
from reach_core.domain.tasks.submit import begin, check_input, create, workflow_name
from reach_core.domain.unit import Unit

# So that tasks which spawn their own kind reach the cap on depth within ten generations.
_GENERATIONS = 10


def check_spawns(unit: Unit, parent: TaskRow, step: Step, spawns: Sequence[Spawn]) -> list[Spawn]:
    """Those that are new. Spawning again under a key is harmless; taking another's key is not."""
    new, keyed = [], dict[tuple[str, str], Data]()
    left = Retries.of(parent).children if parent.retries else {}
    for spawn in spawns:
        unit.rules.permissions.check_spawn(step.agent, workflow_name(unit.rules, spawn.workflow))
        check_input(unit.rules, spawn.workflow, spawn.data)
        encode(spawn.data, "the child's data")
        if spawn.key:
            place = (spawn.workflow, spawn.key)
            known = None if parent.test else unit.named(spawn.key, spawn.workflow, test=False)
            erased = None
            if not (known or parent.test):
                known = erased = forgotten(unit, spawn.key, spawn.workflow, test=False)
            if left.pop(child_name(spawn.workflow, spawn.key, spawn.data), None):
                known = None  # an earlier pass's, which goes on
            if known or place in keyed:
                data = spawn.data if erased else decode(known.input) if known else keyed[place]
                mine = not known or known.parent_id == (parent.id if parent.workflow else None)
                if data != spawn.data or not mine:
                    remedy = "keys are shared by the whole workflow, so put the parent's id in it"
                    raise ReachError(
                        "conflict",
                        f"another {spawn.workflow!r} task has the key {spawn.key!r}; "
                        f"{'give each child a key of its own' if mine else remedy}",
                    )
                continue
            keyed[place] = spawn.data
        new.append(spawn)
    return new


def spawn_child(unit: Unit, parent: TaskRow, step: Step, spawn: Spawn, number: int) -> None:
    if unit.rules.has_failed(parent.workflow, parent.state) and step.seq < parent.entered:
        reason = f"the task is {parent.state!r}, so no {spawn.workflow} was started"
        history.note(unit, parent, step, "skipped", reason=reason)
        return
    if parent.retries and respawn(unit, parent, step, spawn):
        return
    child = make_child(unit, parent, spawn, test=parent.test)
    child.origin = causes.origin_of_child(unit, parent, step, spawn, number)
    # An event with no task starts tasks that stand alone.
    if parent.workflow:
        child.parent_id, child.trace_id = parent.id, parent.trace_id
        if not parent.children:
            parent.children_since = unit.now
        parent.children += 1
    begin_child(unit, parent, step, child)


def make_child(unit: Unit, parent: TaskRow, spawn: Spawn, *, test: bool) -> TaskRow:
    child = create(unit, new_id(), spawn.workflow, spawn.data, test=test)
    child.key, child.priority = spawn.key, parent.priority
    child.acts_for, child.stubs = parent.acts_for, inherited_stubs(parent, spawn)
    return child


def begin_child(unit: Unit, parent: TaskRow, step: Step, child: TaskRow) -> None:
    history.note(unit, parent, step, "spawned", task_id=child.id, workflow=child.workflow)
    begin(
        unit, child, step.agent, step.depth + unit.rules.config.core.max_depth // _GENERATIONS + 1
    )


def respawn(
    unit: Unit, parent: TaskRow, step: Step, spawn: Spawn, *, delegated: bool = False
) -> str | None:
    """A new child would repeat the standing writes of the one that an earlier pass had."""
    retries = Retries.of(parent)
    if not (left := retries.children.get(child_name(spawn.workflow, spawn.key, spawn.data))):
        return None
    made = left.pop(child_id := min(left))
    retries.store(parent)
    if not delegated:
        since = parent.children_since if parent.children else None
        parent.children_since = min(since or made, made)
        parent.children += 1
    history.note(unit, parent, step, "respawned", task_id=child_id, workflow=spawn.workflow)
    unit.post(child_id, "respawned", data=spawn.data if spawn.key else {}, delegated=delegated)
    return child_id


def child_ended(unit: Unit, parent: TaskRow, _: Data) -> None:
    parent.children -= 1
    if parent.children or unit.rules.has_failed(parent.workflow, parent.state):
        return
    dropped = {id for left in Retries.of(parent).children.values() for id in left}
    results = [
        {
            "id": child.id,
            "key": child.key,
            "workflow": child.workflow,
            "state": child.state,
            "data": decode(merge(child.input, child.changes)),
        }
        for child in parent.ended_children
        if child.id not in dropped
    ]
    try:
        data = encode({"children": results}, "the results", 6 << 20, 80)
    except ReachError:
        brief = [result | {"data": None} for result in results]
        data = encode({"children": brief, "too_large": True}, "the results", 12 << 20)
    history.emit(unit, parent, f"{parent.workflow}.children_finished", data, history.CORE)


def parent_failed(unit: Unit, child: TaskRow, _: Data) -> None:
    for order in child.drop_timers("respawned"):
        if not decode(order.data).get("delegated"):
            unit.post(child.parent_id or "", "child_ended")
    if unit.rules.has_failed(child.workflow, child.state):
        return
    if child.state in unit.rules.workflow(child.workflow).too_late_to_cancel:
        summary = f"its parent was called off, but this {child.workflow} is already {child.state!r}"
        open_item(unit, "alert", summary, {"parent_id": child.parent_id}, task=child)
    elif child.final:
        transitions.fence(unit, child, "its parent was called off")
        transitions.take_back_everything(unit, child)
    else:
        transitions.enter(unit, child, CANCELLED, history.CORE)
