"""What people and their programs ask."""

import re
from datetime import datetime
from typing import Any, Literal, Self

from pydantic import AwareDatetime, BaseModel, ConfigDict, Field, field_validator, model_validator

from reach_contracts.audit import AuditRow, Forgotten, Verification
from reach_contracts.calls import Stub
from reach_contracts.config import Config
from reach_contracts.events import Published, StepRef
from reach_contracts.inbox import Decision, InboxItem
from reach_contracts.journals import Journals
from reach_contracts.metrics import Metrics
from reach_contracts.names import EventType, Id, Key, LoginName, Word
from reach_contracts.outlook import Outlook
from reach_contracts.payloads import Data
from reach_contracts.replays import Recording
from reach_contracts.requests.base import ADMINS, AGENTS, OPERATORS, VIEWERS, Request, Track
from reach_contracts.status import Applied, Identity, Login, Status, Token
from reach_contracts.tasks import (
    Condition,
    Priority,
    StateCount,
    Submitted,
    Task,
    TaskDetail,
    Transition,
    User,
)
from reach_contracts.units import Seconds
from reach_contracts.usage import LimitStatus, UsageRow

MAX_TIMELINE = 5000
MAX_PAGE = 1000


class Submit(Request[Submitted]):
    senders = OPERATORS
    id: Id
    workflow: Word | None
    data: Data
    key: Key | None = None
    priority: Priority = "normal"
    user: User | None = None
    test: bool = False
    scope: Key | None = None  # goes before a key that the workflow's reader gives
    former_key: Key | None = None  # what an earlier release may have stored this task under

    @property
    def track(self) -> Track:
        return "urgent" if self.priority == "urgent" else "bulk"


class Publish(Request[Published]):
    """A real outside event, for a task's id, for its key or alias, or for no task."""

    senders = OPERATORS
    id: Key
    type: EventType
    data: Data
    task_id: Key | None = None
    key: Key | None = None
    workflow: Word | None = None
    seen: AwareDatetime | None = None  # refuse it if the task was updated after this
    series: Word | None = None  # its sender's ids count within this, and not within its type
    former_id: Key | None = None  # what an earlier release may have stored this event under

    @property
    def track(self) -> Track:
        return "bulk"


class Inject(Request[Task]):
    """A test event. Answers with the task that took it, or a stand-in if it has none."""

    senders = OPERATORS
    id: Id
    type: EventType
    data: Data
    task_id: Key | None = None
    live: bool = False
    user: User | None = None
    key: Key | None = None
    priority: Priority = "normal"
    stubs: list[Stub] = Field(default=[], max_length=10_000)
    copy_of: Key | None = None  # the task whose data it has, and with which it is erased


class Elapse(Request[list[float]]):
    """Bring a test task's deadlines nearer. Answers with the seconds that are left to each."""

    senders = OPERATORS
    id: Id
    task_id: Key
    seconds: Seconds


class GetRecording(Request[Recording]):
    senders = OPERATORS
    task_id: Key


class ListJournals(Request[Journals]):
    """An agent's steps that have begun. Pass a page's last as `after` until one is empty."""

    senders = OPERATORS
    agent: LoginName
    after: StepRef | None = None
    limit: int = Field(default=200, ge=1, le=MAX_PAGE)


class Cancel(Request[Task]):
    senders = OPERATORS
    task_id: Key


class Retry(Request[Task]):
    """Have a failed task go on, from `state` or from where it has work to do again."""

    senders = OPERATORS
    id: Id  # tells a resend from a second retry
    task_id: Key
    state: Word | None = None
    data: Data = {}


class Prioritize(Request[Task]):
    senders = OPERATORS
    task_id: Key
    priority: Priority


class Forget(Request[list[str]]):
    """Erase the data of a finished task and of its children. Answers with their ids."""

    senders = ADMINS
    task_id: Key


class ForgetUser(Request[Forgotten]):
    """Erase a user's tasks, and the calls made for them outside any task."""

    senders = ADMINS
    user: str = Field(min_length=1, max_length=16_384)


class GetOutlook(Request[Outlook]):
    """What resuming one agent, or all, would set off."""

    senders = VIEWERS
    agent: LoginName | None = None
    limit: int = Field(default=5, ge=1, le=MAX_PAGE)  # of each kind


class Pause(Request[list[str]]):
    """Stop or resume handing out steps, for one agent or all. Answers with those now paused."""

    senders = OPERATORS
    agent: LoginName | None = None
    paused: bool


class AwaitTask(Request[Task]):
    """Answers once the task is at rest, or final unless `settled` asks for its last steps too."""

    senders = VIEWERS
    task_id: Key
    settled: bool = False


class GetTask(Request[TaskDetail]):
    """With its newest `limit` events and calls, or those `before` an earlier answer's."""

    senders = VIEWERS
    task_id: Key
    before: str | None = Field(default=None, max_length=2000)
    limit: int = Field(default=MAX_TIMELINE, ge=1, le=MAX_TIMELINE)

    @field_validator("before")
    @classmethod
    def _is_a_cursor(cls, before: str | None) -> str | None:
        if before is not None and not re.fullmatch(r"[0-9]{1,9}\.[0-9]{1,17}\.[!-~]*", before):
            raise ValueError("give the `earlier` of the page that you have read")
        return before


class TaskFilter(BaseModel):
    """Tasks that meet all that is given."""

    model_config = ConfigDict(extra="forbid", defer_build=True)

    workflow: Word | None = None
    state: Word | None = None
    key: Key | None = None
    parent_id: Key | None = None
    since: AwareDatetime | None = None
    until: AwareDatetime | None = None
    user: str | None = Field(default=None, min_length=1, max_length=16_384)
    unfinished: bool | None = None
    test: bool | None = None
    where: list[Condition] = Field(default=[], max_length=32)
    search: str | None = Field(default=None, min_length=1, max_length=1000)


class ListTasks(Request[list[Task]], TaskFilter):
    """Newest first. A page may be short; pass its last id as `before` until one is empty."""

    senders = VIEWERS
    before: Key | None = None
    limit: int = Field(default=50, ge=1, le=MAX_PAGE)


class CountTasks(Request[list[StateCount]]):
    senders = VIEWERS


class LogPage(BaseModel):
    transitions: list[Transition]
    position: int


class ReadTransitions(Request[LogPage]):
    """Transitions after a position, waiting briefly for the next if there are none.

    With no position, answers at once with that of `since`, or of now.
    """

    senders = VIEWERS
    after: int | None = Field(default=None, ge=0, lt=1 << 62)
    since: datetime | None = None
    task_id: Key | None = None
    state: EventType | None = None


class ListInbox(Request[list[InboxItem]]):
    """Oldest first. A page may be short; pass its last id as `after` until one is empty."""

    senders = VIEWERS
    item_id: Key | None = None
    task_id: Key | None = None
    kind: Word | None = None
    closed: bool = False
    latest: bool = False  # closed items instead, the last to close first
    after: Key | None = None
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)


class Decide(Request[InboxItem]):
    senders = OPERATORS
    id: Id  # tells a resend from a second decision
    item_id: Key
    decision: Decision
    answer: Any = None
    note: str = Field(default="", max_length=2000)
    alike: bool = False  # also for every conflict like this one, in steps that have begun


class ListAudit(Request[list[AuditRow]]):
    """Newest first. A page may be short; pass its last position as `before` until one is empty."""

    senders = VIEWERS
    task_id: Key | None = None
    actor: Key | None = None
    action: Key | None = None
    subject: Key | None = None
    before: int | None = Field(default=None, lt=1 << 62)
    limit: int = Field(default=100, ge=1, le=MAX_PAGE)


class VerifyAudit(Request[Verification]):
    senders = VIEWERS
    head: Key | None = None


class GetLimits(Request[list[LimitStatus]]):
    senders = VIEWERS
    history: Seconds = Field(default=0, le=3600)


class GetUsage(Request[list[UsageRow]]):
    senders = VIEWERS
    by: Literal["agent", "tool", "task", "user"]
    since: datetime | None = None
    until: datetime | None = None
    task_id: Key | None = None  # and its descendants
    user: str | None = Field(default=None, min_length=1, max_length=16_384)
    limit: int = Field(default=100, ge=1, le=10_000)


class Apply(Request[Applied]):
    senders = ADMINS
    config: Data
    dry_run: bool = False
    # Where work goes from a removed state or agent.
    moves: dict[EventType, EventType] = Field(default={}, fail_fast=True)
    # The new name of each removed `W.S`, which its tasks take without entering it again.
    renames: dict[EventType, EventType] = Field(default={}, fail_fast=True)


class GetConfig(Request[Config]):
    senders = VIEWERS


class GetMetrics(Request[Metrics]):
    senders = VIEWERS


class GetStatus(Request[Status]):
    senders = VIEWERS


class Credentials(Request[Login]):
    senders = ADMINS
    kind: Literal["agent", "operator"]
    name: LoginName
    rotation: Id | None = None


class CreateToken(Request[None]):
    senders = ADMINS
    name: LoginName
    hash: str = Field(pattern=r"^[0-9a-f]{64}$")
    role: Literal["agent", "viewer", "operator", "admin"]
    agent: LoginName | None = None
    replace: bool = False

    @model_validator(mode="after")
    def _check_the_owner(self) -> Self:
        if (self.role == "agent") != bool(self.agent):
            raise ValueError("a token belongs either to an agent or to a role")
        return self


class RevokeToken(Request[None]):
    senders = ADMINS
    name: LoginName


class ListTokens(Request[list[Token]]):
    senders = ADMINS


class WhoAmI(Request[Identity]):
    senders = VIEWERS | AGENTS
