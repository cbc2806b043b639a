"""What a task was given, for a replay of it."""

from orjson import Fragment

from reach_contracts.errors import ReachError
from reach_contracts.replays import MAX_STUB_BYTES
from reach_contracts.requests.operating import GetRecording
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.unit import no_such_task
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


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
