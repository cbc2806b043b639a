"""What one transaction knows and has decided. Nothing here does I/O."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from typing import NamedTuple

from reach_contracts.errors import ReachError
from reach_core.domain.callers import Caller
from reach_core.domain.payers import Payer
from reach_core.domain.rows import (
    AuditEntry,
    Entry,
    FinishedCall,
    Item,
    Name,
    OpenCall,
    Spending,
    Step,
    TaskRow,
    Timer,
)
from reach_core.domain.rules import Rules
from reach_core.domain.timer_kinds import TimerKind, timer_data
from reach_core.domain.traffic import Traffic

# Returned by a change whose caller is answered by a later one.
LATER = object()

# The spaces of names that are not a workflow's keys. `tasks/receipts.py` adds to `EVENT_ID`.
ALIAS, EVENT_ID, EARLY = "#alias", "#event", "#early"
COPY_OF = "copy of "  # before a task's id, it names each of that task's replays


class UnusedGrant(NamedTuple):
    lane: str
    priority: int
    tokens: int
    at: float


@dataclass(slots=True)
class Change:
    """A decision to make within a transaction, and what must be locked and loaded for it.

    `decide` returns the caller's reply. It may run again in another transaction, and it refuses
    by raising `ReachError` before it has changed anything.
    """

    decide: Callable[["Unit"], object]
    task_id: str | None = None
    names: Sequence[str] = ()  # the tasks that go by these names
    call_ids: Sequence[str] = ()  # and those that they are linked to
    item_id: str | None = None
    whole: bool = (
        False  # the task's input, its writes' arguments, and timers that others have posted
    )
    journal: bool = False  # the task's open calls and its writes too
    memo: str | None = None  # the last good result of this read
    payer: Payer | None = None  # what has been used of its budgets
    awaits: tuple[Step, list[str]] | None = None  # logged events of these types, for this step
    # Sees the locked tasks before any call is loaded, and may ask for more or replace `decide`.
    prepare: Callable[["Unit", "Change"], None] | None = None
    then: Callable[[], None] | None = None  # once it is stored, or cannot ever be
    caller: Caller | None = None
    past: bool = False  # the task's log and its relatives


@dataclass(slots=True)
class Unit:
    now: datetime
    rules: Rules
    core: str
    tasks: dict[str, TaskRow] = field(default_factory=dict)
    names: dict[str, list[Name]] = field(default_factory=dict)
    items: dict[str, Item] = field(default_factory=dict)
    open_calls: dict[str, OpenCall] = field(default_factory=dict)
    finished_calls: dict[str, FinishedCall] = field(default_factory=dict)
    memos: dict[str, FinishedCall] = field(default_factory=dict)
    spending: dict[str, Spending] = field(default_factory=dict)

    new_names: list[Name] = field(default_factory=list)
    mail: list[Timer] = field(default_factory=list)
    mail_to_children: list[Timer] = field(default_factory=list)
    entries: list[Entry] = field(default_factory=list)
    audit: list[AuditEntry] = field(default_factory=list)
    ended_calls: deque[tuple[OpenCall, FinishedCall]] = field(default_factory=deque)
    # Steps whose next run must fetch afresh whatever no stored write depends on.
    lapsed: list[Step] = field(default_factory=list)
    came_to_rest: list[str] = field(default_factory=list)
    agents_to_serve: set[str] = field(default_factory=set)
    agents_with_suspects: set[str] = field(default_factory=set)
    pulls: list[tuple[Caller, str, int]] = field(default_factory=list)  # session, most steps
    limits_to_serve: bool = False
    traffic: Traffic = field(default_factory=Traffic)
    # Buckets, the pause, and when the call was sent.
    throttled: list[tuple[list[str], float, float]] = field(default_factory=list)
    corrections: list[tuple[str, int]] = field(default_factory=list)  # lane, tokens over estimate
    unused_grants: list[UnusedGrant] = field(default_factory=list)

    # Acted on once the transaction has committed.
    replies: list[tuple[str, int, object]] = field(default_factory=list)
    calls_to_run: list[OpenCall] = field(default_factory=list)
    calls_to_report: list[OpenCall] = field(default_factory=list)

    def task(self, task_id: str) -> TaskRow:
        if task := self.tasks.get(task_id):
            return task
        raise no_such_task(task_id)

    def post(self, task_id: str, kind: TimerKind, **data: object) -> None:
        """Have something done to another task, under its own lock, straight after this commits."""
        self.mail.append(Timer(task_id, self.now, kind, timer_data(data)))

    def post_to_children(self, task: TaskRow, kind: TimerKind, **data: object) -> None:
        self.mail_to_children.append(Timer(task.id, self.now, kind, timer_data(data)))

    def tell_asker(self, call: OpenCall, reply: object) -> None:
        if call.asker and call.request_id is not None:
            self.replies.append((call.asker, call.request_id, reply))

    def named(self, name: str, space: str, test: bool) -> TaskRow | None:
        for known in self.names.get(name, ()):
            if (known.space, known.test) == (space, test):
                return self.tasks.get(known.task_id)
        return None

    def name(self, task: TaskRow, name: str, space: str) -> None:
        row = Name(name, space, task.test, task.id)
        self.names.setdefault(name, []).append(row)
        self.new_names.append(row)


def no_such_task(task_id: str) -> ReachError:
    return ReachError("not_found", f"no task has the id {task_id!r}; see `reach tasks list`")
