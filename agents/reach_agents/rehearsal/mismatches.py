"""Holding what a test task did against what a scenario expects."""

import json
from collections.abc import Iterator, Sequence
from typing import Any

from pydantic import BaseModel

from reach_agents.rehearsal.family import Family
from reach_agents.rehearsal.scenario import Expectations, Expected
from reach_contracts.patterns import fits
from reach_contracts.payloads import Data

_MOST_SHOWN = 10


class Mismatch(BaseModel):
    where: str
    what: str
    expected: Any
    found: Any

    def __str__(self) -> str:
        expected, found = (json.dumps(v, ensure_ascii=False) for v in (self.expected, self.found))
        return f"{self.where}: {self.what}\n  expected  {expected}\n  found     {found}"


Finding = tuple[str, object, object]


def judge(where: str, expect: Expectations, now: Family, before: Family | None) -> list[Mismatch]:
    """States, events and calls count if they are new since `before`; the rest is as it is now."""
    return [
        Mismatch(where=where, what=what, expected=expected, found=found)
        for what, expected, found in _findings(expect, now, before)
    ]


def _findings(expect: Expectations, now: Family, before: Family | None) -> Iterator[Finding]:
    if expect.state is not None and expect.state != now.task.state:
        yield "state", expect.state, now.task.state
    states = [move.to for move in now.task.history[len(before.task.history) if before else 0 :]]
    if expect.states is not None and expect.states != states:
        yield "states", expect.states, states
    yield from _in_data("data", expect.data, now.task.data)

    logged = {(m.task.id, entry.seq) for m in before or () for entry in m.task.events}
    events = [
        entry.model_dump(include={"type", "data", "agent"})
        for member in now
        for entry in member.entries("event")
        if (member.task.id, entry.seq) not in logged
    ]
    yield from _among("events", "type", expect.events, events)

    # A call that was waiting, or has been undone since, is news again.
    known = {(call.id, call.status, call.undone) for m in before or () for call in m.calls}
    calls = [
        call.model_dump(include={"tool", "args", "agent", "status", "undone"})
        | ({"error": call.error.code} if call.error else {})
        for member in now
        for call in member.calls
        if (call.id, call.status, call.undone) not in known
    ]
    yield from _among("calls", "tool", expect.calls, calls)

    children = [
        child.task.model_dump(include={"workflow", "key", "state", "data"})
        for child in now.children
    ]
    yield from _among("children", "workflow", expect.children, children)

    items = [
        item.model_dump(include={"kind", "summary", "detail"}) for m in now for item in m.inbox
    ]
    yield from _among("inbox", "kind", expect.inbox, items)
    if expect.inbox != [] and not any(item.kind == "dead_step" for item in expect.inbox or ()):
        for item in items:
            if item["kind"] == "dead_step":
                yield "an agent failed", "no dead step", item["summary"]


def _in_data(path: str, wanted: Data, found: Data) -> Iterator[Finding]:
    for key, value in wanted.items():
        if key not in found:
            yield f"{path}.{key} is missing", value, {"keys": list(found)}
        elif isinstance(value, dict) and isinstance(found[key], dict):
            yield from _in_data(f"{path}.{key}", value, found[key])
        elif not fits(value, found[key]):
            yield f"{path}.{key}", value, found[key]


def _among(
    what: str, name: str, expected: Sequence[Expected] | None, found: list[Data]
) -> Iterator[Finding]:
    if expected == [] and found:
        yield what, [], found[:_MOST_SHOWN]
    for each in expected or ():
        pattern = each.pattern
        count = sum(fits(pattern, thing) for thing in found)
        if count == 0 if each.times is None else count != each.times:
            namesakes = [thing for thing in found if thing[name] == pattern[name]]
            shown = namesakes or [thing[name] for thing in found]
            wanted = "at least 1" if each.times is None else each.times
            yield f"{what}: {count} like this, not {wanted}", pattern, shown[:_MOST_SHOWN]
