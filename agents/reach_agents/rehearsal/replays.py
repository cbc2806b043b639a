"""Rerunning a task as a test: the world acts as it did, and today's agents answer."""

import asyncio
from collections.abc import Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from reach_agents.rehearsal.differences import Mask, compare, counterparts
from reach_agents.rehearsal.family import Family
from reach_agents.rehearsal.stage import Stage
from reach_agents.requests import Requests
from reach_contracts.calls import ASK, CALL_OFF, WAITING_TOOLS, Stub
from reach_contracts.errors import ReachError
from reach_contracts.inbox import InboxItem
from reach_contracts.payloads import Data
from reach_contracts.replays import Recording, Replay
from reach_contracts.tasks import CANCELLED, LogEntry

# These come of what people and agents did, which the rerun does again; no tool said them.
_NOT_FROM_THE_TOOL = ("rejected", "expired", "withdrawn")
# Nor do these need a stub: a child runs again, and answers, events and time are given as cues.
_PLAYED_AGAIN = (ASK, CALL_OFF, *WAITING_TOOLS)
# A stub stands in for the whole of a doubtful call, so its items do not come up again.
_DECIDED_AGAIN = ("approval", "question", "dead_step", "runaway")


class Cue(NamedTuple):
    """Something that came from outside: an event, a move by hand, or a decision."""

    at: datetime
    member: Family
    what: LogEntry | InboxItem


async def replay(reach: Requests, task_id: str, timeout: float) -> Replay:
    if await reach.audit(task_id=task_id, action="forget", limit=1):
        raise ReachError("not_replayable", f"task {task_id} was forgotten, so its data is gone")
    original = await Family.read(reach, task_id)
    read_at = datetime.now(UTC)
    ids = [member.task.id for member in original]
    recordings = dict(zip(ids, await asyncio.gather(*map(reach.recording, ids)), strict=True))
    _check_whole(original)
    cues = [cue for member in original for cue in await _cues(reach, member)]

    task, start = original.task, original.task.events[0]
    rerun = await reach.inject(
        start.type,
        recordings[task.id].input if task.workflow else start.data,
        copy_of=task.id,
        key=task.key,
        priority=task.priority,
        user=task.user,
        stubs=[*_stubs(original, recordings, Mask(original), [])],
    )
    stage, clock, notes = Stage(reach, rerun.id, timeout), task.created_at, []
    try:
        for cue in sorted(cues, key=lambda cue: cue.at):
            now = await stage.skip((cue.at - clock).total_seconds())
            clock, mask = cue.at, Mask(original, now)
            try:
                double = counterparts(original, now, mask).get(cue.member.task.id)
                await _give(reach, cue, double, recordings[cue.member.task.id], mask)
            except ReachError as error:
                if error.retryable:
                    raise
                notes.append(f"{_describe(cue.what)} was left out: {error.message}")
        now = await stage.skip((read_at - clock).total_seconds())
    finally:
        await stage.clear()
    if any(member.task.steps and not member.task.waiting_for for member in original):
        notes.append("the original is still running, so the rerun may have gone further")
    notes += {
        f"{call.tool} was really read: the original has no result for that call": None
        for member in now
        for call in member.calls
        if call.effect == "read" and call.source == "live" and call.tool not in WAITING_TOOLS
    }
    differences = [*compare(original, now, Mask(original, now))]
    return Replay(original_id=task.id, replay_id=rerun.id, differences=differences, notes=notes)


def _check_whole(original: Family) -> None:
    for task in (member.task for member in original):
        payloads = [entry.data for entry in task.events] + [call.args for call in task.calls]
        if not task.earlier and (not task.events or task.events[0].seq > 1):
            problem = "retention has pruned its events"
        elif task.earlier or any(payload.keys() == {"omitted_characters"} for payload in payloads):
            problem = "its history is over 5,000 entries and calls, or 2 MB"
        else:
            continue
        raise ReachError(
            "not_replayable", f"task {task.id} cannot be replayed: {problem}; write a scenario"
        )


def _stubs(
    member: Family, recordings: dict[str, Recording], mask: Mask, way: list[Data]
) -> Iterator[Stub]:
    results = recordings[member.task.id].results
    for call in member.calls:
        failed = call.error and call.error.code not in _NOT_FROM_THE_TOOL
        if call.tool not in _PLAYED_AGAIN and (failed or call.id in results):
            yield Stub(
                tool=call.tool,
                agent=call.agent,
                args=mask(call.args),
                exact=True,
                child=way,
                result=results.get(call.id),
                error=call.error,
            )
    for child in member.children:
        key = mask(child.task.key)
        # A key that was made up anew tells the child from its siblings no better than none.
        known_by = {"key": key} if key and key == child.task.key else {}
        known_by = known_by or {"key": key, "data": mask(recordings[child.task.id].input)}
        step = {"workflow": child.task.workflow} | known_by
        yield from _stubs(child, recordings, mask, [*way, step])


async def _cues(reach: Requests, member: Family) -> list[Cue]:
    entries = [
        Cue(entry.at, member, entry)
        for entry in member.task.events[1:]
        if entry.kind != "note" and _is_outsider(entry.agent)
    ]
    closed = await reach.inbox(task_id=member.task.id, closed=True, limit=5000)
    return entries + [
        Cue(item.closed_at, member, item)
        for item in closed
        if item.closed_at and item.decision and item.kind in _DECIDED_AGAIN
    ]


def _is_outsider(author: str) -> bool:
    """Agents go by their bare names, and the core by `reach:`."""
    return ":" in author and not author.startswith("reach:")


async def _give(
    reach: Requests, cue: Cue, double: Family | None, recording: Recording, mask: Mask
) -> None:
    if not double:
        raise ReachError("not_found", "the rerun has no such child")
    stalls = [item for item in double.inbox if item.kind == "stalled"]
    match cue.what:
        case LogEntry(kind="event") as event:
            # A retry gives a task its outside events again, and has done so in the rerun too.
            so_far = [each for each in cue.member.task.events if each.seq <= event.seq]
            if _copies(event, double.task.events) < _copies(event, so_far):
                await reach.inject(event.type, event.data, task_id=double.task.id)
        case LogEntry() as move if move.state == CANCELLED:
            await reach.cancel(double.task.id)
        case LogEntry() as move if not stalls:
            await reach.retry(double.task.id, from_state=move.state, data=move.data)
        case LogEntry() as move:
            answer = {"state": move.state, "data": move.data}
            await reach.decide(stalls[0].id, "resolve", answer)
        case InboxItem() as old:
            same = [item for item in double.inbox if _gist(item, mask) == _gist(old, mask)]
            decision = next(choice for choice in old.choices if choice == old.decision)
            await reach.decide(
                _first(same).id,
                decision,
                recording.results.get(old.call_id or "") if old.kind == "question" else None,
                note=old.detail.get("note", ""),
            )


def _copies(event: LogEntry, log: list[LogEntry]) -> int:
    same = (event.kind, event.type, event.data)
    return sum((it.kind, it.type, it.data) == same and _is_outsider(it.agent) for it in log)


def _gist(item: InboxItem, mask: Mask) -> str:
    return mask.text([item.kind, item.summary, item.detail.get("args"), item.detail.get("context")])


def _first(items: list[InboxItem]) -> InboxItem:
    if not items:
        raise ReachError("not_found", "the rerun did not ask for it")
    return items[0]


def _describe(what: LogEntry | InboxItem) -> str:
    if isinstance(what, LogEntry):
        return f"the {what.kind} {what.type} by {what.agent}"
    return f"the decision to {what.decision} {what.summary!r}"
