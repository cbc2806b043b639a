"""What follows when a call goes wrong. A write is repeated only where that cannot double it."""

import contextlib
import math
import random
from collections.abc import Callable, Mapping
from datetime import timedelta
from functools import partial

from reach_contracts.config import Tool
from reach_contracts.errors import Failure, ReachError, ToolError
from reach_contracts.expressions import evaluate
from reach_contracts.payloads import decode, encode
from reach_contracts.usage import Usage
from reach_core.domain.calls import gates, states
from reach_core.domain.calls.links import link
from reach_core.domain.limits import budgets
from reach_core.domain.limits.lanes import own_buckets, read_lane, retries_of
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import FinishedCall, OpenCall
from reach_core.domain.unit import Unit, UnusedGrant

STILL_RUNNING = "still_running"
_MOST_FALLBACKS = 3
_EXTRA_TRIES_WHEN_THROTTLED = 8
_LONGEST_PAUSE_SECONDS = 3600
_SECONDS_TO_REFUSE = 10  # a model that fails later than this was probably at work


def went_wrong(unit: Unit, call: OpenCall, error: ToolError, *, widespread: bool = False) -> None:
    """A 429 slows only the call's customer, if it has one, unless they are `widespread`."""
    tool = unit.rules.tool(call.tool)
    # A later failure, however clean, does not clear the doubt that an earlier try left.
    call.doubt = call.doubt or (error.maybe_applied and call.effect == "write")
    retries = tool.retries if tool else 0
    if error.code == "rate_limited":
        retries = retries and retries + _EXTRA_TRIES_WHEN_THROTTLED
        if call.lane and call.started_at:
            pause = min(error.retry_after or 1, _LONGEST_PAUSE_SECONDS)
            slowed = read_lane(call.lane).names if widespread else own_buckets(call.lane)
            unit.throttled.append((slowed, pause, call.started_at.timestamp()))
    if tool and error.retryable and call.tries <= retries and (tool.idempotent or not call.doubt):
        backoff = tool.backoff * 2 ** min(call.tries - 1, 10) * random.uniform(0.5, 1.5)
        if _delay(unit, call, tool, error.retry_after or backoff):
            return
    give_up(unit, call, error.failure)


def broke_off(unit: Unit, call: OpenCall, error: ToolError, spent: Usage, *, heard: bool) -> None:
    """A model's answer failed after it had begun, and the provider bills what was written."""
    again = not heard
    try:
        budgets.check(unit, call.payer, spent)
    except ReachError:
        again = False
    states.waste(unit, call, spent)
    if again:
        went_wrong(unit, call, error)
    else:
        message = f"the model's answer broke off: {error.message}"
        states.fail(unit, call, error.failure.model_copy(update={"message": message}))


def may_be_billed(tool: Tool, error: ToolError, took: float) -> bool:
    """Whether a model may have written an answer that never came."""
    was_slow = took >= min(_SECONDS_TO_REFUSE, tool.timeout * 0.9)  # timers fire a little early
    return tool.kind == "model" and error.maybe_applied and was_slow


def went_unanswered(
    unit: Unit, call: OpenCall, error: ToolError, go_on: Callable[[Unit, OpenCall], None]
) -> None:
    """Nothing says what the try used, so its whole reservation is spent."""
    spent = Usage(call.tokens, call.money)
    try:
        budgets.check(unit, call.payer, spent)
    except ReachError as refusal:
        message = f"{error.message}, and is not tried again: {refusal.message}"
        go_on = partial(give_up, failure=error.failure.model_copy(update={"message": message}))
    states.waste(unit, call, spent)
    go_on(unit, call)


def sit_out(unit: Unit, call: OpenCall, seconds: float, cause: ToolError) -> None:
    """The tool's breaker is open. Wait for it at no cost in tries, unless there is another way."""
    call.tries -= 1
    tool = unit.rules.tool(call.tool)
    if tool and not call.doubt and _substitute(unit, call, tool):
        return
    if not (tool and call.task_id and _delay(unit, call, tool, seconds)):
        give_up(unit, call, cause.failure)
    elif gate := retries_of(call):
        # Or its customer's other retries would each use up a grant, only to be turned away.
        unit.throttled.append((gate, seconds, -math.inf))


def turned_back(unit: Unit, call: OpenCall, go_on: Callable[[Unit, OpenCall], None]) -> None:
    """It was granted and not sent. At a limit of two a day, the grant is too dear to lose."""
    if call.lane and call.started_at:
        grant = UnusedGrant(call.lane, call.priority, call.tokens, call.started_at.timestamp())
        unit.unused_grants.append(grant)
    go_on(unit, call)


def requeue(unit: Unit, call: OpenCall) -> None:
    """It missed its moment, and was not sent."""
    call.tries -= 1
    states.enqueue(unit, call)


def retargeted(unit: Unit, call: OpenCall) -> None:
    """It was approved, but its tool has led elsewhere since. It was not sent there."""
    call.tries -= 1
    if call.doubt:
        _ask_what_happened(unit, call, "its tool has led elsewhere since it was approved")
    elif call.undo_due:
        states.enqueue(unit, call)  # which ends it: `withdraw` would take it for one in flight
    else:
        gates.let_through(unit, call)


def give_up(unit: Unit, call: OpenCall, failure: Failure) -> None:
    tool = unit.rules.tool(call.tool)
    is_down = failure.retryable or failure.code == "quota_exhausted"
    if call.doubt:
        # No lookup can prove the absence of a write that may still be on its way.
        _verify_or_ask(unit, call, None if failure.code == STILL_RUNNING else tool, failure.message)
    elif call.role == "undo":
        summary = f"{call.tool} could not undo a write: {failure.message}"
        states.record_outcome(unit, call, failure.code)
        states.hand_to_person(unit, call, "undo_failed", summary, {"undoes": call.parent_id})
    # A substitute is for a tool that is down, not for one that has said no.
    elif not (tool and is_down and _substitute(unit, call, tool)):
        states.fail(unit, call, failure)


def follow_up(unit: Unit, child: OpenCall, ended: FinishedCall) -> None:
    """Give a verify's or fallback's outcome to the call that it was made for."""
    if not (parent := unit.open_calls.get(child.parent_id)):
        return
    failure = Failure.model_validate_json(ended.error) if ended.error else None
    if child.role == "verify":
        _verified(unit, parent, ended, failure)
    elif failure:
        states.fail(unit, parent, failure, binding=ended.binding)
    else:
        states.succeed(unit, parent, ended.result or "null", "fallback", ended.fetched_at)


def _delay(unit: Unit, call: OpenCall, tool: Tool, seconds: float) -> bool:
    waited = (unit.now - (call.queued_at or unit.now)).total_seconds()
    if in_time := waited + seconds <= tool.max_wait:
        states.pause(unit, call, "delayed", unit.now + timedelta(seconds=seconds))
    return in_time


def _substitute(unit: Unit, call: OpenCall, tool: Tool) -> bool:
    """Only for a call that certainly had no effect."""
    if call.role in ("verify", "undo", "watch"):
        return False
    if tool.fallback and call.id.count("~") < _MOST_FALLBACKS:
        other, args = unit.rules.tool(tool.fallback), decode(call.args)
        if other and not unit.rules.problems(other.input_schema, args):
            with contextlib.suppress(ReachError):  # over its budget, it is no way out
                gates.advance(unit, link(unit, call, "fallback", tool.fallback, args))
                return True
    return states.recall(unit, call, tool.stale, "stale")


def _verify_or_ask(unit: Unit, call: OpenCall, tool: Tool | None, reason: str) -> None:
    if not tool or not tool.verify:
        _ask_what_happened(unit, call, reason)
        return
    try:
        args = states.linked_arguments(unit, call, tool.verify.args)
        lookup = link(unit, call, "verify", tool.verify.tool, args)
    except ReachError as error:
        _ask_what_happened(unit, call, f"{reason}; and to verify it, {error.message}")
        return
    # "Absent" means nothing while the write could still be on its way.
    longest_flight = timedelta(seconds=tool.timeout + tool.verify.after)
    states.pause(unit, lookup, "delayed", (call.started_at or unit.now) + longest_flight)


def _verified(unit: Unit, call: OpenCall, lookup: FinishedCall, failure: Failure | None) -> None:
    tool = unit.rules.tool(call.tool)
    if not tool or not tool.verify or (failure and failure.code != "not_found"):
        _ask_what_happened(unit, call, f"its verify failed: {failure and failure.message}")
        return
    result = decode(lookup.result or "null")
    # An object may as well be a record as {"items": []}, so it takes a condition to tell.
    found: object = "none is set" if result and isinstance(result, dict) else bool(result)
    variables = condition_variables(call.agent, decode(call.args), call.acts_for, None)
    variables["result"] = result
    if tool.verify.found and not failure:
        try:
            found = evaluate(tool.verify.found, variables)
        except ReachError as error:
            found = error.message
    if found is True:
        _take_as_done(unit, call, tool, lookup, variables)
    elif found is not False:
        _ask_what_happened(unit, call, f"verify.found gave no true or false, but: {found}")
    else:
        call.doubt = False
        absent = f"{call.tool!r} was sent {call.tries} times and never took effect"
        went_wrong(unit, call, ToolError("not_applied", absent, retryable=True))


def _take_as_done(
    unit: Unit, call: OpenCall, tool: Tool, lookup: FinishedCall, variables: Mapping[str, object]
) -> None:
    result = lookup.result or "null"
    if tool.verify and tool.verify.result:
        try:
            result = encode(evaluate(tool.verify.result, variables), "verify.result")
        except ReachError as error:
            _ask_what_happened(unit, call, f"its verify found it, but {error.message}")
            return
    # The lookup's result has not been through this tool's own filters.
    states.succeed(unit, call, "null" if tool.screened else result, "verified")


def _ask_what_happened(unit: Unit, call: OpenCall, reason: str) -> None:
    summary = f"{call.tool} may or may not have taken effect: {reason}"
    detail = {"idempotency_key": call.key, "sent_at": call.started_at}
    states.record_outcome(unit, call, "unknown")
    states.hand_to_person(unit, call, "unknown_outcome", summary, detail, status="unknown")
