"""What scenarios and replays need of the core: recorded results, and time that passes at once."""

from datetime import timedelta

from orjson import Fragment

from reach_contracts.errors import ReachError
from reach_contracts.replays import MAX_STUB_BYTES
from reach_contracts.requests.operating import Elapse, GetRecording
from reach_core.callers import Caller
from reach_core.db.pool import Pool
from reach_core.db.queries import queries_beside
from reach_core.store.records import Timer
from reach_core.store.unit import EVENT_ID, Change, Unit, no_such_task

SQL = queries_beside(__file__)


async def recording(pool: Pool, request: GetRecording, _: Caller) -> object:
    if not (task := await pool.fetchrow(SQL["input"], request.task_id)):
        raise no_such_task(request.task_id)
    if task["bytes"] > MAX_STUB_BYTES:
        raise ReachError(
            "too_large",
            f"task {request.task_id} has {task['bytes']:,} bytes of data and results, and a "
            f"replay takes {MAX_STUB_BYTES:,}; write a scenario for it instead",
        )
    results = await pool.fetch(SQL["results"], request.task_id)
    return {
        "input": Fragment(task["input"]),
        "results": {call_id: Fragment(result) for call_id, result in results},
    }


def elapse(request: Elapse, _: Caller) -> Change:
    def decide(unit: Unit) -> list[float]:
        task = unit.task(request.task_id)
        if not task.test:
            raise ReachError("denied", f"task {task.id} is real; only a test's time can be skipped")
        skipped = timedelta()
        if request.seconds and not unit.named(request.id, EVENT_ID, test=True):
            unit.name(task, request.id, EVENT_ID)
            skipped = timedelta(seconds=request.seconds)
        deadlines = []
        for timer in [each for each in task.timers if each.kind in ("timeout", "emit", "early")]:
            deadlines.append(timer.due_at - skipped)
            if skipped:
                task.timers.remove(timer)
                task.timers.append(Timer(task.id, deadlines[-1], timer.kind, timer.data))
        for call in task.calls:
            if call.item_id and call.due_at:
                call.due_at -= skipped
                deadlines.append(call.due_at)
        return sorted((deadline - unit.now).total_seconds() for deadline in deadlines)

    return Change(decide, request.task_id, names=[request.id], whole=True, journal=True)
