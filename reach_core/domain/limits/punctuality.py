"""A core that was held up would send its grants in a bunch, on top of the other cores'."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from reach_contracts.config import LimitConfig

_JITTER_SECONDS = 0.04  # what the pace and the burst guard leave room for
_SLOT_SECONDS = 1  # well within a lease, after which the slot may be another's
_CALLS_AVERAGED = 20


@dataclass(slots=True)
class Punctuality:
    """Only unusual lateness counts, or a distant database or a busy host would stop all calls."""

    usual: float = 0

    def missed(self, limits: Iterable[LimitConfig], cost: int, send_at: float, now: float) -> bool:
        lateness = max(now - send_at, 0)
        self.usual += (lateness - self.usual) / _CALLS_AVERAGED
        slack = min((each for limit in limits for each in _slacks(limit, cost)), default=math.inf)
        return lateness - self.usual > _JITTER_SECONDS + slack


def _slacks(limit: LimitConfig, cost: int) -> Iterator[float]:
    """Being late by less than the gap to the next call adds nothing to any second."""
    if limit.rate:
        yield 1 / limit.rate
    if limit.tokens and cost:
        yield cost / limit.tokens
    if limit.concurrency:
        yield _SLOT_SECONDS
