"""A task's life as rows on one time axis, and a sum of where its time went."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import datetime
from itertools import pairwise
from typing import NamedTuple

from reach_agents.history import error_of, standing, story
from reach_contracts.calls import ASK, CallSummary
from reach_contracts.inbox import InboxItem
from reach_contracts.payloads import Data
from reach_contracts.tasks import OpenStep, TaskDetail
from reach_coordinator.console.wording import as_json, person

# When several things go on at once, the time counts for the first of them here.
USES = {
    "tool": "Tools running",
    "person": "Waiting for a person",
    "limit": "Limits and retries",
    "agent": "Agents and their queues",
    "idle": "At rest",
}


class Span(NamedTuple):
    use: str
    start: datetime
    end: datetime

    @property
    def seconds(self) -> float:
        return max(0, (self.end - self.start).total_seconds())


@dataclass
class Row:
    id: str
    kind: str
    title: str
    agent: str
    at: datetime
    data: Data
    spans: list[Span] = field(default_factory=list)
    remark: str = ""
    error: str = ""


@dataclass
class Timeline:
    whole: Span
    rows: list[Row]
    seconds_by_use: dict[str, float]

    def percent(self, moment: datetime) -> float:
        elapsed = Span("", self.whole.start, moment).seconds
        return round(min(100, 100 * elapsed / (self.whole.seconds or 1)), 2)


def timeline_of(
    task: TaskDetail, items: list[InboxItem], now: datetime, *, newest: bool = True
) -> Timeline:
    """Of one page of the task's events and calls."""
    moments = [entry.at for entry in task.events] + [call.created_at for call in task.calls]
    start = min(moments) if task.earlier else task.created_at
    if not newest:
        now = max(moments, default=start)
    items = [
        item for item in items if item.opened_at >= start and (newest or item.opened_at <= now)
    ]
    times = {entry.seq: entry.at for entry in task.events}
    rows = [*_entries(task, times), *(_item(item, now) for item in items)]
    rows += [_call(call, now) for call in task.calls if call.tool != ASK]  # it has its item
    rows.sort(key=lambda row: row.at)
    for step in task.steps if newest else ():
        rows.append(_step(step, Span("agent", times.get(step.seq, now), now)))
    spans = [span for row in rows for span in row.spans]
    ends = [task.updated_at if task.final and newest else now, *(row.at for row in rows)]
    whole = Span("idle", start, max(ends + [span.end for span in spans]))
    return Timeline(whole, rows, share_out([whole, *spans]))


def replies_of(task: TaskDetail) -> list[tuple[CallSummary, str]]:
    """What each model said, and the tools that it asked for."""
    return [(call, _spoken(call.reply)) for call in task.calls if call.reply]


def _spoken(message: Data) -> str:
    content = message.get("content") or message.get("refusal") or ""
    asked = [each.get("function") or {} for each in message.get("tool_calls") or ()]
    lines = [content if isinstance(content, str) else as_json(content)]
    lines += [f"→ {each.get('name')} {each.get('arguments')}" for each in asked]
    return "\n".join(filter(None, lines)) or as_json(message)


def share_out(spans: list[Span]) -> dict[str, float]:
    """Seconds for each use, with every moment counted once."""
    edges = [(span.start, 1, span.use) for span in spans if span.seconds]
    edges += [(span.end, -1, span.use) for span in spans if span.seconds]
    edges.sort()
    going: Counter[str] = Counter()
    seconds = dict.fromkeys(USES, 0.0)
    for (at, change, use), (until, _, _) in pairwise(edges):
        going[use] += change
        foremost = next((each for each in USES if going[each]), "idle")
        seconds[foremost] += (until - at).total_seconds()
    return {use: total for use, total in seconds.items() if total}


def _entries(task: TaskDetail, times: dict[int, datetime]) -> Iterator[Row]:
    """What a run stores together has one bar, from the event that its agent was handling."""
    lasts = {(entry.agent, entry.cause, entry.at): entry.seq for entry in task.events}
    for entry, title, news in story(task):
        row = Row(f"entry-{entry.seq}", entry.kind, title, entry.agent, entry.at, news)
        if entry.kind == "note":
            row.error = error_of(entry)
        if entry.cause in times and lasts[entry.agent, entry.cause, entry.at] == entry.seq:
            row.spans = [Span("agent", times[entry.cause], entry.at)]
        yield row


def _step(step: OpenStep, span: Span) -> Row:
    remark = step.status + (f", failures: {step.failures}" if step.failures else "")
    row_id = f"step-{step.agent}-{step.seq}"
    return Row(row_id, "owed", step.type, step.agent, span.end, {}, [span], remark)


def _call(call: CallSummary, now: datetime) -> Row:
    end = call.finished_at or now
    start = min(call.started_at or end, end)
    remarks = [
        standing(call) if call.status != "done" else "",
        call.source if call.source != "live" else "",
        f"{call.tries} tries" if call.tries > 1 else "",
        "undone" if call.undone else "",
        f"{call.tokens:,} tokens" if call.tokens else "",
    ]
    row = Row(f"call-{call.id}", call.effect, call.tool, call.agent, call.created_at, call.args)
    row.spans = [Span("limit", call.created_at, start), Span("tool", start, end)]
    row.remark = ", ".join(filter(None, remarks))
    row.error = f"{call.error.code}: {call.error.message}" if call.error else ""
    return row


def _item(item: InboxItem, now: datetime) -> Row:
    title = item.kind.replace("_", " ")
    row = Row(f"wait-{item.id}", "inbox", title, item.agent or "", item.opened_at, item.detail)
    if item.kind != "alert":  # it holds nothing up
        row.spans = [Span("person", item.opened_at, item.closed_at or now)]
    undecided = "lapsed" if item.closed_at else "open"
    row.remark = f"{item.decision} by {person(item.decided_by)}" if item.decision else undecided
    return row
