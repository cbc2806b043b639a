"""Which calls go, and when. Pure: times are plain seconds."""

import math
from typing import NamedTuple

from reach_core.limits.buckets import Bucket
from reach_core.limits.lines import Line, Turns, Waiter

# Calls are granted this far ahead, each with its own moment to go, so that a rate is used in
# full between transactions. It is also the most that a new urgent call waits behind granted ones.
LOOKAHEAD_SECONDS = 0.03


class Grant(NamedTuple):
    line: Line
    waiter: Waiter
    send_at: float


def plan(lines: list[Line], now: float) -> list[Grant]:
    """Grant calls, each all of its limits or none, with the moment at which each may go."""
    grants = []
    for rivals in _sharing_limits(lines):
        while True:
            turns = Turns([line for line in rivals if line.waiters])
            if not (grant := _next_grant(turns.order, now)):
                break
            turns.served(grant.line, grant.waiter.cost)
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
    for line in lines:
        send_at = max(now, line.opens_at())
        if send_at <= now + LOOKAHEAD_SECONDS and not any(
            _would_delay(line, send_at, *other) for other in ahead
        ):
            return Grant(line, line.waiters[0], send_at)
        ahead.append((line, send_at))
    return None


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
    for bucket in line.buckets:
        bucket.take(waiter.cost, send_at)
