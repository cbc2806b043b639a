"""What is kept for a line whose turn it is, but which cannot go yet. Pure.

Without it, small calls would starve a large one, and single limits a call that needs two.
"""

import math
from functools import cached_property

from reach_core.domain.limits.buckets import Bucket, Meter
from reach_core.domain.limits.lines import Line, lines_by_bucket

# A slot comes free at no known time, so either it or a rate must wait for the other. The slot
# waits this long at most; only a rate that is slower than that waits for the slot.
_SLOT_WAITS_SECONDS = 1


class Headroom:
    def __init__(self, lines: list[Line], now: float) -> None:
        self._lines = lines
        self._soon = now + _SLOT_WAITS_SECONDS
        self._last_slots: set[Bucket] = set()
        self._until: dict[Bucket, float] = {}  # when the first line that keeps each may go
        self._slack: dict[Meter, float] = {}  # the seconds by which others may set each back

    def allow(self, line: Line, send_at: float) -> bool:
        return not self.kept_from(line, send_at)

    def kept_from(self, line: Line, send_at: float) -> dict[Bucket, float]:
        """The buckets that this line may not use, each with the time to ask again."""
        return {
            bucket: self._until[bucket]
            for bucket in line.buckets
            if bucket in self._last_slots
            or any(
                meter.after(amount, send_at) - meter.free_at > self._slack[meter]
                for meter, amount in bucket.draws(line.waiters[0].cost)
                if meter in self._slack
            )
        }

    def add(self, line: Line) -> None:
        lacks_a_slot, ready_at = line.lacks_a_slot(), line.ready_at()
        if lacks_a_slot and line.running:
            return  # when that call ends, the line gets all its slots back at once
        goes_at = max(ready_at, self._soon) if lacks_a_slot else ready_at
        for bucket in line.buckets:
            self._until.setdefault(bucket, max(goes_at, self._soon))
        for meter, amount in line.draws():
            slack = goes_at - meter.opens_at(amount)
            self._slack[meter] = min(slack, self._slack.get(meter, math.inf))
        if ready_at <= self._soon:
            self._last_slots.update(
                bucket
                for bucket in line.buckets
                if bucket.slots == 1 and (lacks_a_slot or self._has_rivals_outside(line, bucket))
            )

    def _has_rivals_outside(self, line: Line, bucket: Bucket) -> bool:
        """If not, the line's other limits wait for it anyway while this one is full."""
        return not all(self._users[each] <= self._users[bucket] for each in line.buckets)

    @cached_property
    def _users(self) -> dict[Bucket, set[Line]]:
        return {bucket: set(lines) for bucket, lines in lines_by_bucket(self._lines).items()}
