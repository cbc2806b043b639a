"""Events, and the steps that carry them to agents."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any, Generic, Literal

from pydantic import BaseModel, Field
from typing_extensions import TypeVar

from reach_contracts.names import Id
from reach_contracts.tasks import Task

INBOX_OPENED = "inbox.opened"

DataT = TypeVar("DataT", default=dict[str, Any])


class Event(BaseModel, Generic[DataT]):
    """A CloudEvents 1.0 event. `Event[Model]` validates `data`.

    The event of a state carries the task's data as it was on entering that state.
    """

    specversion: Literal["1.0"] = "1.0"
    id: str
    source: str
    type: str
    time: datetime
    subject: str | None = None
    test: bool = False
    data: DataT

    @property
    def task_id(self) -> str | None:
        return self.subject


class Published(BaseModel):
    """A held event waits for its task, or for the state that awaits it."""

    id: str
    task_id: str | None
    status: Literal["delivered", "held", "duplicate"]
    warning: str | None = Field(default=None, exclude_if=lambda text: not text)  # nobody listens


@dataclass(slots=True)
class StepRef:
    """One claim on a step. The core refuses all but the latest `lease`."""

    task_id: Id
    seq: int
    lease: int


class Delivery(BaseModel):
    """A step, as handed to one replica."""

    step: StepRef
    event: Event[dict[str, Any] | None]  # None: the same as the task's data
    task: Task
    entered: int  # the seq of the task's latest move
    attempt: int
    started_at: datetime
    crashed: bool = False  # a replica has died, or gone silent, while it held this step
    rerun: bool = True  # false only if the step has never been handed out before
