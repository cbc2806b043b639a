"""Events from outside: published for real, or injected as tests."""

from reach_contracts.errors import ReachError
from reach_contracts.events import Published
from reach_contracts.payloads import Data, encode, fingerprint
from reach_contracts.replays import MAX_STUB_BYTES
from reach_contracts.requests.operating import Inject, Publish
from reach_core.domain.callers import Caller
from reach_core.domain.pseudonyms import forgotten
from reach_core.domain.rows import TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import actions, early, history, transitions
from reach_core.domain.tasks.backlog import Backlog
from reach_core.domain.tasks.listeners import unheard
from reach_core.domain.tasks.receipts import Receipt
from reach_core.domain.tasks.submit import check_input, create, stand_in, workflow_name
from reach_core.domain.unit import ALIAS, COPY_OF, EARLY, EVENT_ID, Change, Unit


def publish(backlog: Backlog, request: Publish, caller: Caller) -> Change:
    def decide(unit: Unit) -> Published:
        receipt = Receipt.of(unit.rules.installation, request, caller)
        if earlier := receipt.earlier(unit):
            task_id = earlier.id if earlier.workflow else None
            return Published(id=request.id, task_id=task_id, status="duplicate")
        event = _checked(unit.rules, request, caller)
        task = _addressee(unit, request)
        if not task and request.key and (erased := _erased(unit, request.key, request.workflow)):
            return Published(id=request.id, task_id=erased.id, status="duplicate")
        if task:
            actions.check_state(unit.rules, task, request.type)
            if request.seen and task.updated_at > request.seen:
                name = task.key or task.id
                raise ReachError("conflict", f"{name} has changed since you saw it; look again")
        elif not request.key:
            backlog.check_room(unit.rules, event_type=request.type)
        if request.key and not task:
            task, delivered = _mailbox(unit, request.key), False
            early.hold(unit, task, event | {"workflow": request.workflow})
        else:
            if not task:
                task = stand_in(unit)
                task.origin = fingerprint(unit.rules.installation, request.id, receipt.series)
            delivered = early.deliver(unit, task, event)
        receipt.keep(unit, task)
        task_id = task.id if task.workflow else None
        # A real event is never turned away for this: it is a fact, which the log must keep.
        warning = unheard(unit.rules, request.type, for_task=bool(request.task_id or request.key))
        return Published(
            id=request.id,
            task_id=task_id,
            status="delivered" if delivered else "held",
            warning=warning,
        )

    names = [*filter(None, [request.id, request.key, request.former_id])]
    return Change(decide, request.task_id, names=names, whole=True)


def inject(request: Inject, caller: Caller) -> Change:
    def start_test_task(unit: Unit) -> TaskRow:
        if known := unit.tasks.get(request.id):
            return known
        stubs = encode(request.stubs, "the stubs", MAX_STUB_BYTES, 80) if request.stubs else None
        if request.type in unit.rules.config.state_events:
            name, state = unit.rules.config.state_events[request.type]
            if request.live:
                raise ReachError("denied", "a state starts only test tasks; use `reach submit`")
            unit.rules.permissions.check_priority(caller.role, caller.name, request.priority)
            if state == unit.rules.config.workflows[name].start:
                check_input(unit.rules, name, request.data)
            task = create(
                unit,
                request.id,
                name,
                request.data,
                request.priority,
                request.user,
                key=request.key,
                test=True,
            )
            transitions.enter(unit, task, state, caller.label)
        else:
            event = _checked(unit.rules, request, caller)
            task = create(unit, request.id, "", {}, user=request.user, test=not request.live)
            early.deliver(unit, task, event)
        task.stubs = stubs if task.test else None
        if request.copy_of and task.test:
            unit.name(task, f"{COPY_OF}{request.copy_of}", f"{EVENT_ID} {task.id}")
        return task

    def add_to_task(unit: Unit) -> TaskRow:
        task, event = unit.task(request.task_id or ""), _checked(unit.rules, request, caller)
        if not task.test and not request.live:
            raise ReachError(
                "denied", f"task {task.id} is real, so its agents would really act; add --live"
            )
        if not unit.named(request.id, EVENT_ID, task.test):
            actions.check_state(unit.rules, task, request.type)
            unit.name(task, request.id, EVENT_ID)
            early.deliver(unit, task, event)
        return task

    if request.task_id:
        return Change(add_to_task, request.task_id, names=[request.id], whole=True)
    return Change(start_test_task, request.id, whole=True)


def _checked(rules: Rules, request: Publish | Inject, caller: Caller) -> Data:
    if request.type in rules.config.state_events:
        raise ReachError(
            "denied",
            f"{request.type!r} is a state, which only a transition announces; "
            "`reach inject` it without a task to start a test task there",
        )
    real = isinstance(request, Publish) or request.live
    if real and request.type in rules.config.core_events:
        raise ReachError("denied", f"only the core announces {request.type!r}")
    # A declared type may be meant for a plain consumer, of which the core knows nothing.
    if isinstance(request, Inject) and request.type not in rules.config.events:
        for_task = bool(request.task_id)
        if why := unheard(rules, request.type, for_task=for_task, or_state=not for_task):
            raise ReachError("not_found", why)
    data = history.checked_event(rules, request.type, request.data)
    return {"id": request.id, "type": request.type, "data": data, "by": caller.label}


def _addressee(unit: Unit, request: Publish) -> TaskRow | None:
    if request.workflow:
        workflow_name(unit.rules, request.workflow)
    if request.task_id:
        if unit.task(request.task_id).test:
            raise ReachError("denied", "that task is a test; use `reach inject --task`")
        return unit.task(request.task_id)
    found = {
        task.id: task
        for name in unit.names.get(request.key or "", ())
        if not name.test and not name.space.startswith((EARLY, EVENT_ID))
        if (task := unit.tasks.get(name.task_id)) and request.workflow in (None, task.workflow)
    }
    if len(found) > 1:
        choices = ", ".join(f"{task.id} ({task.workflow})" for task in found.values())
        raise ReachError(
            "ambiguous",
            f"{request.key!r} names several tasks: {choices}; give --workflow or --task",
        )
    return next(iter(found.values()), None)


def _erased(unit: Unit, key: str, workflow: str | None) -> TaskRow | None:
    """An event for a forgotten task would be held, under its key, for one that never comes."""
    spaces = [ALIAS, *([workflow] if workflow else unit.rules.config.workflows)]
    return next(filter(None, (forgotten(unit, key, space, test=False) for space in spaces)), None)


def _mailbox(unit: Unit, key: str) -> TaskRow:
    if not (mailbox := unit.named(key, EARLY, test=False)):
        mailbox = stand_in(unit, key)
        unit.name(mailbox, key, EARLY)
    return mailbox
