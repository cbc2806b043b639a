"""What a resume would set off."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

HeldKind = Literal["timeouts", "answered", "triggers", "events", "writes", "undos", "steps"]


class Held(BaseModel):
    task_id: str | None
    key: str | None  # its task's
    what: str
    due_at: datetime | None


class HeldGroup(BaseModel):
    """`answered` are timeouts whose awaited event has come, and goes first."""

    kind: HeldKind
    due: int  # go as soon as they are resumed
    later: int
    first: list[Held]


class Outlook(BaseModel):
    restored: bool  # paused by `reach migrate --pause`, and not wholly resumed since
    groups: list[HeldGroup]
