"""Where a customer's line waits, so that it costs nothing until it can move. Pure.

A line is *awake*, or *shelved* at the gate that holds it up. A round sees only the first few lines
of each row: the awake ones of a trunk and priority, or those at a gate that the round concerns.
So one line of each row at a gate keeps watch for those behind it. It has a time to wake, or waits
for a slot, whose return concerns the gate, or is awake itself.
"""

import math
from dataclasses import dataclass

from reach_core.domain.limits.buckets import Bucket
from reach_core.domain.limits.headroom import Headroom
from reach_core.domain.limits.lanes import read_lane
from reach_core.domain.limits.lines import Line, Turns
from reach_core.domain.limits.planner import LOOKAHEAD_SECONDS, sharing_limits

AWAKE = ""
_RECOVERY_CHECK_SECONDS = 1  # a slowed bucket regains slots with no call ending


@dataclass(slots=True, eq=False)
class Place:
    """A row of `lines`."""

    lane: str
    priority: int
    trunk: str
    waiting: int = 0
    ticket: float | None = None
    since: float = 0
    gate: str = AWAKE
    opens_at: float | None = None


def shelve(lines: dict[Place, Line], now: float) -> None:
    """Give each line that still waits its gate and its time to wake."""
    obstacles = _obstacles(lines, now)
    watched: set[tuple[str, str, int]] = set()
    for place in sorted(lines, key=lambda each: (each.ticket or 0, each.since)):
        gate, opens_at = obstacles.get(place, (AWAKE, now))
        is_watched = (place.gate, place.trunk, place.priority) in watched
        if lines[place].hides_more and place.gate not in (AWAKE, gate):
            gate, opens_at = place.gate, now  # nobody else knows of those behind it
        elif gate == AWAKE and is_watched:
            gate = place.gate
        keeps_watch = gate != AWAKE and (gate, place.trunk, place.priority) not in watched
        place.gate = gate
        place.opens_at = opens_at if keeps_watch and opens_at < math.inf else None
        for each in [gate] if gate else read_lane(place.lane).gates:
            watched.add((each, place.trunk, place.priority))


def claimants(lines: dict[Place, Line]) -> dict[str, str]:
    """For each part, the first lane that needs it while shelved at another gate.

    Its rivals there must see it, or they would take by turns the two parts that it needs at once.
    """
    found: dict[str, str] = {}
    for place in sorted(lines, key=lambda each: (each.priority, each.since)):
        lane = read_lane(place.lane)
        for part in set(lane.gates) & set(lane.buckets) if place.gate else ():
            if part != place.gate:
                found.setdefault(part, place.lane)
    return found


def _obstacles(lines: dict[Place, Line], now: float) -> dict[Place, tuple[str, float]]:
    """The gate that holds up each line the longest, and until when."""
    places = {line: place for place, line in lines.items() if line.waiters}
    found = {}
    for rivals in sharing_limits(list(places)):
        headroom = Headroom(rivals, now)
        for line in Turns(rivals).order:
            gates = read_lane(places[line].lane).gates
            kept = headroom.kept_from(line, max(now, line.ready_at()))
            opens_at, gate = max(
                (max(_opens_at(each, line, now), kept.get(each, 0)), each.name)
                for each in (*line.buckets, *line.parties)
                if each.name in gates
            )
            if opens_at > now + LOOKAHEAD_SECONDS:
                found[places[line]] = gate, opens_at
            if kept or line.opens_at() > now + LOOKAHEAD_SECONDS:  # as the planner would
                headroom.add(line)
    return found


def _opens_at(bucket: Bucket, line: Line, now: float) -> float:
    ready_at = bucket.ready_at(line.waiters[0].cost)
    if bucket.slots > 0:
        return ready_at
    if bucket.state.share_at(now) < 1:
        return max(ready_at, now + _RECOVERY_CHECK_SECONDS)
    return math.inf
