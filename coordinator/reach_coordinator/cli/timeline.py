"""A task's story: its moves, events, notes and calls in order, then the steps still owed."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from reach_agents.history import error_of, standing, story
from reach_contracts.calls import CallSummary
from reach_contracts.tasks import LogEntry, OpenStep, TaskDetail
from reach_coordinator.cli.terminal import compact, paint, shorten
from reach_coordinator.cli.views import clock, state_colour

# A note's colour and wording. Notes of other types are shown as they come.
_NOTES = {
    "handled": ("dim", "handled {event}; no move, no event"),
    "failed": ("yellow", "failed on {event}; will be retried"),
    "dead": ("red", "gave up on {event}; see `reach inbox list`"),
    "superseded": ("yellow", "was superseded on {event}"),
    "skipped": ("dim", "skipped {event}"),
    "lost": ("yellow", "lost its replica during {event}"),
}


class Moment(NamedTuple):
    at: datetime
    agent: str
    headline: str  # painted
    detail: str = ""
    reply: str = ""


def timeline(task: TaskDetail, *, after: int = -1, width: int = 200) -> Iterator[str]:
    """Painted lines for all that followed the log entry `after`. Data is cut to `width`."""
    calls = [_call(call) for call in task.calls if call.step is None or call.step > after]
    moments = sorted([*_entries(task, after), *calls], key=lambda moment: moment.at)
    rows = [(clock(at), agent, headline, details) for at, agent, headline, *details in moments]
    rows += [("still open", step.agent, _owed(step), []) for step in task.steps]
    if task.more_steps:
        rows.append(("still open", "", paint(f"and {task.more_steps:,} more", "yellow"), []))
    column = max((len(agent) for _, agent, _, _ in rows), default=0)
    indent = len("  00:00:00.000  ") + column + 4
    for when, agent, headline, details in rows:
        yield f"  {paint(when.ljust(12), 'dim')}  {paint(agent.ljust(column))}  {headline}"
        for detail in filter(None, details):
            yield " " * indent + paint(shorten(detail, max(width - indent, 40)), "dim")


def _owed(step: OpenStep) -> str:
    failures = f" (failures: {step.failures})" if step.failures else ""
    colour = "red" if step.status == "dead" else "yellow"
    return paint(f"{step.type} is {step.status}{failures}", colour)


def _entries(task: TaskDetail, after: int) -> Iterator[Moment]:
    types = {entry.seq: entry.type for entry in task.events}
    for entry, title, news in story(task):
        if entry.kind == "move":
            headline, detail = f"→ {paint(title, state_colour(title))}", compact(news)
        elif entry.kind == "event":
            headline, detail = f"event {paint(title, 'bold')}", compact(news)
        else:
            cause = None if entry.cause is None else types.get(entry.cause)
            headline, detail = _note(entry, cause)
        if entry.seq > after:
            yield Moment(entry.at, entry.agent, headline, detail)


def _note(entry: LogEntry, event: str | None) -> tuple[str, str]:
    colour, wording = _NOTES.get(entry.type, (None, None))
    headline = wording.format(event=event or "its event") if wording else entry.type
    return paint(headline, colour), error_of(entry) or compact(entry.data)


def _call(call: CallSummary) -> Moment:
    facts = [standing(call)]
    if call.source not in (None, "live"):
        facts.append(str(call.source))
    if call.undone:
        facts.append("undone")
    if call.tries > 1:
        facts.append(f"{call.tries} tries")
    if call.started_at and call.finished_at:
        facts.append(f"{(call.finished_at - call.started_at).total_seconds() * 1000:.0f} ms")
    if call.tokens:
        facts.append(f"{call.tokens:,} tokens")
    if call.cost:
        facts.append(f"cost {call.cost.normalize():f}")
    outcome = paint(", ".join(facts), "red" if call.error else "dim")
    detail = f"{call.error.code}: {call.error.message}" if call.error else compact(call.args)
    headline = f"{call.effect} {paint(call.tool, 'bold')}  {outcome}"
    return Moment(call.created_at, call.agent, headline, detail, compact(call.reply or {}))
