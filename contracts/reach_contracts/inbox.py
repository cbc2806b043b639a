"""Whatever waits for a person."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from reach_contracts.payloads import Data

Decision = Literal["approve", "reject", "resolve", "retry"]
ItemKind = Literal["dead_step", "stalled", "unknown_outcome"]

# What each decision means for each kind of item.
CHOICES: dict[ItemKind, dict[Decision, str]] = {
    "dead_step": {"retry": "run the step again", "resolve": "skip the step"},
    "stalled": {
        "retry": "offer the task's state again to the agents that can move it on",
        "resolve": 'move the task, with the answer {"state": NAME}',
    },
    "unknown_outcome": {
        "resolve": "the write took effect; the answer becomes its result",
        "retry": "it did not; send it again",
        "reject": "it did not; fail the call",
    },
}


class InboxItem(BaseModel):
    id: str
    task_id: str | None
    kind: ItemKind
    summary: str
    detail: Data
    choices: dict[Decision, str]
    agent: str | None
    call_id: str | None
    test: bool
    opened_at: datetime
    closed_at: datetime | None = None
    decision: str | None = None
    decided_by: str | None = None
