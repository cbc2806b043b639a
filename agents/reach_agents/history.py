"""Looking a task up, and reading its log as a person would."""

import re
from collections.abc import Iterator

from reach_agents.requests import Requests
from reach_contracts.calls import CallSummary
from reach_contracts.errors import ReachError, last_line
from reach_contracts.names import ID_PATTERN
from reach_contracts.payloads import Data
from reach_contracts.tasks import LogEntry, Task, TaskDetail

_WAITS = {
    "child": "waiting for its child",
    "event": "waiting for an event",
    "approval": "waiting for approval",
    "question": "waiting for an answer",
    "waiting": "waiting for a limit",
}


async def task_if_any(reach: Requests, task_id: str) -> Task | None:
    try:
        return await reach.task(task_id, limit=1) if re.fullmatch(ID_PATTERN, task_id) else None
    except ReachError as error:
        if error.code != "not_found":
            raise
        return None


def story(task: TaskDetail) -> Iterator[tuple[LogEntry, str, Data]]:
    """Each entry, with its title and its news. A move's are its state and what it changed."""
    known: Data = {}
    for entry in task.events:
        if entry.kind == "move":  # it carries every change since submission
            news = {key: v for key, v in entry.data.items() if (key, v) not in known.items()}
            known = entry.data
            yield entry, entry.state, news
        else:
            yield entry, entry.type, entry.data


def standing(call: CallSummary) -> str:
    """Its status in words. A call that a cancel took back has not failed."""
    if call.error and call.error.code == "withdrawn":
        return "withdrawn"
    return _WAITS.get(call.status, call.status)


def error_of(note: LogEntry) -> str:
    return last_line(str(note.data.get("error") or ""))
