"""Erasing a task's data from every table. That it ran, and through which states, stays."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import Forget
from reach_core.admin.retention import take_turn
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.unit import no_such_task
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def forget(pool: Pool, request: Forget, caller: Caller) -> list[str]:
    async with pool.acquire() as connection, connection.transaction():
        await take_turn(connection)
        ids: list[str] = []
        # It may grow while we wait for its locks.
        while ids != (family := await connection.fetchval(SQL["family"], request.task_id)):
            await connection.execute(SQL["lock"], ids := family)
        members = {row["id"]: row for row in await connection.fetch(SQL["describe"], ids)}
        if request.task_id not in members:
            raise no_such_task(request.task_id)
        if parent := members[request.task_id]["parent"]:
            raise ReachError("invalid_request", f"its parent has its data too; forget {parent}")
        for member in members.values():
            if member["busy"]:
                raise ReachError(
                    "in_use", f"task {member['id']} still needs its data; let it end, or cancel it"
                )
        await connection.execute(SQL["erase"], ids)
        await connection.execute(SQL["record"], ids, caller.label)
    return [member["id"] for member in members.values() if member["workflow"]]
