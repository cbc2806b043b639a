"""How tasks begin."""

from reach_contracts.errors import ReachError, suggest
from reach_contracts.names import new_id
from reach_contracts.payloads import Data, decode, encode
from reach_contracts.requests.operating import Submit
from reach_contracts.tasks import PRIORITIES, Priority, User
from reach_core.backlog import Backlog
from reach_core.callers import Caller
from reach_core.store.records import TaskRow
from reach_core.store.unit import Change, Unit
from reach_core.tasks import early, moving


def submit(backlog: Backlog, request: Submit, caller: Caller) -> Change:
    def decide(unit: Unit) -> TaskRow:
        unit.rules.permissions.check_priority(caller.role, caller.name, request.priority)
        name = workflow_name(unit, request.workflow)
        key = request.key
        if known := unit.tasks.get(request.id) or (key and unit.named(key, name, test=False)):
            user = request.user.model_dump(mode="json") if request.user else None
            first = (known.workflow, decode(known.input), decode(known.acts_for or "null"))
            if first != (name, request.data, user):
                raise ReachError(
                    "conflict",
                    f"key {key!r} already belongs to task {known.id}, which has other data "
                    "or another user; "
                    "send the same data or use a new key",
                )
            return known
        check_input(unit, name, request.data)
        if request.priority != "urgent":
            backlog.admit(unit.rules, workflow=name)
        task = create(unit, request.id, name, request.data, request.priority, request.user, key=key)
        begin(unit, task, caller.label)
        return task

    return Change(decide, request.id, names=[request.key] if request.key else (), whole=True)


def begin(unit: Unit, task: TaskRow, by: str, depth: int = 0) -> None:
    """Put a new task in its first state, under its key. Test tasks take no keys."""
    moving.enter(unit, task, unit.rules.workflow(task.workflow).start, by, depth=depth)
    if task.key and not task.test:
        unit.name(task, task.key, task.workflow)
        early.collect(unit, task, task.key)


def stand_in(unit: Unit, key: str | None = None, *, test: bool = False) -> TaskRow:
    """Carries what belongs to no task, so that steps, timers and calls need no second form."""
    return create(unit, new_id(), "", {}, key=key, test=test)


def create(
    unit: Unit,
    task_id: str,
    workflow: str,
    data: Data,
    priority: Priority = "normal",
    user: User | None = None,
    *,
    key: str | None = None,
    test: bool = False,
) -> TaskRow:
    """A task with no history yet."""
    text = encode(data, "the task's data")
    acts_for = encode(user, "the task's user", 16_384) if user else None
    task = unit.tasks[task_id] = TaskRow(
        id=task_id,
        workflow=workflow,
        key=key,
        test=test,
        parent_id=None,
        trace_id=task_id,
        acts_for=acts_for,
        priority=PRIORITIES.index(priority),
        created_at=unit.now,
        updated_at=unit.now,
        input=text,
        journal=True,
    )
    return task


def workflow_name(unit: Unit, asked: str | None) -> str:
    workflows = unit.rules.config.workflows
    if not workflows:
        raise ReachError("not_found", "no workflow is live; add one to reach.toml; `reach apply`")
    if asked is None:
        defaults = [name for name, each in workflows.items() if each.default or len(workflows) == 1]
        if not defaults:
            raise ReachError(
                "invalid_request",
                f"name one of the workflows ({', '.join(workflows)}), or give one default = true",
            )
        return defaults[0]
    if asked not in workflows:
        raise ReachError("not_found", f"unknown workflow {asked!r}; {suggest(asked, workflows)}")
    return asked


def check_input(unit: Unit, name: str, data: Data) -> None:
    schema = unit.rules.config.workflows[name].input_schema
    if schema and (problems := unit.rules.problems(schema, data)):
        raise ReachError("invalid_data", f"the data breaks the schema of {name!r}: {problems}")
