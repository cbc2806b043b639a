"""Who goes next. Pure: times are plain seconds."""

import math
from collections import deque
from dataclasses import dataclass

# Calls are granted this far ahead, each with its own moment to go, so that a rate is used in
# full between transactions. It is also the most that a new urgent call waits behind granted ones.
LOOKAHEAD_SECONDS = 0.04
_EVERY = 10  # each tenth grant goes to a lower class


@dataclass(slots=True, eq=False)
class Bucket:
    """One limit's state. `free_at` is when its whole burst is back (GCRA's arrival time)."""

    name: str
    rate: float | None
    burst: int
    concurrency: int | None
    free_at: float = 0
    grants: int = 0
    running: int = 0

    def opens_at(self) -> float:
        if self.concurrency is not None and self.running >= self.concurrency:
            return math.inf
        return self.free_at - (self.burst - 1) / self.rate if self.rate else 0

    def room(self, until: float, now: float) -> float:
        """The most calls that it could grant by then."""
        slots = math.inf if self.concurrency is None else self.concurrency - self.running
        if self.rate:
            slots = min(slots, (until - max(self.free_at, now)) * self.rate + self.burst)
        return max(slots, 0)

    def take(self, at: float) -> None:
        self.running += 1
        self.grants += 1
        if self.rate:
            self.free_at = max(self.free_at, at) + 1 / self.rate


@dataclass(slots=True)
class Waiter:
    id: str
    since: float


@dataclass(slots=True, eq=False)
class Line:
    """The waiters of one priority in one lane, oldest first."""

    priority: int
    buckets: list[Bucket]
    waiters: deque[Waiter]

    def opens_at(self) -> float:
        return max((bucket.opens_at() for bucket in self.buckets), default=0)


def plan(lines: list[Line], now: float) -> list[tuple[str, float]]:
    """Grant calls, each all of its limits or none, with the moment at which each may go."""
    grants = []
    while ready := [x for x in lines if x.waiters and x.opens_at() <= now + LOOKAHEAD_SECONDS]:
        line = _next_in_turn(ready)
        send_at = max(now, line.opens_at())
        for bucket in line.buckets:
            bucket.take(send_at)
        grants.append((line.waiters.popleft().id, send_at))
    return grants


def _next_in_turn(ready: list[Line]) -> Line:
    ready.sort(key=lambda line: (line.priority, line.waiters[0].since))
    first = ready[0]
    for bucket in first.buckets:
        if bucket.grants % _EVERY == _EVERY - 1:
            lower = [x for x in ready if x.priority > first.priority and bucket in x.buckets]
            if classes := sorted({line.priority for line in lower}):
                turn = classes[bucket.grants // _EVERY % len(classes)]
                return next(line for line in lower if line.priority == turn)
    return first
