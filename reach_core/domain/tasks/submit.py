"""How tasks begin."""

from collections.abc import Callable
from dataclasses import dataclass

from reach_contracts.errors import Pending, ReachError, suggest
from reach_contracts.names import new_id
from reach_contracts.payloads import Data, decode, encode, fingerprint
from reach_contracts.requests.operating import Submit
from reach_contracts.tasks import PRIORITIES, Priority, User
from reach_core.domain import causes
from reach_core.domain.callers import Caller
from reach_core.domain.pseudonyms import forgotten, with_forgotten
from reach_core.domain.rows import TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import early, history, runaways, transitions
from reach_core.domain.tasks.backlog import Backlog
from reach_core.domain.unit import ALIAS, EVENT_ID, Change, Unit

Reader = Callable[[str, Submit], Submit]
_TIME_DIGITS = 13


@dataclass(slots=True)
class _Answer:
    task: TaskRow
    outcome: str

    def to_wire(self) -> dict[str, object]:
        return self.task.to_wire() | {"outcome": self.outcome}


def submit(backlog: Backlog, read: Reader, rules: Rules, request: Submit, caller: Caller) -> Change:
    # It is read before the transaction, which must know the key in order to lock it.
    name = request.workflow or rules.config.default_workflow or ""
    read_by = rules.workflow(name)
    given_key, former_key = request.key, request.former_key
    if read_by.reader:
        request = read(read_by.reader, request)
    key, test = request.key, request.test
    alias = given_key if given_key != key and not test else None
    copy_id = fingerprint(name, key, request.data) if key and read_by.revised else ""

    def decide(unit: Unit) -> object:
        unit.rules.permissions.check_priority(caller.role, caller.name, request.priority)
        name = workflow_name(unit.rules, request.workflow)
        workflow = unit.rules.workflow(name)
        if (workflow.reader, workflow.revised) != (read_by.reader, read_by.revised):
            return Pending(reason="the configuration has just changed", healthy=False)
        if erased := _forgotten(unit, name, key, given_key, test):
            return _Answer(erased, "duplicate")
        if former_key and (
            former := unit.named(former_key, name, test) or forgotten(unit, former_key, name, test)
        ):
            return _Answer(former, "duplicate")
        if known := unit.tasks.get(request.id) or (key and unit.named(key, name, test)):
            answer = _Answer(known, _repeat(unit, known, name, request, copy_id, caller))
        else:
            answer = _Answer(start(unit, name), "created")
        if alias and not unit.named(alias, ALIAS, test=False):  # its sender knows it by this
            unit.name(answer.task, alias, ALIAS)
            early.collect(unit, answer.task, alias)
        return answer

    def start(unit: Unit, name: str) -> TaskRow:
        check_input(unit.rules, name, request.data)
        if request.priority != "urgent":
            backlog.check_room(unit.rules, workflow=name)
        data, user = request.data, request.user
        task = create(unit, request.id, name, data, request.priority, user, key=key, test=test)
        if key:
            task.origin = causes.origin_of_key(unit, name, key)
        elif caller.role == "agent":
            # A tool's task: its id is the time of the call, then a hash of the call's key.
            task.origin = fingerprint(unit.rules.installation, request.id[_TIME_DIGITS:])
        if key and test:
            unit.name(task, key, name)
        begin(unit, task, caller.label)
        return task

    change = Change(decide, request.id, names=[*filter(None, [key, alias, former_key])], whole=True)
    change.names = [*with_forgotten(rules, change).names, *filter(None, [copy_id])]
    return change


def _forgotten(
    unit: Unit, workflow: str, key: str | None, given_key: str | None, test: bool
) -> TaskRow | None:
    """The erased task that went by this key. With its data gone, anything counts as a repeat."""
    if not key or unit.named(key, workflow, test):
        return None
    places = [(key, workflow), (key, ALIAS), (given_key or key, ALIAS)]
    found = (forgotten(unit, name, space, test) for name, space in places)
    return next((task for task in found if task and task.workflow == workflow), None)


def _repeat(
    unit: Unit, task: TaskRow, workflow: str, request: Submit, copy_id: str, caller: Caller
) -> str:
    """Other data under a known key is news for its task, if the workflow takes any."""
    revised = unit.rules.workflow(workflow).revised
    user = request.user.model_dump(mode="json") if request.user else None
    theirs = decode(task.acts_for or "null") == user or (revised and not user)
    same = decode(task.input) == request.data
    if task.workflow != workflow or not theirs or not (same or (revised and copy_id)):
        raise ReachError(
            "conflict",
            f"key {request.key!r} already belongs to task {task.id}, which has other data "
            "or another user; send the same data or use a new key",
        )
    if same or not revised:
        return "created" if task.id == request.id else "duplicate"
    if unit.named(copy_id, EVENT_ID, task.test):
        return "duplicate"
    check_input(unit.rules, workflow, request.data)
    data = history.checked_event(unit.rules, revised, request.data)
    unit.name(task, copy_id, EVENT_ID)
    runaways.allow_for_answers(unit.rules, task, caller.label)
    history.emit(unit, task, revised, data, caller.label)
    return "revised"


def begin(unit: Unit, task: TaskRow, by: str, depth: int = 0) -> None:
    """Put a new task in its first state, under its key. Only a submit keys a test task."""
    transitions.enter(unit, task, unit.rules.workflow(task.workflow).start, by, depth=depth)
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


def workflow_name(rules: Rules, asked: str | None) -> str:
    workflows = rules.config.workflows
    if not workflows:
        raise ReachError("not_found", "no workflow is live; add one to reach.toml; `reach apply`")
    if asked is None:
        if not (default := rules.config.default_workflow):
            raise ReachError(
                "invalid_request",
                f"name one of the workflows ({', '.join(workflows)}), or give one default = true",
            )
        return default
    if asked not in workflows:
        raise ReachError("not_found", f"unknown workflow {asked!r}; {suggest(asked, workflows)}")
    return asked


def check_input(rules: Rules, name: str, data: Data) -> None:
    schema = rules.config.workflows[name].input_schema
    if schema and (problems := rules.problems(schema, data)):
        raise ReachError("invalid_data", f"the data breaks the schema of {name!r}: {problems}")
