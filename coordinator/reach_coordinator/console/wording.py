"""How values read on a page. All of these return plain text, which the templates escape."""

import json
import re
from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any
from urllib.parse import urlencode

from reach_contracts.payloads import Data
from reach_contracts.tasks import CANCELLED, SHORT_ID, Task
from reach_coordinator.disk_report import report
from reach_coordinator.limit_report import held_back, uses

_COMMAND = re.compile(r"`reach | --[a-z]")


def without_commands(message: str) -> str:
    """An error's cause, and those of its remedies that need no shell."""
    cause, *remedies = message.split("; ")
    return "; ".join([cause, *(each for each in remedies if not _COMMAND.search(each))])


def duration(seconds: float) -> str:
    for unit, size in (("d", 86400), ("h", 3600), ("min", 60), ("s", 1)):
        if seconds >= size:
            return f"{round(seconds / size, 1 if seconds < 10 * size else 0):g} {unit}"
    return f"{max(seconds, 0) * 1000:.0f} ms"


def ago(moment: datetime) -> str:
    seconds = (datetime.now(UTC) - moment).total_seconds()
    return "just now" if seconds < 10 else f"{duration(seconds)} ago"


def number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, ensure_ascii=False, indent=indent, default=str)


def gist(data: Data, width: int = 120) -> str:
    """One line for some data: its `text` if it has one, else its first fields."""
    if not isinstance(line := data.get("text"), str):
        line = " · ".join(
            f"{key}: {value if isinstance(value, str) else as_json(value)}"
            for key, value in list(data.items())[:8]
            if value not in (None, [], {})
        )
    return line if len(line) <= width else f"{line[: width - 1]}…"


def name(task: Task) -> str:
    return task.key or short_id(task.id)


def short_id(id: str) -> str:
    """Ids begin with the time, so it is their ends that differ."""
    return f"…{id[-SHORT_ID:]}"


def person(label: str | None) -> str:
    """The log marks people's names, to tell them from agents'."""
    return (label or "").removeprefix("operator:")


def tone(task: Task) -> str:
    if any(wait.kind == "person" for wait in task.waiting_for):
        return "person"
    return state_tone(task.state, task.final)


def state_tone(state: str, final: bool) -> str:
    return {CANCELLED: "idle", "failed": "bad"}.get(state, "good" if final else "busy")


def label(key: str) -> str:
    return key.replace("_", " ").capitalize()


def link(path: str, **query: object) -> str:
    given = {key: value for key, value in query.items() if value}
    return f"{path}?{urlencode(given)}" if given else path


_SHOWN: list[Callable[..., Any]] = [
    duration,
    ago,
    number,
    as_json,
    gist,
    name,
    label,
    person,
    tone,
    state_tone,
    report,
    held_back,
    uses,
]
FILTERS = {function.__name__: function for function in _SHOWN}
