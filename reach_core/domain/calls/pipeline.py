"""The way in for every call. `gates` lets it go, `jobs.runner` sends it, `outcomes` ends it."""

from reach_contracts.calls import WAIT, WAITING_TOOLS
from reach_contracts.errors import ReachError
from reach_contracts.requests.working import Call
from reach_contracts.usage import Usage
from reach_core.domain.callers import Caller
from reach_core.domain.calls import checks, gates, inheritance, journal, states
from reach_core.domain.calls.checks import Asked, Checked
from reach_core.domain.calls.replies import acknowledgement_of
from reach_core.domain.limits import budgets
from reach_core.domain.rules import Rules
from reach_core.domain.unit import LATER, Change, Unit


def _check(unit: Unit, asked: Asked) -> Checked:
    """The stages that need only the task."""
    task, step = checks.fence(unit, asked)
    tool = checks.authorize(unit.rules, asked, task)
    call = checks.complete(unit, asked, tool, task, step)
    unit.rules.permissions.check_call(asked.agent, asked.tool, call.variables)
    if asked.tool in WAITING_TOOLS:
        checks.authorize_wait(unit.rules, call)
    return inheritance.with_earlier_ids(call) if task and task.retries else call


def _accept(unit: Unit, call: Checked) -> object:
    """The stages that need its earlier calls too."""
    try:
        checks.fence(unit, call.asked)  # a change before this one may have ended its run
        if call.task and call.task.retries:
            call = inheritance.take_over(unit, call)
        if (reply := journal.replay(unit, call)) is not None:
            return reply
    except ReachError as refusal:
        return checks.refuse(unit, call.asked, refusal)
    try:
        budgets.check(unit, call.payer, call.estimate)
        checks.lockout(unit, call)
    except ReachError as refusal:
        return _refuse_for_now(unit, call, refusal)
    intent = journal.record(unit, call)
    gates.advance(unit, intent)
    return acknowledgement_of(intent) if intent.announce else LATER


def _refuse_for_now(unit: Unit, call: Checked, refusal: ReachError) -> object:
    """Time lifts it, so it is stored: a handler that went on without the call must do so again."""
    failure = checks.refuse(unit, call.asked, refusal)
    if not call.step or call.asked.request.announce:
        return failure
    states.fail(unit, journal.record(unit, call._replace(estimate=Usage())), failure)
    return LATER


def call(rules: Rules, request: Call, caller: Caller) -> Change:
    asked = checks.identify(rules, request, caller)

    def prepare(unit: Unit, change: Change) -> None:
        try:
            call = _check(unit, asked)
        except ReachError as error:
            refusal = error
            change.decide = lambda unit: checks.refuse(unit, asked, refusal)
            return
        change.decide = lambda unit: _accept(unit, call)
        change.call_ids = call.asked.ids
        change.journal, change.memo = call.needs_journal, call.memo
        if asked.tool == WAIT and call.step:
            change.awaits = call.step, request.args["types"]
        change.payer = call.payer if any(call.estimate) else None

    task_id = request.step.task_id if request.step else None
    return Change(lambda _: LATER, task_id, call_ids=asked.ids, prepare=prepare)
