"""Whatever waits for a person."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from reach_contracts.payloads import Data

Decision = Literal["approve", "reject", "resolve", "retry", "replace"]
ItemKind = Literal[
    "approval",
    "question",
    "unknown_outcome",
    "conflict",
    "undo_failed",
    "dead_step",
    "runaway",
    "stalled",
    "alert",
]

# What each decision means for each kind of item.
CHOICES: dict[ItemKind, dict[Decision, str]] = {
    "approval": {"approve": "make this call, with these arguments", "reject": "fail the call"},
    "question": {"resolve": "give the answer", "reject": "decline to answer; the call fails"},
    "conflict": {
        "resolve": "keep the earlier call; its result, or your answer, becomes this one's",
        "approve": "make this call as well as the earlier one",
        "replace": "undo the earlier call, then make this one",
        "reject": "do not make it; fail the call",
    },
    "undo_failed": {"retry": "try the undo again", "resolve": "it has been undone by hand"},
    "alert": {"resolve": "acknowledge it, and lift the task's lock if it has one"},
    "dead_step": {"retry": "run the step again", "resolve": "skip the step"},
    "runaway": {"retry": "let the task go on for as long again", "resolve": "skip the step"},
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
# For a conflict with another tool's call, whose result could not be this one's.
CHOICES_BETWEEN_TOOLS: dict[Decision, str] = {
    "approve": "make this call: right if the handler has gained it, or has lost the earlier one",
    "resolve": "skip this call for good; your answer, or null, becomes its result",
    "replace": "undo the earlier call, then make this one: right only if it takes that one's place",
    "reject": CHOICES["conflict"]["reject"],
}


def conflict_choices(detail: Data) -> dict[Decision, str]:
    earlier = detail.get("earlier") or [{}]
    same_tool = detail.get("difference") or detail.get("tool") == earlier[0].get("tool")
    choices = CHOICES["conflict"] if same_tool else CHOICES_BETWEEN_TOOLS
    return {k: v for k, v in choices.items() if k != "replace" or detail.get("can_undo")}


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
