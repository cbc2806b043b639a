"""The difference between two runs of a task, apart from what differs in any two."""

import json
import re
from collections import Counter, defaultdict, deque
from collections.abc import Iterator
from datetime import datetime, timedelta
from difflib import SequenceMatcher
from itertools import zip_longest
from typing import Any, Literal

from reach_agents.context import step_uuid
from reach_agents.history import story
from reach_agents.provenance import PROVENANCE
from reach_agents.rehearsal.family import Family
from reach_contracts.patterns import ANY
from reach_contracts.payloads import Data
from reach_contracts.replays import Difference

_ID = re.compile(r"[0-9a-f]{8}(?:-?[0-9a-f]{4}){3}-?[0-9a-f]{12}")
_TIME = re.compile(r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:\.\d+)?(?:Z|[+-]\d\d:\d\d)")
_UUIDS_PER_STEP = 32

Fact = tuple[str, str]  # a name, and the rest as canonical JSON


class Mask:
    """Puts `<any>` for what these runs made up: ids of tasks and calls, `ctx.uuid`, `ctx.now`."""

    def __init__(self, *runs: Family) -> None:
        self._ids: set[str] = set()
        self._spans: list[tuple[datetime, datetime]] = []
        for task in (member.task for run in runs for member in run):
            self._ids |= {task.id, task.trace_id, task.parent_id or ""}
            self._ids |= {call.id for call in task.calls}
            steps = {(entry.cause, entry.agent) for entry in task.events}
            self._ids |= {
                step_uuid(task.id, seq, agent, number).hex
                for seq, agent in steps | {(call.step, call.agent) for call in task.calls}
                if seq is not None
                for number in range(_UUIDS_PER_STEP)
            }
            last = max([task.updated_at, *(call.created_at for call in task.calls)])
            self._spans.append((task.created_at - timedelta(seconds=1), last))

    def text(self, value: object) -> str:
        text = json.dumps(value, sort_keys=True, ensure_ascii=False, default=str)
        text = PROVENANCE.sub(ANY, text)
        text = _ID.sub(lambda id: ANY if id[0].replace("-", "") in self._ids else id[0], text)
        return _TIME.sub(lambda time: ANY if self._during(time[0]) else time[0], text)

    def __call__(self, value: object) -> Any:
        return json.loads(self.text(value))

    def _during(self, text: str) -> bool:
        try:
            moment = datetime.fromisoformat(text)
        except ValueError:
            return False
        return any(start <= moment <= end for start, end in self._spans)


def counterparts(was: Family, now: Family, mask: Mask) -> dict[str, Family]:
    """For the id of each of the original's tasks, the task that plays it in the rerun."""
    found = {was.task.id: now}
    for old, new in _paired_children(was, now, mask):
        if old and new:
            found |= counterparts(old, new, mask)
    return found


def compare(was: Family, now: Family, mask: Mask, label: str = "") -> Iterator[Difference]:
    label = label or was.task.workflow or "event"

    def differences(
        kind: Literal["move", "event", "call", "inbox"], gone: list[Fact], new: list[Fact]
    ) -> Iterator[Difference]:
        for name in dict.fromkeys(name for name, _ in gone + new):
            sides = ([json.loads(rest) for n, rest in side if n == name] for side in (gone, new))
            for old, fresh in zip_longest(*sides):
                yield Difference(task=label, kind=kind, name=name, was=old, now=fresh)

    old_moves, new_moves = _moves(was, mask), _moves(now, mask)
    for tag, a, b, c, d in SequenceMatcher(None, old_moves, new_moves, False).get_opcodes():
        if tag != "equal":
            yield from differences("move", old_moves[a:b], new_moves[c:d])
    # Agents work side by side, so the order of these differs from run to run.
    for kind, facts in _UNORDERED.items():
        old, new = (Counter((n, mask.text(rest)) for n, rest in facts(run)) for run in (was, now))
        yield from differences(kind, [*(old - new).elements()], [*(new - old).elements()])

    for old_child, new_child in _paired_children(was, now, mask):
        sides = [c and c.task.model_dump(include={"state", "data"}) for c in (old_child, new_child)]
        child = next(each.task for each in (old_child, new_child) if each)
        name = f"{child.workflow} {child.key or ''}".strip()
        if old_child and new_child:
            yield from compare(old_child, new_child, mask, f"{label} > {name}")
        else:
            yield Difference(task=label, kind="child", name=name, was=sides[0], now=sides[1])


def _paired_children(
    was: Family, now: Family, mask: Mask
) -> Iterator[tuple[Family | None, Family | None]]:
    """By workflow and key, then in the order that they were spawned."""
    waiting: dict[str, deque[Family]] = defaultdict(deque)
    for child in now.children:
        waiting[mask.text([child.task.workflow, child.task.key])].append(child)
    for child in was.children:
        namesakes = waiting[mask.text([child.task.workflow, child.task.key])]
        yield child, namesakes.popleft() if namesakes else None
    yield from ((None, child) for namesakes in waiting.values() for child in namesakes)


def _moves(run: Family, mask: Mask) -> list[Fact]:
    """Each with only the data that it changed, or one difference would show in all later moves."""
    told = story(run.task)
    return [(state, mask.text({"data": news})) for e, state, news in told if e.kind == "move"]


def _events(run: Family) -> list[tuple[str, Data]]:
    return [(entry.type, {"data": entry.data}) for entry in run.entries("event")]


def _calls(run: Family) -> list[tuple[str, Data]]:
    return [
        (call.tool, {"args": call.args, "outcome": call.error.code if call.error else call.status})
        for call in run.calls
    ]


def _items(run: Family) -> list[tuple[str, Data]]:
    return [(item.kind, {"summary": item.summary}) for item in run.inbox]


_UNORDERED: dict[Literal["event", "call", "inbox"], Any] = {
    "event": _events,
    "call": _calls,
    "inbox": _items,
}
