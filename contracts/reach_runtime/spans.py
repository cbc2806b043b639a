"""What a trace is made of."""

from typing import NamedTuple

Attributes = dict[str, str | int | bool | list[str] | None]


class Span(NamedTuple):
    """Attributes hold names and ids, never users' data or the text of an error."""

    name: str
    trace_id: str
    parent: str | None  # the `subject` of another span
    attributes: Attributes
    subject: str | None = None  # a task's id or a `step_subject`, for spans that have children


def step_subject(task_id: str, agent: str, seq: int, lease: int) -> str:
    return f"{task_id} {agent} {seq} {lease}"
