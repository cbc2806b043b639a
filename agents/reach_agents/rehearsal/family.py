"""A task with all that it spawned, as it stands at one moment."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator
from dataclasses import dataclass

from reach_agents.requests import Requests
from reach_contracts.calls import HOLD_LIMIT, PATCHED, CallSummary
from reach_contracts.inbox import InboxItem
from reach_contracts.tasks import LogEntry, TaskDetail


@dataclass
class Family:
    task: TaskDetail
    inbox: list[InboxItem]
    children: list[Family]

    @classmethod
    async def read(cls, reach: Requests, task_id: str) -> Family:
        task, inbox = await asyncio.gather(reach.task(task_id), reach.inbox(task_id=task_id))
        spawned = [e.data["task_id"] for e in task.events if (e.kind, e.type) == _SPAWNED]
        return cls(task, inbox, await asyncio.gather(*(cls.read(reach, id) for id in spawned)))

    def __iter__(self) -> Iterator[Family]:
        yield self
        for child in self.children:
            yield from child

    def entries(self, kind: str) -> list[LogEntry]:
        return [entry for entry in self.task.events if entry.kind == kind]

    @property
    def calls(self) -> list[CallSummary]:
        """What agents asked of tools, and its undoing; not how the core got each outcome."""
        return [
            call
            for call in self.task.calls
            if call.tool not in (HOLD_LIMIT, PATCHED)
            if not call.id.rpartition("~")[2].startswith(("verify.", "fallback."))
        ]


_SPAWNED = ("note", "spawned")
