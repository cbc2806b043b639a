"""What can happen to a step."""

import random
from datetime import timedelta

from reach_contracts.calls import HOLD_LIMIT
from reach_contracts.errors import last_line
from reach_contracts.payloads import Data, decode
from reach_core.domain.calls import states
from reach_core.domain.items import close_item, open_item
from reach_core.domain.rows import AWAITING, CallStatus, Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import history, suspects
from reach_core.domain.timer_kinds import NEVER
from reach_core.domain.unit import Unit

_MAX_BACKOFF_SECONDS = 300
_ASKING: tuple[CallStatus, ...] = ("approval", "question")


def finish(unit: Unit, task: TaskRow, step: Step, *, abandoned: bool = False) -> None:
    """The event is no longer owed. Calls left unsent never go, but for those that it started."""
    task.steps_in_hand.remove(step)
    _end_trial(unit, step)
    for timer in task.timers_in_hand:
        if timer.due_at == NEVER:
            timer.due_at = unit.now
    if step.status == "delayed":
        for timer in task.timers_of("retry"):
            if decode(timer.data)["agent"] == step.agent:
                task.timers_in_hand.remove(timer)
    for call in list(task.calls) if step.runs else ():
        if step.made(call) and (abandoned or not call.announce):
            states.withdraw(unit, call)
    for item in list(task.items):
        if item.kind in ("dead_step", "runaway") and (item.agent, item.step) == (
            step.agent,
            step.seq,
        ):
            close_item(unit, item)


def acts(rules: Rules, step: Step) -> bool:
    """Whether its agent can do anything about its event, and does not only listen."""
    agent = rules.config.agents.get(step.agent)
    return not agent or agent.can_act


def dismiss_actors(unit: Unit, task: TaskRow, reason: str, since: int = 0) -> list[Step]:
    """Agents that can act lose their steps; those that only listen still hear every event."""
    acting = [step for step in task.steps if step.seq >= since and acts(unit.rules, step)]
    for step in acting:
        skip(unit, task, step, reason)
    return acting


def report_unhandled(unit: Unit, task: TaskRow, dropped: list[Step], reason: str) -> None:
    """A state's event ends with its state. Any other has brought news that nobody acted on."""
    config = unit.rules.config
    for type in dict.fromkeys(step.type for step in dropped):
        if type not in config.state_events and type not in config.core_events:
            missed = [{"agent": s.agent, "seq": s.seq} for s in dropped if s.type == type][:100]
            detail = {"type": type, "steps": missed}
            open_item(unit, "alert", f"{type!r} was not handled: {reason}", detail, task=task)


def skip(unit: Unit, task: TaskRow, step: Step, reason: str) -> None:
    history.note(unit, task, step, "skipped", reason=reason)
    finish(unit, task, step, abandoned=True)


def fail(unit: Unit, task: TaskRow, step: Step, error: str, retryable: bool) -> None:
    policy = unit.rules.permissions.grants(step.agent)
    step.failures += 1
    _end_run(unit, task, step)
    unit.lapsed.append(step)
    if not retryable or step.failures >= policy.attempts:
        _bury(unit, task, step, error)
        return
    delay = min(policy.backoff * 2 ** min(step.failures - 1, 30), _MAX_BACKOFF_SECONDS)
    due_at = unit.now + timedelta(seconds=delay * random.uniform(0.8, 1.2))
    step.status = "delayed"
    task.set_timer(due_at, "retry", agent=step.agent)
    history.note(unit, task, step, "failed", error=error, attempt=step.failures)


def offer_again(unit: Unit, task: TaskRow, step: Step) -> None:
    _end_run(unit, task, step)
    step.status = "delayed"
    task.set_timer(unit.now + timedelta(seconds=random.random() / 2), "retry", agent=step.agent)


def retry_when_due(unit: Unit, task: TaskRow, timer: Data) -> None:
    for step in task.steps_in_hand:
        if step.agent == timer["agent"] and step.status == "delayed":
            step.status = "ready"


def park(unit: Unit, task: TaskRow, step: Step, call_ids: list[str]) -> None:
    """Free the slot until one of these calls ends. One may have ended already."""
    _end_run(unit, task, step)
    if {call.id for call in task.calls}.issuperset(call_ids):
        step.status, step.parked_on = "parked", call_ids
        _withdraw_left_out(unit, task, step, call_ids)
    else:
        step.status = "ready"


def _withdraw_left_out(unit: Unit, task: TaskRow, step: Step, call_ids: list[str]) -> None:
    """Nobody is left to approve or answer what only an earlier run asked for."""
    calls = [call for call in task.calls if step.made(call) and call.role == "call"]
    # Behind a limit or an outage, this run may not have got as far as the earlier one.
    if all(call.status in _ASKING + AWAITING for call in calls if call.id in call_ids):
        for call in calls:
            if (
                call.status in _ASKING
                and not call.announce
                and call.lease not in (None, step.lease)
            ):
                states.withdraw(unit, call)


def wake_askers(task: TaskRow) -> None:
    """The task has moved. Only a rerun can tell whether a step still needs its person."""
    asked = task.calls_in_the_inbox()
    for step in task.steps_in_hand:
        if step.status == "parked" and not asked.isdisjoint(step.parked_on or ()):
            step.status = "ready"


def take_back(unit: Unit, task: TaskRow, step: Step) -> None:
    _end_run(unit, task, step)
    step.status = "ready"


def lose(unit: Unit, task: TaskRow, step: Step, crash: suspects.Crash) -> None:
    """Its replica has died. That uses up none of its attempts."""
    if suspects.note_crash(step, crash):
        _end_run(unit, task, step)
        error = (
            f"task {task.id} kills its process, which died {step.crashes} times, also when this "
            "step ran alone; look in the agent's log for an exit, a segfault, a lack of memory or "
            "the stack of code that held the GIL"
        )
        _bury(unit, task, step, error)
    else:
        take_back(unit, task, step)
        history.note(unit, task, step, "lost")


def time_out(unit: Unit, task: TaskRow, step: Step, seconds: float) -> None:
    error = f"the handler was still running after {seconds:g} s (agents.{step.agent}.timeout)"
    fail(unit, task, step, error, retryable=True)


def give_up_as_hung(unit: Unit, task: TaskRow, step: Step, seconds: float) -> None:
    error = (
        f"the handler neither ended nor made a call for {seconds / 60:.0f} minutes; "
        f"if it needs longer, set agents.{step.agent}.timeout"
    )
    fail(unit, task, step, error, retryable=True)


def stop_runaway(unit: Unit, task: TaskRow, step: Step, reason: str) -> None:
    _end_run(unit, task, step)
    step.status = "dead"
    history.note(unit, task, step, "dead", error=reason)
    summary = f"{step.agent} was stopped at {step.type}: {reason}"
    open_item(unit, "runaway", summary, {"event": step.type}, task=task, step=step)


def _end_run(unit: Unit, task: TaskRow, step: Step) -> None:
    step.holder = None
    _end_trial(unit, step)
    for call in list(task.calls):
        if call.tool == HOLD_LIMIT and step.made(call):
            states.withdraw(unit, call)


def _end_trial(unit: Unit, step: Step) -> None:
    if step.company is not None:
        unit.agents_with_suspects.add(step.agent)


def _bury(unit: Unit, task: TaskRow, step: Step, error: str) -> None:
    step.status = "dead"
    history.note(unit, task, step, "dead", error=error)
    summary = f"{step.agent} could not handle {step.type}: {last_line(error)}"
    detail = {"event": step.type, "attempts": step.failures + step.crashes, "error": error}
    open_item(unit, "dead_step", summary, detail, task=task, step=step)
