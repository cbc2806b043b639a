"""A limit's history as series to draw, one for each priority."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from reach_contracts.tasks import PRIORITIES, Priority
from reach_contracts.usage import LimitStatus

_SAMPLE_SECONDS = 10
_MOST_SLOTS = 90


class Mark(NamedTuple):
    priority: Priority
    slot: int
    value: float
    base: float = 0  # what it is stacked on


@dataclass
class Plot:
    marks: list[Mark]
    slots: int
    top: float
    per: float = 1  # the seconds that a value is counted over
    bound: float | None = None

    def x(self, slot: float) -> str:
        return f"{100 * slot / self.slots:.2f}%"

    def y(self, value: float) -> str:
        return self.height(self.top - value)

    def height(self, value: float) -> str:
        return f"{100 * value / self.top:.2f}%"


def plots_of(limit: LimitStatus, window: int, now: datetime) -> tuple[Plot, Plot]:
    """Calls in its period, stacked; and the mean wait in seconds. The last slot holds `now`."""
    step = max(_SAMPLE_SECONDS, window // _MOST_SLOTS)
    slots = window // step
    first = int(now.timestamp() // step) - slots + 1
    sums: dict[tuple[int, int], tuple[int, float]] = {}
    for sample in limit.history:
        key = (int(sample.at.timestamp() // step) - first, PRIORITIES.index(sample.priority))
        granted, waited = sums.get(key, (0, 0))
        if 0 <= key[0] < slots and sample.granted:
            sums[key] = (granted + sample.granted, waited + sample.granted * sample.mean_wait)

    period = next((each.period for each in limit.allowances if each.of == "calls"), 1)
    # One call in ten seconds would read as 360 an hour, so a longer period gets plain counts.
    per = min(period, step)
    bound = limit.rate * per if limit.rate and period <= step and not limit.per else None
    use, waits, stacked = [], [], [0.0] * slots
    for (slot, rank), (granted, waited) in sorted(sums.items()):
        use.append(Mark(PRIORITIES[rank], slot, granted * per / step, stacked[slot]))
        waits.append(Mark(PRIORITIES[rank], slot, waited / granted))
        stacked[slot] += granted * per / step
    longest = max([0.01, *(mark.value for mark in waits)])
    return (
        Plot(use, slots, _round_up(max(*stacked, bound or 1)), per, bound),
        Plot(sorted(waits), slots, _round_up(longest)),
    )


def _round_up(value: float) -> float:
    power = 10.0 ** math.floor(math.log10(value))
    return next(power * times for times in (1, 2, 3, 4, 6, 8, 10, 20) if power * times >= value)
