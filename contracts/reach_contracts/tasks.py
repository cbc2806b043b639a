"""Tasks and their history, as users see them."""

from datetime import datetime
from typing import Annotated, Literal, get_args

from pydantic import AfterValidator, BaseModel, ConfigDict, Field

from reach_contracts.calls import CallSummary
from reach_contracts.errors import Failure
from reach_contracts.payloads import Data

Priority = Literal["urgent", "high", "normal", "low"]
PRIORITIES: tuple[Priority, ...] = get_args(Priority)
CANCELLED = "cancelled"
SHORT_ID = 8  # how many of an id's last digits stand for it on a page


def field_text(value: str | float) -> str:
    """A field's value as it is typed in a filter: `acme`, `3`, `2.5` or `true`."""
    if isinstance(value, bool):
        return str(value).lower()
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


def _has_a_field(condition: str) -> str:
    if condition.find("=") < 1:
        raise ValueError(f"write FIELD=VALUE, such as customer=acme, and not {condition[:80]!r}")
    return condition


Condition = Annotated[str, AfterValidator(_has_a_field)]


class User(BaseModel):
    """The person that a task acts for. Further fields are kept, for conditions to read."""

    model_config = ConfigDict(extra="allow")

    id: str
    admin: bool = False


class Wait(BaseModel):
    """One thing that a task at rest waits for."""

    kind: Literal["person", "event", "timer", "children"]
    detail: str
    item_id: str | None = None


class Task(BaseModel):
    id: str
    key: str | None
    workflow: str
    state: str
    priority: Priority
    test: bool
    data: Data
    final: bool = False
    waiting_for: list[Wait] = Field(default_factory=list)
    user: User | None = None
    parent_id: str | None = None
    trace_id: str
    created_at: datetime
    updated_at: datetime


class Submitted(Task):
    """`revised` means that the key was known, and that its task is being told of the new data."""

    outcome: Literal["created", "revised", "duplicate"]


class Retried(BaseModel):
    """The ids of the tasks that went on, and why each of the others did not."""

    retried: list[str]
    refused: dict[str, Failure]


class StateCount(BaseModel):
    """How many tasks are in a state, and how many of those are tests."""

    workflow: str
    state: str
    tasks: int
    tests: int


class Transition(BaseModel):
    """A task entered a state. Resume a watch from the last `position` seen."""

    model_config = ConfigDict(validate_by_name=True, serialize_by_alias=True)

    position: int
    task_id: str
    workflow: str
    from_: str | None = Field(alias="from")
    to: str
    agent: str
    at: datetime
    test: bool


class LogEntry(BaseModel):
    """A line of a task's timeline: a move, an event, or a note on how a step ended.

    `cause` is the `seq` of the event that `agent` was handling.
    """

    seq: int
    kind: Literal["move", "event", "note"]
    type: str
    agent: str
    cause: int | None
    data: Data
    at: datetime

    @property
    def state(self) -> str:
        """The one that a move entered."""
        return self.type.partition(".")[2]


class OpenStep(BaseModel):
    """An event still owed to an agent."""

    agent: str
    seq: int
    type: str
    status: Literal["held", "ready", "running", "delayed", "parked", "dead"]
    failures: int


class TaskDetail(Task):
    """A task with a page of its timeline, oldest first. `history` is the moves among `events`.

    If more came before the page, `earlier` is set: pass it as `before` to get them.
    """

    history: list[Transition]
    events: list[LogEntry]
    calls: list[CallSummary]
    steps: list[OpenStep]
    earlier: str | None = None
    more_steps: int = 0  # that wait behind those in `steps`
