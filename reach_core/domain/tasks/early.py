"""Outside events that come too soon: before their task, or before the state that awaits them.

Each is kept as a timer, which is due when it has waited long enough. Those with no task yet are
kept on a stand-in that goes by the key they were sent to.
"""

from collections.abc import Collection
from datetime import timedelta

from reach_contracts.errors import ReachError
from reach_contracts.names import matches_topic
from reach_contracts.payloads import Data, decode
from reach_contracts.tasks import CANCELLED
from reach_core.domain.items import open_item
from reach_core.domain.rows import TaskRow, Timer
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import history, runaways, steps
from reach_core.domain.unit import EARLY, Unit

_MOST_HELD = 1000


def deliver(unit: Unit, task: TaskRow, event: Data) -> bool:
    """Returns False if the event is kept for a later state. `event`: id, type, data and by."""
    if (
        _awaited_later(unit.rules, task, event["type"])
        and not _is_wanted(task, event["type"])
        and len(task.timers_of("early")) < _MOST_HELD
    ):
        hold(unit, task, event)
        return False
    _emit(unit, task, event)
    return True


def hold(unit: Unit, task: TaskRow, event: Data) -> None:
    if (held := len(task.timers_of("early"))) >= _MOST_HELD:
        raise ReachError("busy", f"{_MOST_HELD} events already wait for this key; submit its task")
    until = unit.now + timedelta(seconds=unit.rules.config.core.hold_early_events)
    task.set_timer(until, "early", **event | {"arrival": [unit.now.timestamp(), held]})


def collect(unit: Unit, task: TaskRow, name: str) -> None:
    """The task has just got this name: give it what was sent there."""
    if not task.test and (mailbox := unit.named(name, EARLY, test=False)):
        for timer, event in _held(mailbox):
            if event["workflow"] in (None, task.workflow):
                mailbox.timers_in_hand.remove(timer)
                deliver(unit, task, event)


def release_awaited(unit: Unit, task: TaskRow) -> None:
    for timer, event in _held(task):
        if not _awaited_later(unit.rules, task, event["type"]):
            task.timers_in_hand.remove(timer)
            _emit(unit, task, event)


def _is_wanted(task: TaskRow, event_type: str) -> bool:
    """Whether a handler waits for it now."""
    waits = (call for call in task.calls_in_hand if call.status == "event")
    return any(event_type in decode(call.args)["types"] for call in waits)


def release_first(unit: Unit, task: TaskRow, types: Collection[str]) -> bool:
    """For a handler that waits: it need not wait for the state too. Returns if there was one."""
    for timer, event in _held(task):
        if event["type"] in types:
            task.timers_in_hand.remove(timer)
            _emit(unit, task, event)
            return True
    return False


def expire(unit: Unit, task: TaskRow, event: Data) -> None:
    if task.workflow:
        _emit(unit, task, event)
    else:
        _alert(unit, task, event, f"no task took {event['type']!r}, sent to {task.key!r}")


def _held(task: TaskRow) -> list[tuple[Timer, Data]]:
    held = [(timer, decode(timer.data)) for timer in task.timers_of("early")]
    return sorted(held, key=lambda pair: pair[1]["arrival"])


def _awaited_later(rules: Rules, task: TaskRow, event_type: str) -> bool:
    workflow = rules.workflow(task.workflow)
    awaiting = {
        state for state, types in workflow.waits.items() if matches_topic(types, event_type)
    }
    if event_type in workflow.direct_events or task.state in awaiting:
        return False
    return bool(awaiting & workflow.reachable_from(task.state))


def _emit(unit: Unit, task: TaskRow, event: Data) -> None:
    runaways.allow_for_answers(unit.rules, task, event["by"])
    history.emit(unit, task, event["type"], event["data"], event["by"], event_id=event["id"])
    # A cancelled task takes no new writes, but a late payment must not go unnoticed.
    reason = "the task was cancelled"
    if task.state == CANCELLED and steps.dismiss_actors(unit, task, reason, since=task.last_seq):
        _alert(unit, task, event, f"{event['type']!r} came for a cancelled {task.workflow}")


def _alert(unit: Unit, task: TaskRow, event: Data, summary: str) -> None:
    detail = {"id": event["id"], "type": event["type"], "data": decode(event["data"])}
    open_item(unit, "alert", summary, detail, task=task)
