"""What is loaded of a task's log and relatives, for a retry."""

from datetime import datetime
from typing import NamedTuple


class PastEntry(NamedTuple):
    seq: int
    kind: str
    type: str
    agent: str
    cause: int | None
    at: datetime
    event_id: str | None
    data: str | None  # of an outside event or a spawn

    @property
    def state(self) -> str:
        """That a move entered."""
        return self.type.partition(".")[2]


class PastChild(NamedTuple):
    id: str
    workflow: str
    key: str | None
    input: str
    created_at: datetime
    final: bool
    to_be_called_off: bool


class Ancestor(NamedTuple):
    id: str
    workflow: str
    state: str
    final: bool
    moved_at: datetime | None
    waits_since: datetime | None  # for its children


class Past(NamedTuple):
    """What a retry goes by."""

    entries: list[PastEntry]
    children: list[PastChild]
    ancestors: list[Ancestor]
