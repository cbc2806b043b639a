"""What a Python tool may see of tasks, and do to them."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import ValidationError

from reach_contracts.errors import ReachError, ToolError, explain
from reach_contracts.events import Published
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.requests import Request, operating
from reach_contracts.tasks import Priority, Task, User

ReplyT = TypeVar("ReplyT")
Send = Callable[[Request[Any]], Awaitable[Any]]


def scope_of(tasks: "ToolTasks") -> tuple[Send | None, tuple[Sequence[str], bool, float]]:
    """How it asks, and what another process needs beside the call's context to make its like."""
    return tasks._send, (tasks._workflows, tasks._writes, tasks._called_at)


@dataclass(slots=True, eq=False)
class ToolTasks:
    """The tasks within one call's reach. Any other reads as not found.

    They are of the tool's `workflows`, as real as the calling task, and its user's own unless it
    acts for an admin or for nobody.
    """

    _send: Send | None = None
    _workflows: Sequence[str] = ()
    _writes: bool = False
    _test: bool = False
    _user: User | None = None
    _key: str = ""
    _called_at: float = 0  # in seconds since 1970
    _made: Counter[str] = field(default_factory=Counter)
    _written: bool = False

    async def get(self, task_id: str) -> Task:
        try:
            task = await self._ask(operating.GetTask, task_id=task_id, limit=1)
            if self._shows(task):
                return Task(**dict(task))  # without its history and calls
        except ToolError as error:
            if error.code != "not_found":
                raise
        raise self._refusal("not_found", f"no task has the id {task_id!r}")

    async def list(
        self,
        workflow: str,
        *,
        state: str | None = None,
        key: str | None = None,
        parent_id: str | None = None,
        limit: int = 50,
    ) -> list[Task]:
        """Up to `limit` tasks, newest first. `key` also matches an alias."""
        self._check_declared(workflow)
        filters: Data = {"workflow": workflow, "state": state, "key": key, "parent_id": parent_id}
        # The index may have to catch up first, so it is asked only for a few among many.
        if (self._owner or self._test) and not (key or parent_id):
            filters |= {"user": self._owner or None, "test": self._test}
        found: list[Task] = []
        before, hidden = None, 0
        while len(found) < limit:
            size = min(limit + hidden, operating.MAX_PAGE)
            page = await self._ask(operating.ListTasks, **filters, before=before, limit=size)
            if not page:
                break
            shown = [task for task in page if self._shows(task)]
            found += shown
            before, hidden = page[-1].id, hidden + len(page) - len(shown)
        return found[:limit]

    async def wait(self, task_id: str, *, timeout: float | None = None) -> Task:
        """The task once it is final or at rest, or else as it is after `timeout` seconds."""
        await self.get(task_id)
        try:
            return await asyncio.wait_for(self._ask(operating.AwaitTask, task_id=task_id), timeout)
        except TimeoutError:
            return await self.get(task_id)

    async def submit(
        self,
        workflow: str,
        data: Data,
        *,
        key: str | None = None,
        priority: Priority = "normal",
        user: User | None = None,
    ) -> Task:
        """Start a task, by default for the calling task's user."""
        self._check_declared(workflow)
        user = user or self._user
        if self._owner is not None and user and (user.id != self._owner or user.admin):
            raise self._refusal("denied", f"this call can start tasks only for {self._owner!r}")
        # Tasks are listed by id, so it starts with a time, as `new_id` does.
        moment = int(self._called_at * 1e6)
        task_id = f"{moment:013x}{self._next_id('submit', workflow, key)[:19]}"
        fields = {"workflow": workflow, "data": data, "key": key, "priority": priority}
        return await self._write(operating.Submit, id=task_id, user=user, **fields)

    async def publish(
        self, task_id: str, type: str, data: Data | None = None, *, id: str | None = None
    ) -> Published:
        """Send an outside event to a task. With an `id`, it counts once among all calls."""
        id = id or self._next_id("publish", task_id, type)
        await self.get(task_id)
        fields = {"type": type, "data": data or {}, "task_id": task_id}
        return await self._write(operating.Publish, id=id, **fields)

    async def cancel(self, task_id: str) -> Task:
        await self.get(task_id)
        return await self._write(operating.Cancel, task_id=task_id)

    async def prioritize(self, task_id: str, priority: Priority) -> Task:
        await self.get(task_id)
        return await self._write(operating.Prioritize, task_id=task_id, priority=priority)

    @property
    def _owner(self) -> str | None:
        return self._user.id if self._user and not self._user.admin else None

    def _shows(self, task: Task) -> bool:
        theirs = self._owner is None or bool(task.user and task.user.id == self._owner)
        return theirs and task.workflow in self._workflows and task.test == self._test

    def _check_declared(self, workflow: str) -> None:
        if workflow not in self._workflows:
            remedy = "add it to the tool's `workflows`"
            raise self._refusal("denied", f"this tool may not reach {workflow!r}; {remedy}")

    def _next_id(self, *purpose: object) -> str:
        """The same on a resend of the call, even if it leaves out a request for another purpose."""
        stem = fingerprint(self._key, *purpose)
        self._made[stem] += 1
        return fingerprint(stem, self._made[stem])

    async def _write(self, kind: type[Request[ReplyT]], /, **fields: object) -> ReplyT:
        if not self._writes:
            raise self._refusal("denied", 'a read cannot change tasks; give it effect = "write"')
        reply = await self._ask(kind, **fields)
        self._written = True
        return reply

    async def _ask(self, kind: type[Request[ReplyT]], /, **fields: object) -> ReplyT:
        if not self._send:
            raise self._refusal("denied", "this tool reaches no tasks; list its `workflows`")
        try:
            reply: ReplyT = await self._send(kind.model_validate(fields))
        except ValidationError as error:
            raise self._refusal("invalid_request", explain(error)) from None
        except ReachError as error:
            raise self._refusal(error.code, error.message, error.retryable) from None
        return reply

    def _refusal(self, code: str, message: str, retryable: bool = False) -> ToolError:
        """If it escapes the tool after an earlier write, the call did not fail without effect."""
        return ToolError(code, message, retryable=retryable, maybe_applied=self._written)
