"""The journals of waiting steps, and how a replay of one on other code departs from it."""

from datetime import datetime
from typing import Any, Literal, Self

from pydantic import BaseModel

from reach_contracts.calls import CallResult, Effect
from reach_contracts.errors import Failure
from reach_contracts.events import Delivery
from reach_contracts.inbox import Decision
from reach_contracts.payloads import Data, fingerprint


class StoredCall(BaseModel):
    """A call as a rerun would find it. With neither result nor error it is open, or left out."""

    id: str
    tool: str  # as it is named now
    stored_as: str
    args: Data | None  # None if the journal is too large to send whole
    status: str  # "done", or what it waits for
    result: CallResult | None = None
    error: Failure | None = None
    # What a rerun that does not ask for it is held to. "seen": a write that holds back only its
    # own tool's; "mark": it shows how far the step got, and no more.
    weight: Literal["write", "seen", "answer", "mark"] | None
    wrote: bool  # in this step; or it will have, before the step runs again
    created_at: datetime
    finished_at: datetime | None


class Journal(BaseModel):
    delivery: Delivery
    failed: bool  # its latest run did
    calls: list[StoredCall]  # oldest first
    precedents: dict[str, Decision]  # by likeness


class GrantedTool(BaseModel):
    effect: Effect
    is_answer: bool
    aliases: list[str]
    computed: list[str]  # arguments that the core works out if they are left out
    defaults: Data


class Journals(BaseModel):
    agent: str
    tools: dict[str, GrantedTool]
    steps: list[Journal]


class ShownCall(BaseModel):
    tool: str
    args: Any


DivergenceKind = Literal[
    "conflict", "asked_again", "dropped", "raises", "unhandled", "hangs", "unchecked"
]


class Divergence(BaseModel):
    task_id: str
    seq: int
    event: str
    kind: DivergenceKind
    summary: str
    stored: ShownCall | None = None
    asked: ShownCall | None = None
    difference: list[Data] = []
    likeness: str  # equal for those that one edit has caused in the same way

    @classmethod
    def of(cls, step: Journal, kind: DivergenceKind, summary: str, **detail: Any) -> Self:
        ref, event = step.delivery.step, step.delivery.event.type
        detail.setdefault("likeness", fingerprint(event, summary.replace(ref.task_id, "")))
        return cls(
            task_id=ref.task_id, seq=ref.seq, event=event, kind=kind, summary=summary, **detail
        )
