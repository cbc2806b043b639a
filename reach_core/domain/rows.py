"""Rows, as the core decides over them.

A row's positional fields are its table's columns, in order, and the statements that load and save
it are made from them. A `Final` column is large and never rewritten. Unless a change asks for it,
it is not loaded, and reading it raises `AttributeError`: see `Change.whole`.
"""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass, field
from datetime import datetime
from decimal import Decimal
from typing import Any, ClassVar, Final, Literal, NamedTuple

from orjson import Fragment

from reach_contracts.calls import Effect
from reach_contracts.events import StepRef
from reach_contracts.inbox import CHOICES, Decision, ItemKind, conflict_choices
from reach_contracts.payloads import decode, merge
from reach_contracts.tasks import PRIORITIES
from reach_core.domain.pasts import Past
from reach_core.domain.payers import Payer, id_of_user
from reach_core.domain.timer_kinds import TimerKind, timer_data


class NotLoaded(Exception):
    """A decision needs all of a crowded task's "steps", "writes" or timers of some kinds."""

    def __init__(self, task_id: str, rows: frozenset[str]) -> None:
        self.task_id, self.rows = task_id, rows


@dataclass(slots=True, eq=False, repr=False)
class Row:
    table: ClassVar[str]
    unsent: ClassVar[None] = None  # what an update carries in place of a `Final` column
    _: KW_ONLY
    loaded: Any = None  # its columns as they were read; None in a new row
    address: Any = None  # its ctid


@dataclass(slots=True, eq=False, repr=False)
class ShownTask(Row):
    """The first columns of a task: those that users see."""

    id: str
    workflow: str
    key: str | None
    test: bool
    parent_id: str | None
    trace_id: str
    acts_for: str | None
    priority: int
    created_at: datetime
    updated_at: datetime
    input: Final[str]
    changes: str = "{}"
    state: str = ""
    final: bool = True
    waits: str | None = None

    def to_wire(self) -> dict[str, object]:
        return {
            "id": self.id,
            "key": self.key,
            "workflow": self.workflow,
            "state": self.state,
            "priority": PRIORITIES[self.priority],
            "test": self.test,
            "data": Fragment(merge(self.input, self.changes)),
            "final": self.final,
            "waiting_for": Fragment(self.waits or "[]"),
            "user": self.acts_for and Fragment(self.acts_for),
            "parent_id": self.parent_id,
            "trace_id": self.trace_id,
            "created_at": self.created_at,
            "updated_at": self.updated_at,
        }


@dataclass(slots=True, eq=False, repr=False)
class TaskRow(ShownTask):
    table = "tasks"

    entered: int = 0
    mover: str = ""
    last_seq: int = 0
    has_calls: bool = False
    has_extras: bool = False
    background: bool = False
    destroyed_at: list[datetime] | None = None
    locked_until: datetime | None = None
    tokens: int = 0  # used or reserved by its own calls
    money: Decimal | None = None
    events: int = 0
    children: int = 0
    children_since: datetime | None = None
    stubs: str | None = None
    origin: str | None = None
    occurrences: str | None = None
    crowded: bool = False
    rewind_cost: int = 0
    retries: str | None = None
    delegated: bool = False  # a call of its parent waits for it
    heard: str | None = None  # JSON: the last event of each type that each agent's waits took
    _: KW_ONLY
    unheard: list[Logged] = field(default_factory=list)  # those that its new waits could take
    # In a crowded task: "steps", "writes" or a kind of timer, if only some of them are in hand.
    partial: frozenset[str] = frozenset()
    steps_in_hand: list[Step] = field(default_factory=list)  # at least each agent's next
    timers_in_hand: list[Timer] = field(default_factory=list)  # at least the next of each kind
    uncounted: tuple[tuple[int, str], ...] = ()  # new events, by seq and kind: see `causes`
    items: list[Item] = field(default_factory=list)
    journal: bool = False  # whether these two hold all there is, or only what a change has named
    calls_in_hand: list[OpenCall] = field(default_factory=list)
    writes_in_hand: list[FinishedCall] = field(default_factory=list)
    # What people and models told its steps. Loaded with the journal, if a step is a rerun.
    answers_in_hand: list[FinishedCall] = field(default_factory=list)
    ended_children: list[TaskRow] = field(default_factory=list)  # when the last has ended
    past: Past | None = None
    # The ids and workflows of its ancestors. Loaded if it may spend and a workflow has a budget.
    forebears: tuple[tuple[str, str], ...] = ()

    @property
    def steps(self) -> list[Step]:
        self.need_all("steps")
        return self.steps_in_hand

    @property
    def timers(self) -> list[Timer]:
        self.need_all(*self.partial - {"steps", "writes"})
        return self.timers_in_hand

    def timers_of(self, kind: TimerKind) -> list[Timer]:
        self.need_all(kind)
        return [timer for timer in self.timers_in_hand if timer.kind == kind]

    @property
    def calls(self) -> list[OpenCall]:
        """All that are open."""
        self._need_journal()
        return self.calls_in_hand

    @property
    def writes(self) -> list[FinishedCall]:
        """All that took effect."""
        self.need_all("writes")
        return self.live_writes

    @property
    def live_writes(self) -> list[FinishedCall]:
        """At least those that bear on its open steps and calls, and the next to be undone."""
        self._need_journal()
        return self.writes_in_hand

    @property
    def earlier_answers(self) -> list[FinishedCall]:
        self._need_journal()
        return self.answers_in_hand

    def need_all(self, *rows: str) -> None:
        if not self.partial.isdisjoint(rows):
            raise NotLoaded(self.id, self.partial.intersection(rows))

    @property
    def is_forgotten(self) -> bool:
        """An erasure makes a new origin out of the id."""
        return (self.origin or "").startswith(f"{self.id}/")

    def _need_journal(self) -> None:
        if not self.journal:
            raise LookupError(f"the calls of task {self.id} were not loaded; ask for its journal")

    def running_step(self, agent: str, claim: StepRef) -> Step | None:
        """The step, if this claim on it is still good."""
        for step in self.steps_in_hand:
            if step.seq == claim.seq and step.agent == agent:
                return step if step.status == "running" and step.lease == claim.lease else None
        return None

    def set_timer(self, due_at: datetime, kind: TimerKind, **data: object) -> None:
        self.timers_in_hand.append(Timer(self.id, due_at, kind, timer_data(data)))

    def drop_timers(self, kind: TimerKind) -> list[Timer]:
        if dropped := self.timers_of(kind):
            self.timers_in_hand[:] = [timer for timer in self.timers_in_hand if timer.kind != kind]
        return dropped

    def calls_in_the_inbox(self) -> set[str]:
        """The calls that wait for a person, themselves or through a linked call."""
        return {item.call_id.partition("~")[0] for item in self.items if item.call_id}


class Name(NamedTuple):
    name: str
    space: str
    test: bool
    task_id: str


class Entry(NamedTuple):
    """A line for the event log."""

    task_id: str
    seq: int
    kind: Literal["move", "event", "note"]
    type: str
    agent: str
    cause: int | None
    previous: str | None
    test: bool
    data: str | None
    event_id: str | None
    rewind: str | None = None


class Logged(NamedTuple):
    entry: Entry
    at: datetime


class AuditEntry(NamedTuple):
    actor: str
    action: str
    subject: str
    outcome: str
    task_id: str | None
    detail: str


@dataclass(slots=True, eq=False)
class Step(Row):
    table = "steps"

    task_id: str
    agent: str
    seq: int
    type: str
    priority: int
    status: Literal["held", "ready", "running", "delayed", "parked", "dead"] = "held"
    failures: int = 0
    crashes: int = 0
    runs: int = 0
    holder: str | None = None
    lease: int | None = None
    started_at: datetime | None = None
    parked_on: list[str] | None = None
    depth: int = 0
    simulated: bool = False  # a backfill that changes nothing real
    cause: str | None = None
    fair_key: int | None = None
    turn: int | None = None
    company: int | None = None  # None unless it is a suspect
    trial_seconds: int = 0
    lone_crashes: int = 0

    def made(self, call: _Call) -> bool:
        return call.step == self.seq and call.agent == self.agent


@dataclass(slots=True, eq=False)
class Timer(Row):
    table = "timers"

    task_id: str
    due_at: datetime
    kind: TimerKind
    data: str


@dataclass(slots=True, eq=False)
class Item(Row):
    table = "inbox"

    id: str
    task_id: str | None
    kind: ItemKind
    about: str  # JSON: its summary and detail
    agent: str | None
    step: int | None
    call_id: str | None
    test: bool
    opened_at: datetime
    closed_at: datetime | None = None
    decision: str | None = None
    decided_by: str | None = None
    decision_id: str | None = None

    @property
    def choices(self) -> dict[Decision, str]:
        if self.kind == "conflict":
            return conflict_choices(decode(self.about)["detail"])
        return CHOICES[self.kind]

    def to_wire(self) -> dict[str, object]:
        return {
            "id": self.id,
            "task_id": self.task_id,
            "kind": self.kind,
            **decode(self.about),
            "choices": self.choices,
            "agent": self.agent,
            "call_id": self.call_id,
            "test": self.test,
            "opened_at": self.opened_at,
            "closed_at": self.closed_at,
            "decision": self.decision,
            "decided_by": self.decided_by,
        }


@dataclass(slots=True, eq=False, repr=False)
class _Call(Row):
    id: str
    task_id: str | None
    agent: str
    step: int | None
    lease: int | None  # of the run that last asked for it
    tool: str
    effect: Effect
    test: bool
    trace_id: str
    created_at: datetime
    args: Final[str]
    memo: str | None
    tokens: int
    money: Decimal

    @property
    def parent_id(self) -> str:
        """A linked call's id is its parent's, then `~` and its own part."""
        return self.id.rpartition("~")[0]

    @property
    def root_id(self) -> str:
        return self.id.partition("~")[0]


CallRole = Literal["call", "verify", "fallback", "undo", "watch"]
CallStatus = Literal[
    "held",  # until an earlier run's call is matched, or a person decides
    "replacing",  # until the call that it replaces is undone
    "paused",  # with its agent
    "approval",
    "question",
    "waiting",  # for its limits
    "running",
    "holding",  # a limit, for the agent's own code
    "delayed",  # until its next try
    "linked",  # until its verify or fallback ends
    "unknown",
    "stuck",  # an undo that failed
    "child",  # until the task that it delegates to is final
    "event",
    "sleeping",
]
AWAITING: tuple[CallStatus, ...] = ("child", "event", "sleeping")


@dataclass(slots=True, eq=False)
class OpenCall(_Call):
    table = "open_calls"

    key: str
    acts_for: str | None
    priority: int
    role: CallRole = "call"
    announce: str | None = None
    status: CallStatus = "waiting"
    tries: int = 0
    doubt: bool = False
    undo_due: bool = False
    queued_at: datetime | None = None
    started_at: datetime | None = None
    lane: str | None = None
    holder: str | None = None
    due_at: datetime | None = None
    item_id: str | None = None
    asker: str | None = None
    request_id: int | None = None
    target: str | None = None  # where an approved call must lead; or a delegation's child
    # JSON. In a task, its `Streaming`; outside one, the queue and request that are to hear it.
    stream: str | None = None
    # Already charged, beside the reservation, for tries whose answers broke off.
    wasted_tokens: int = 0
    wasted_money: Decimal | None = None

    @property
    def payer(self) -> Payer:
        return Payer(self.agent, self.task_id, self.acts_for)

    @property
    def user_id(self) -> str | None:
        return id_of_user(self.acts_for)

    @property
    def may_be_sent(self) -> bool:
        if self.status == "child":
            return bool(self.target)
        return self.doubt or self.status in ("running", "linked")


@dataclass(slots=True, eq=False, repr=False)
class FinishedCall(_Call):
    table = "calls"

    tries: int
    started_at: datetime | None
    finished_at: datetime
    fetched_at: datetime
    source: str | None
    binding: bool
    undo: str | None
    undo_state: Literal["due", "started", "done"] | None
    error: str | None
    result: Final[str | None]
    key: str | None
    adopted: bool = False
    user_id: str | None = None


@dataclass(slots=True, eq=False)
class Spending(Row):
    table = "spending"

    account: str
    since: datetime
    tokens: int
    money: Decimal | None
    summed_under: int | None
