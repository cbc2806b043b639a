"""What the asker of a call is told."""

from collections.abc import Collection
from datetime import datetime, timedelta

from orjson import Fragment

from reach_contracts.calls import HOLD_LIMIT
from reach_contracts.errors import Failure, Pending
from reach_contracts.payloads import HEAVY_BYTES
from reach_core.domain.rows import FinishedCall, OpenCall
from reach_core.domain.unit import Unit

PRUNED = Failure(code="pruned", message="the call succeeded, but its result is no longer kept")


def outcome_of(unit: Unit, call: FinishedCall, *, replayed: bool = False) -> object:
    if call.error:
        return Failure.model_validate_json(call.error)
    if call.result is None:
        return PRUNED
    return {
        "id": call.id,
        "tool": call.tool,
        "data": Fragment(call.result),
        "source": call.source,
        "replayed": replayed,
        "age": (unit.now - call.fetched_at).total_seconds(),
        "latency": (call.finished_at - (call.started_at or call.finished_at)).total_seconds(),
        "trace_id": call.trace_id,
        "view": unit.rules.view_of(call.tool),
    }


def acknowledgement_of(call: OpenCall | FinishedCall) -> object:
    """For an asker who does not wait for the outcome."""
    blank = {"data": None, "source": "started", "age": 0, "latency": 0}
    return {"id": call.id, "tool": call.tool, "trace_id": call.trace_id, **blank}


def still_open(unit: Unit) -> list[OpenCall]:
    """The calls whose askers should hear what they wait for."""
    admitted = {call.id: call for call in unit.calls_to_run}
    reported = {call.id: call for call in unit.calls_to_report if call.id in unit.open_calls}
    # A call admitted at once needs no word, unless its asker waits for one to send the next.
    calls = [each for each in reported.values() if each.id not in admitted or _is_heavy(each)]
    # One admitted after a wait must not park now.
    return calls + [call for call in admitted.values() if call.lane and call.id not in reported]


def _is_heavy(call: OpenCall) -> bool:
    return len(call.args.encode()) > HEAVY_BYTES // 2  # its request had more than the arguments


def report_waits(unit: Unit, calls: list[OpenCall], crowded: Collection[str]) -> None:
    """Say what each waits for, and when to park. `crowded` agents have steps with no slot."""
    asked_of_people = {call.root_id: call for call in unit.calls_to_report if call.item_id}
    for call in calls:
        awaited = asked_of_people.get(call.id, call)
        pending = Pending(
            reason=awaited.status,
            call_id=call.id,
            item_id=awaited.item_id,
            park_after=_park_after(awaited, unit.now, call.agent in crowded),
        )
        unit.tell_asker(call, pending)


def _park_after(call: OpenCall, now: datetime, slots_are_wanted: bool) -> float | None:
    """Parking costs a rerun, so a step sits out a short wait unless others need its slot."""
    # What an agent's own code did before is not journalled, so a rerun could not skip it.
    if call.status == "running" or call.tool == HOLD_LIMIT:
        return None
    ends_soon = call.due_at and call.due_at < now + timedelta(seconds=1)
    if call.item_id or (call.status in ("event", "sleeping") and not ends_soon):
        return 0
    return 0.05 if slots_are_wanted and call.status != "held" else 1
