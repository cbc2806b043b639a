"""Tasks, the events that are sent to them, and their transitions."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from datetime import datetime

from reach_agents.requests.session import Session
from reach_contracts.audit import Forgotten
from reach_contracts.calls import Stub
from reach_contracts.errors import ReachError
from reach_contracts.events import Published
from reach_contracts.names import new_id
from reach_contracts.payloads import Data
from reach_contracts.replays import Recording
from reach_contracts.requests import operating
from reach_contracts.tasks import (
    Priority,
    StateCount,
    Submitted,
    Task,
    TaskDetail,
    Transition,
    User,
    field_text,
)
from reach_contracts.units import Duration


class TaskRequests(Session):
    async def submit(
        self,
        workflow: str | None,
        data: Data,
        *,
        key: str | None = None,
        priority: Priority = "normal",
        user: User | Data | None = None,
        test: bool = False,
        scope: str | None = None,
    ) -> Submitted:
        """Start a task; it is stored when this returns. In a workflow, one key is one task.

        A `test` task's writes are simulated. `scope` goes before a key that a reader gives.
        """
        return await self._ask(
            operating.Submit,
            id=new_id(),
            workflow=workflow,
            data=data,
            key=key,
            priority=priority,
            user=user,
            test=test,
            scope=scope,
        )

    async def publish(
        self,
        type: str,
        data: Data | None = None,
        *,
        id: str | None = None,
        task_id: str | None = None,
        key: str | None = None,
        workflow: str | None = None,
        seen: datetime | None = None,
    ) -> Published:
        """Send a real outside event, to a task's id, to its key or alias, or to no task.

        Your `id` counts once for each type. An event for a key that no task has yet is held for it.
        With a task's `updated_at` as `seen`, it is refused if the task has changed since.
        """
        if task_id and key:
            raise ReachError("invalid_request", "address the task by its id or its key, not both")
        address = {"task_id": task_id, "key": key, "workflow": workflow, "seen": seen}
        return await self._ask(
            operating.Publish, id=id or new_id(), type=type, data=data or {}, **address
        )

    async def inject(
        self,
        type: str,
        data: Data | None = None,
        *,
        task_id: str | None = None,
        live: bool = False,
        user: User | Data | None = None,
        key: str | None = None,
        priority: Priority = "normal",
        stubs: Sequence[Stub | Data] = (),
        copy_of: str | None = None,
    ) -> Task:
        """Send a test event; `W.S` starts a test task in state S. Returns the task that took it.

        An event for no task gets a stand-in, with an empty `workflow`, to wait for and show.
        `user`, `key`, `priority` and `stubs` are for a task that this starts. It is erased along
        with the task `copy_of`.
        """
        options = {"task_id": task_id, "live": live, "user": user, "stubs": stubs}
        options |= {"key": key, "priority": priority, "copy_of": copy_of}
        return await self._ask(operating.Inject, id=new_id(), type=type, data=data or {}, **options)

    async def elapse(self, task_id: str, time: Duration) -> list[float]:
        """Bring a test task's timers and expiries nearer. Returns the seconds left to each."""
        return await self._ask(operating.Elapse, id=new_id(), task_id=task_id, seconds=time)

    async def recording(self, task_id: str) -> Recording:
        """A task's data as it was submitted, and the results of its calls."""
        return await self._ask(operating.GetRecording, task_id=task_id)

    async def wait(
        self, task_id: str, *, timeout: float | None = None, settled: bool = False
    ) -> Task:
        """Until the task is final or at rest. `settled` also waits for a final task's steps."""
        resting = self._ask(operating.AwaitTask, task_id=task_id, settled=settled)
        try:
            return await asyncio.wait_for(resting, timeout)
        except ReachError as error:
            # To save a look-up, the core takes for an id a key that has the form of one.
            if error.code != "not_found" or (id := (await self.task(task_id)).id) == task_id:
                raise
        return await self.wait(id, timeout=timeout, settled=settled)

    async def cancel(self, task_id: str) -> Task:
        return await self._ask(operating.Cancel, task_id=task_id)

    async def retry(
        self, task_id: str, *, from_state: str | None = None, data: Data | None = None
    ) -> Task:
        """Have a failed task go on, with `data` added. Writes that stand are not repeated.

        By default it goes back to the earliest state whose work its failure undid.
        """
        return await self._ask(
            operating.Retry, id=new_id(), task_id=task_id, state=from_state, data=data or {}
        )

    async def prioritize(self, task_id: str, priority: Priority) -> Task:
        """Change the priority of a task, and of all that it waits for."""
        return await self._ask(operating.Prioritize, task_id=task_id, priority=priority)

    async def forget(self, task_id: str) -> list[str]:
        """Erase the data, key and user of a finished task and its children. Returns their ids."""
        return await self._ask(operating.Forget, task_id=task_id)

    async def forget_user(self, user_id: str) -> Forgotten:
        """Erase a user's finished tasks, and the calls made for them outside any task."""
        return await self._ask(operating.ForgetUser, user=user_id)

    async def task(
        self, task_id: str, *, before: str | None = None, limit: int = operating.MAX_TIMELINE
    ) -> TaskDetail:
        """With its newest `limit` events and calls. If `earlier` is set, pass it as `before`."""
        return await self._ask(operating.GetTask, task_id=task_id, before=before, limit=limit)

    async def tasks(
        self,
        *,
        workflow: str | None = None,
        state: str | None = None,
        key: str | None = None,
        parent_id: str | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
        user: str | None = None,
        unfinished: bool | None = None,
        test: bool | None = None,
        where: Mapping[str, str | float] | Sequence[str] = (),
        search: str | None = None,
        before: str | None = None,
        limit: int = 50,
    ) -> list[Task]:
        """Up to `limit` tasks, newest first, older than the task `before`.

        `where` gives values of declared fields, as a mapping or as `FIELD=VALUE`. `search` gives
        words that must all be in a task's data, key, aliases or user, or its short id.
        """
        if isinstance(where, Mapping):
            where = [f"{field}={field_text(value)}" for field, value in where.items()]
        filters: Data = {"workflow": workflow, "state": state, "key": key, "parent_id": parent_id}
        filters |= {"since": since, "until": until, "user": user, "unfinished": unfinished}
        filters |= {"test": test, "where": where, "search": search}
        return await self._pages(operating.ListTasks, "before", before, limit, filters)

    async def counts(self) -> list[StateCount]:
        """The number of tasks in each state that has any."""
        return await self._ask(operating.CountTasks)

    async def position(self, since: datetime | None = None) -> int:
        """The log's position now, or at `since`: where a watch can start."""
        return (await self._ask(operating.ReadTransitions, since=since)).position

    async def watch(
        self,
        *,
        task_id: str | None = None,
        state: str | None = None,
        since: datetime | None = None,
        after: int | None = None,
    ) -> AsyncIterator[Transition]:
        """Transitions with no gap or repeat, through any outage.

        They start after a position, or at a time; else now, or for one task at its beginning.
        """
        if after is None:
            start = await self._ask(operating.ReadTransitions, since=since, task_id=task_id)
            after = start.position
        while True:
            try:
                page = await self._ask(
                    operating.ReadTransitions, after=after, task_id=task_id, state=state
                )
            except ReachError as error:
                if error.retryable:
                    await asyncio.sleep(0.2)
                    continue
                raise
            for transition in page.transitions:
                yield transition
            after = page.position
