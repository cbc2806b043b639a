"""What a timer can be for, and what it can carry."""

from datetime import UTC, datetime
from typing import Literal

from reach_contracts.payloads import MAX_DEPTH, MAX_RESULT_BYTES, encode

TimerKind = Literal[
    "retry",
    "timeout",
    "emit",
    "early",
    "trigger",
    # Due at once: how one task, or a change of config, acts on a task that it has not locked.
    "child_ended",
    "delegate_ended",
    "child_retried",
    "parent_failed",
    "respawned",
    "priority",
    "polled",
    "review",
    "leave_state",
    "rename_state",
    "reassign",
]


# These wait out a pause of everything.
CLOCK_TIMERS: tuple[TimerKind, ...] = ("timeout", "emit", "early", "trigger", "polled")
NEVER = datetime(9000, 1, 1, tzinfo=UTC)


def timer_data(data: dict[str, object]) -> str:
    return encode(data, "a timer's data", 2 * MAX_RESULT_BYTES, 2 * MAX_DEPTH)
