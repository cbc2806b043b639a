"""The state of one limit. Pure: times are plain seconds."""

import math
from dataclasses import dataclass, field

from reach_contracts.config import LimitConfig

# A receiver counts arrivals, which jitter. So the pace is a little under the rate, and a burst
# costs a little extra, in case it arrives late and the calls of a second later do not.
_PACE = 0.98
_BURST_GUARD_SECONDS = 0.04

_SLOWDOWN, _LOWEST_SHARE, _RECOVERY_PER_SECOND = 0.7, 0.1, 0.03
_REPEAT_WITHIN_SECONDS = 60


@dataclass(slots=True)
class Meter:
    """A rate with a burst, as GCRA: `free_at` is when the whole burst is back."""

    interval: float
    burst: float
    free_at: float

    def opens_at(self, amount: float) -> float:
        """An amount larger than the burst waits for all of it, and leaves a debt."""
        return self.free_at - max(self.burst - amount, 0) * self.interval

    def after(self, amount: float, at: float) -> float:
        """`free_at`, were this amount taken then."""
        guard = 0.0
        if self.opens_at(amount) < at:
            guard = min(amount * self.interval / 2, _BURST_GUARD_SECONDS * amount / self.burst)
        return max(self.free_at, at) + amount * self.interval + guard


@dataclass(slots=True)
class Stored:
    """A row of `buckets`, but for its name."""

    calls_free_at: float = 0
    tokens_free_at: float = 0
    grants: int = 0
    paused_until: float = 0
    throttled_at: float = 0
    share: float = 1
    # For each class and agent, how far ahead of its fair share it has been served.
    leads: dict[str, float] = field(default_factory=dict)

    def share_at(self, now: float) -> float:
        return min(1, self.share + max(0, now - self.paused_until) * _RECOVERY_PER_SECOND)

    def throttle(self, now: float, pause: float, sent_at: float) -> None:
        """The receiver asked for a pause. Calls that were in flight together count as one plea."""
        self.share = self.share_at(now)
        if sent_at > self.throttled_at:
            if now - self.throttled_at < _REPEAT_WITHIN_SECONDS:
                self.share = max(_LOWEST_SHARE, self.share * _SLOWDOWN)
            self.throttled_at = now
        self.paused_until = max(self.paused_until, now + pause)


class Bucket:
    def __init__(self, limit: LimitConfig, stored: Stored, running: int, now: float) -> None:
        share = stored.share_at(now)
        self.stored = stored
        self.slots = (
            math.ceil(limit.concurrency * share) - running if limit.concurrency else math.inf
        )
        self.calls = self.tokens = None
        if limit.rate:
            self.calls = Meter(1 / (limit.rate * share * _PACE), limit.burst, stored.calls_free_at)
        if limit.tokens:
            burst = limit.token_burst or limit.tokens
            self.tokens = Meter(1 / (limit.tokens * share * _PACE), burst, stored.tokens_free_at)

    def draws(self, cost: int) -> list[tuple[Meter, int]]:
        """The meters that a call of this cost draws on, with the amounts."""
        return [(m, n) for m, n in ((self.calls, 1), (self.tokens, cost)) if m and n]

    def opens_at(self, cost: int) -> float:
        if self.slots <= 0:
            return math.inf
        return max([self.stored.paused_until, *(m.opens_at(n) for m, n in self.draws(cost))])

    def take(self, cost: int, at: float) -> None:
        self.slots -= 1
        self.stored.grants += 1
        for meter, amount in self.draws(cost):
            meter.free_at = meter.after(amount, at)

    def settle(self, extra_tokens: int, now: float) -> None:
        """Correct an estimate, in either direction."""
        if self.tokens:
            self.tokens.free_at = (
                max(self.tokens.free_at, now) + extra_tokens * self.tokens.interval
            )

    def state(self) -> Stored:
        self.stored.calls_free_at = self.calls.free_at if self.calls else 0
        self.stored.tokens_free_at = self.tokens.free_at if self.tokens else 0
        return self.stored
