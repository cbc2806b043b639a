"""What agents ask while they work."""

from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, Field

from reach_contracts.calls import CallResult
from reach_contracts.errors import ReachError, printable
from reach_contracts.events import Delivery, StepRef
from reach_contracts.names import EventType, Id, Key, LoginName, ToolName, Topic, Word
from reach_contracts.output import Streaming
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.requests.base import AGENTS, OPERATORS, Request, Track
from reach_contracts.status import Process
from reach_contracts.tasks import Priority, User
from reach_contracts.units import Seconds

MAX_EFFECTS = 1000


class Welcome(BaseModel):
    ungranted: list[str]  # patterns that will never be delivered
    max_block: float  # seconds for which a handler may hold the event loop
    lease: float  # seconds of silence after which its steps are taken back


class GetEnv(Request[dict[str, str]]):
    """The sender's own `env` table."""

    senders = AGENTS


class Hello(Request[Welcome]):
    """A replica starts, and says what its code handles."""

    senders = AGENTS
    agent: str
    patterns: list[Topic] = Field(max_length=1000)


class Heartbeat(Request[list[StepRef]]):
    """Names all that a process holds; the rest is taken back. Answers with the steps it lost."""

    senders = AGENTS | {"core"}
    session: Id
    mailbox: Id | None = None  # names the queue for its steps, if the session does not
    process: Process
    accepting: bool = True
    leaving: bool = False
    steps: list[StepRef] = Field(default_factory=list, fail_fast=True)
    calls: list[str] = Field(default_factory=list, fail_fast=True)

    @property
    def track(self) -> Track:
        return "work"


class Claim(Request[list[Delivery]]):
    """Ready steps, for a replica with no queue. With `wait`, it holds on a moment for one."""

    senders = AGENTS
    session: Id
    process: Process
    limit: int = Field(default=1, ge=1, le=256)
    wait: bool = True

    @property
    def track(self) -> Track:
        return "work"


class Emit(BaseModel):
    type: EventType
    data: Data
    after: Seconds = 0


class Spawn(BaseModel):
    workflow: Word
    data: Data
    key: Key | None = None


class Move(BaseModel):
    to: Word
    data: Data
    entered: int  # the task's latest move, as the handler saw it


class Append(BaseModel):
    """Of a list in a step's `update`, only the last items are new. They follow what is stored."""

    added: int = Field(ge=0)
    keep: int = Field(ge=1)


class Commit(Request[Literal["stored", "superseded", "refused", "late"]]):
    """How a handler ended: with its effects, with an error, or parked on calls."""

    senders = AGENTS
    step: StepRef
    urgent: bool = False
    move: Move | None = None
    update: Data | None = None  # merged into the task's data, with or without a move
    appends: dict[str, Append] | None = None
    emits: list[Emit] = Field(default_factory=list, max_length=MAX_EFFECTS)
    spawns: list[Spawn] = Field(default_factory=list, max_length=MAX_EFFECTS)
    aliases: list[Key] = Field(default_factory=list, max_length=MAX_EFFECTS)
    priority: Priority | None = None
    unhandled: bool = False  # this replica has no handler for it
    error: Annotated[str, AfterValidator(printable)] | None = None
    retryable: bool = True
    parked_on: list[Id] = Field(default_factory=list, fail_fast=True)

    @property
    def track(self) -> Track:
        return "urgent" if self.urgent else "work"


class Call(Request[CallResult]):
    """Use a tool, within a step or on its own. Operators name the agent whose grants apply.

    A step's calls take their priority and user from its task.
    """

    senders = AGENTS | OPERATORS
    tool: ToolName
    args: Data
    step: StepRef | None = None
    # Outside a step, any number: it tells a resend of this request from a new try at the same key.
    occurrence: int = Field(default=0, ge=0, lt=1 << 62, description="Equal calls before this one")
    key: Key | None = None
    name: Key | None = None  # makes it the same call in its step, whatever its arguments
    announce: EventType | None = None  # answer at once, and emit this event with the outcome
    agent: LoginName | None = None
    priority: Priority = "normal"
    user: User | None = None
    stream: Streaming | None = None  # for a model: to its task's output, or else to its asker

    def id_as(self, agent: str, tool: str) -> str:
        """The same on every rerun and resend. Stored calls go by it, so it must never change."""
        if self.key:
            return fingerprint(self.step.task_id if self.step else [agent], tool, self.key)
        if not (step := self.step):
            raise ReachError("invalid_request", "a call outside a step needs a key")
        which = self.name or self.args
        return fingerprint(step.task_id, step.seq, agent, tool, which, self.occurrence)

    @property
    def track(self) -> Track:
        return "urgent" if self.priority == "urgent" else "work"


class Withdraw(Request[None]):
    """Stop waiting for a call, or let go of a held limit. What was sent runs to its end."""

    senders = AGENTS | OPERATORS
    call: Call

    @property
    def track(self) -> Track:
        return self.call.track
