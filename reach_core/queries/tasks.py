"""Looking at tasks."""

from reach_contracts.requests.operating import CountTasks, GetTask
from reach_core.db.pool import Pool, snapshot
from reach_core.domain.callers import Caller
from reach_core.domain.rows import TaskRow
from reach_core.domain.unit import no_such_task
from reach_core.queries import timeline
from reach_core.store import census
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class TaskQueries:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def count(self, _request: CountTasks, _: Caller) -> object:
        await census.catch_up(self._pool)
        return [dict(row) for row in await self._pool.fetch(SQL["counts"])]

    async def show(self, request: GetTask, _: Caller) -> object:
        task_id = request.task_id
        async with snapshot(self._pool) as connection:
            if not (row := await connection.fetchrow(SQL["task"], task_id)):
                raise no_such_task(task_id)
            task = TaskRow(*row)
            page = await timeline.page(connection, task, request)
            steps = await connection.fetch(SQL["steps"], task_id, request.limit)
        more = steps[0]["owed"] - len(steps) if steps else 0
        return task.to_wire() | page | {"steps": [*map(dict, steps)], "more_steps": more}
