"""The audit trail, as users see it."""

from datetime import datetime

from pydantic import BaseModel, computed_field

from reach_contracts.payloads import Data


class AuditRow(BaseModel):
    position: int
    at: datetime
    actor: str
    action: str
    subject: str
    outcome: str
    task_id: str | None
    detail: Data | None


class Verification(BaseModel):
    """Keep `head` elsewhere: a later check against it shows whether the past was rewritten."""

    rows: int
    head: str
    problems: list[str]

    @computed_field  # type: ignore[prop-decorator]
    @property
    def ok(self) -> bool:
        return not self.problems


class Forgotten(BaseModel):
    """What was erased of a user."""

    tasks: list[str]
    calls: int  # made outside any task
