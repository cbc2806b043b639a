"""Callers who wait for a task to come to rest."""

import time

from reach_bus.coalescer import Coalescer
from reach_contracts.errors import Pending
from reach_contracts.requests.operating import AwaitTask
from reach_core.db.pool import OUTAGES, Pool
from reach_core.domain.callers import Caller
from reach_core.domain.rows import ShownTask
from reach_core.domain.unit import LATER, no_such_task
from reach_core.store.columns import columns_of
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_RESTING_OR_MISSING = SQL["resting_or_missing"].format(task=columns_of(ShownTask).listed())
_HELD = Pending(reason="task")
_FORGET_SECONDS = 15  # callers who still care have asked again by then


class Waiters:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._waiting: dict[str, dict[tuple[str, int], tuple[Caller, bool, float]]] = {}
        self._checks = Coalescer(self._check, (1024,))

    def add(self, request: AwaitTask, caller: Caller) -> object:
        waiters = self._waiting.setdefault(request.task_id, {})
        key = (caller.queue, caller.request_id)
        renewed = key in waiters
        waiters[key] = (caller, request.settled, time.monotonic())
        self._checks.add(request.task_id)
        return _HELD if renewed else LATER

    def came_to_rest(self, task_ids: list[str]) -> None:
        for task_id in task_ids:
            if task_id in self._waiting:
                self._checks.add(task_id)

    async def forget_the_departed(self) -> None:
        cutoff = time.monotonic() - _FORGET_SECONDS
        self._waiting = {
            task_id: current
            for task_id, waiters in self._waiting.items()
            if (current := {key: each for key, each in waiters.items() if each[2] > cutoff})
        }

    async def _check(self, task_ids: list[str]) -> None:
        try:
            records = await self._pool.fetch(_RESTING_OR_MISSING, task_ids)
        except OUTAGES:
            return  # the callers will ask again
        for task_id, at_rest, *columns in records:
            task = ShownTask(*columns)
            waiters = self._waiting.get(task_id, {})
            for key, (caller, settled, _) in list(waiters.items()):
                if task.id is None:
                    caller.reply(no_such_task(task_id).failure)
                elif at_rest or (task.final and task.workflow and not settled):
                    caller.reply(task)
                else:
                    continue
                del waiters[key]
            if not waiters:
                self._waiting.pop(task_id, None)
