"""Which calls go, and when. Pure: times are plain seconds."""

from typing import NamedTuple

from reach_core.domain.limits.headroom import Headroom
from reach_core.domain.limits.lines import Line, Turns, Waiter, lines_by_bucket

# Calls are granted this far ahead, each with its own moment to go, so that a rate is used in
# full between transactions. It is also the most that a new urgent call waits behind granted ones.
LOOKAHEAD_SECONDS = 0.03


class Admission(NamedTuple):
    line: Line
    waiter: Waiter
    send_at: float


def plan(lines: list[Line], now: float) -> list[Admission]:
    """Grant calls, each all of its limits or none, with the moment at which each may go."""
    return [grant for rivals in sharing_limits(lines) for grant in _plan_among(rivals, now)]


def _plan_among(rivals: list[Line], now: float) -> list[Admission]:
    """A line that hides more is never served: the turn may belong to one of those behind it."""
    grants: list[Admission] = []
    while True:
        turns = Turns([line for line in rivals if line.waiters])
        grant = _next_grant(turns.order, now)
        if not grant or (grant.line.hides_more and grants):
            return grants
        if grant.line.hides_more:  # the next round would see the same, so others go first
            rivals = [line for line in rivals if line is not grant.line]
        else:
            turns.served(grant.line)
            _take(grant)
            grants.append(grant)


def sharing_limits(lines: list[Line]) -> list[list[Line]]:
    """Groups that can be planned apart, so that a limit split a thousand ways stays cheap."""
    users = lines_by_bucket(lines)
    groups, seen = [], set()
    for first in lines:
        group, reached = [], [first]
        for line in reached:
            if line not in seen:
                seen.add(line)
                group.append(line)
                reached += [other for bucket in line.buckets for other in users.pop(bucket, ())]
        if group:
            groups.append(group)
    return groups


def _next_grant(lines: list[Line], now: float) -> Admission | None:
    """The first in turn that can go without delaying any that is ahead of it."""
    headroom = Headroom(lines, now)
    for line in lines:
        send_at = max(now, line.opens_at())
        if send_at <= now + LOOKAHEAD_SECONDS and headroom.allow(line, send_at):
            return Admission(line, line.waiters[0], send_at)
        headroom.add(line)
    return None


def _take(grant: Admission) -> None:
    line, waiter, send_at = grant
    line.waiters.popleft()
    line.running += 1
    for bucket in line.buckets:
        bucket.take(waiter.cost, send_at)
    line.ticket = None
    if line.parties and line.waiters:
        line.take_ticket()
