"""How tasks begin: submitted for real, or injected as tests."""

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, suggest
from reach_contracts.payloads import Data, decode, encode
from reach_contracts.requests.operating import Inject, Submit
from reach_contracts.tasks import PRIORITIES, Priority, User
from reach_core.callers import Caller
from reach_core.store.records import TaskRow
from reach_core.store.unit import Change, Unit
from reach_core.tasks import history


def submit(request: Submit, caller: Caller) -> Change:
    def decide(unit: Unit) -> TaskRow:
        unit.rules.permissions.check_priority(caller.role, caller.name, request.priority)
        name = _workflow_name(unit.rules.config, request.workflow)
        key = request.key
        if known := unit.tasks.get(request.id) or (key and unit.named(key, name, test=False)):
            if known.workflow != name or decode(known.input) != request.data:
                raise ReachError(
                    "conflict",
                    f"key {key!r} already belongs to task {known.id}, which has other data; "
                    "send the same data or use a new key",
                )
            return known
        _check_input(unit, name, request.data)
        task = create(unit, request.id, name, request.data, request.priority, request.user, key=key)
        history.move(unit, task, unit.rules.config.workflows[name].start, "{}", caller.label)
        return task

    return Change(decide, request.id, names=[request.key] if request.key else (), whole=True)


def inject(request: Inject, caller: Caller) -> Change:
    def start_test_task(unit: Unit) -> TaskRow:
        if known := unit.tasks.get(request.id):
            return known
        if request.type not in unit.rules.config.state_events:
            data = history.checked_event(unit, request.type, request.data)
            task = create(unit, request.id, "", {}, test=not request.live)
            history.emit(unit, task, request.type, data, caller.label)
            return task
        name, state = unit.rules.config.state_events[request.type]
        if request.live:
            raise ReachError("denied", "a state starts only test tasks; use `reach submit`")
        if state == unit.rules.config.workflows[name].start:
            _check_input(unit, name, request.data)
        task = create(unit, request.id, name, request.data, test=True)
        history.move(unit, task, state, "{}", caller.label)
        return task

    def add_to_task(unit: Unit) -> TaskRow:
        task = unit.task(request.task_id or "")
        if request.type in unit.rules.config.state_events:
            raise ReachError(
                "denied",
                f"{request.type!r} is a state, which only a transition announces; "
                "inject it without a task to start a test task there",
            )
        if not task.test and not request.live:
            raise ReachError(
                "denied", f"task {task.id} is real, so its agents would really act; add --live"
            )
        if not unit.named(request.id, "#event", task.test):
            data = history.checked_event(unit, request.type, request.data)
            unit.name(task, request.id, "#event")
            history.emit(unit, task, request.type, data, caller.label)
        return task

    if request.task_id:
        return Change(add_to_task, request.task_id, names=[request.id], whole=True)
    return Change(start_test_task, request.id, whole=True)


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
    if key:
        unit.name(task, key, workflow)
    return task


def _workflow_name(config: Config, asked: str | None) -> str:
    workflows = config.workflows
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


def _check_input(unit: Unit, name: str, data: Data) -> None:
    schema = unit.rules.config.workflows[name].input_schema
    if schema and (problems := unit.rules.problems(schema, data)):
        raise ReachError("invalid_data", f"the data breaks the schema of {name!r}: {problems}")
