"""What the asker of a call is told."""

from datetime import datetime

from orjson import Fragment

from reach_bus.frames import Pending
from reach_contracts.errors import Failure
from reach_core.store.records import FinishedCall, OpenCall
from reach_core.store.unit import Unit

# A step keeps its slot through a shorter wait, because parking costs a rerun.
PARK_AFTER_SECONDS = 1.0


def outcome_of(call: FinishedCall, now: datetime, *, replayed: bool = False) -> object:
    if call.error:
        return Failure.model_validate_json(call.error)
    return {
        "id": call.id,
        "tool": call.tool,
        "data": Fragment(call.result or "null"),
        "source": call.source,
        "replayed": replayed,
        "age": (now - call.finished_at).total_seconds(),
        "latency": (call.finished_at - (call.started_at or call.finished_at)).total_seconds(),
        "trace_id": call.trace_id,
    }


def report_waits(unit: Unit, congested: set[tuple[str, int]]) -> None:
    """Tell askers whose calls are still open what those wait for, and whether to park."""
    admitted = {call.id: call for call in unit.calls_to_run}
    reported = {call.id: call for call in unit.calls_to_report if call.id in unit.open_calls}
    # A call admitted at once needs no word; one admitted after a wait must not park now.
    calls = [call for call in reported.values() if call.id not in admitted]
    calls += [call for call in admitted.values() if call.lane and call.id not in reported]
    for call in calls:
        if call.asker and call.request_id is not None:
            delay = _park_after(call, unit.now, congested)
            reason = "person" if call.item_id else call.status
            pending = Pending(
                reason=reason, call_id=call.id, item_id=call.item_id, park_after=delay
            )
            unit.replies.append((call.asker, call.request_id, pending))


def _park_after(call: OpenCall, now: datetime, congested: set[tuple[str, int]]) -> float | None:
    if call.status == "running":
        return None
    if call.item_id or (call.status == "waiting" and (call.lane, call.priority) in congested):
        return 0
    return PARK_AFTER_SECONDS
