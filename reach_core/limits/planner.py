"""Who goes next. Pure: times are plain seconds."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from reach_core.limits.buckets import Bucket

# Calls are granted this far ahead, each with its own moment to go, so that a rate is used in
# full between transactions. It is also the most that a new urgent call waits behind granted ones.
LOOKAHEAD_SECONDS = 0.04
_EVERY = 10  # each tenth grant goes to a lower class


class Waiter(NamedTuple):
    id: str
    since: float
    cost: int = 0


@dataclass(slots=True, eq=False)
class Line:
    """The waiters of one agent and priority for one set of limits, oldest first."""

    agent: str
    priority: int
    buckets: list[Bucket]
    weight: float = 1
    running: int = 0
    waiters: deque[Waiter] = field(default_factory=deque)

    def opens_at(self) -> float:
        cost = self.waiters[0].cost
        return max((bucket.opens_at(cost) for bucket in self.buckets), default=0)

    def rank(self) -> tuple[int, float, float]:
        key = f"{self.priority}{self.agent}"
        lead = max((bucket.stored.leads.get(key, 0) for bucket in self.buckets), default=0)
        return self.priority, lead, self.waiters[0].since


class Grant(NamedTuple):
    line: Line
    waiter: Waiter
    send_at: float


def plan(lines: list[Line], now: float) -> list[Grant]:
    """Grant calls, each all of its limits or none, with the moment at which each may go."""
    grants = []
    for rivals in _sharing_limits(lines):
        while grant := _next_grant([line for line in rivals if line.waiters], now):
            _take(grant)
            grants.append(grant)
    return grants


def _sharing_limits(lines: list[Line]) -> list[list[Line]]:
    """Groups that can be planned apart, so that a limit split a thousand ways stays cheap."""
    users: dict[Bucket, list[Line]] = {}
    for line in lines:
        for bucket in line.buckets:
            users.setdefault(bucket, []).append(line)
    groups, seen = [], set()
    for first in lines:
        group, reached = [], [first]
        for line in reached:
            if line not in seen:
                seen.add(line)
                group.append(line)
                reached += [other for bucket in line.buckets for other in users.pop(bucket, ())]
        groups.append(group)
    return groups


def _next_grant(lines: list[Line], now: float) -> Grant | None:
    """The first in turn that can go without delaying any that is ahead of it."""
    ahead: list[tuple[Line, float]] = []
    for line in _in_turn(lines):
        send_at = max(now, line.opens_at())
        if send_at <= now + LOOKAHEAD_SECONDS and not any(
            _would_delay(line, send_at, *other) for other in ahead
        ):
            return Grant(line, line.waiters[0], send_at)
        ahead.append((line, send_at))
    return None


def _in_turn(lines: list[Line]) -> list[Line]:
    lines.sort(key=Line.rank)
    for bucket in lines[0].buckets if lines else ():
        turn, place = divmod(bucket.stored.grants + 1, _EVERY)
        if place == 0:
            lower = [x for x in lines if x.priority > lines[0].priority and bucket in x.buckets]
            if classes := sorted({line.priority for line in lower}):
                favoured = [x for x in lower if x.priority == classes[turn % len(classes)]]
                return favoured + [line for line in lines if line not in favoured]
    return lines


def _would_delay(line: Line, send_at: float, other: Line, others_moment: float) -> bool:
    """Without this, small calls would starve a large one, and single limits a call with two."""
    for bucket in line.buckets:
        if bucket not in other.buckets:
            continue
        # One with a call running gets all its slots back at once, and needs none kept for it.
        if others_moment == math.inf and bucket.slots == 1 and not other.running:
            return True
        needs = {id(meter): amount for meter, amount in bucket.draws(other.waiters[0].cost)}
        for meter, amount in bucket.draws(line.waiters[0].cost):
            if id(meter) in needs:
                setback = meter.after(amount, send_at) - meter.free_at
                if meter.opens_at(needs[id(meter)]) + setback > others_moment:
                    return True
    return False


def _take(grant: Grant) -> None:
    line, waiter, send_at = grant
    line.waiters.popleft()
    line.running += 1
    priority, key = str(line.priority), f"{line.priority}{line.agent}"
    for bucket in line.buckets:
        bucket.take(waiter.cost, send_at)
        # Start-time fair queuing: the class's clock moves up to whoever is served.
        leads = bucket.stored.leads
        clock = leads.pop(key, 0)
        for other in [each for each in leads if each[0] == priority]:
            if (lead := leads.pop(other) - clock) > 0:
                leads[other] = lead
        leads[key] = (max(waiter.cost, 1) if bucket.tokens else 1) / line.weight
