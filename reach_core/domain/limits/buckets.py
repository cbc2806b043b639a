"""The state of one limit. Pure: times are plain seconds."""

import math
from dataclasses import dataclass, field

from reach_contracts.config import LimitConfig
from reach_contracts.tasks import PRIORITIES

# A receiver counts arrivals, which jitter. So the pace is a little under the rate, and a burst
# costs a little extra, in case it arrives late and the calls of a second later do not.
_PACE = 0.98
_BURST_GUARD_SECONDS = 0.04
_SECONDS_TO_SEND_ONE = 0.001  # so a large burst takes longer than that guard to get out

_SLOWDOWN, _LOWEST_SHARE, _RECOVERY_PER_SECOND = 0.7, 0.1, 0.03
_REPEAT_WITHIN_SECONDS = 60


@dataclass(slots=True, eq=False)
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
        seconds = amount * self.interval
        if self.opens_at(amount) < at:
            guard = max(_BURST_GUARD_SECONDS * min(amount / self.burst, 1), _SECONDS_TO_SEND_ONE)
            seconds += min(guard, seconds)
        return max(self.free_at, at) + seconds

    def owed(self, now: float) -> float:
        return max(self.free_at - now, 0) / self.interval


@dataclass(slots=True)
class State:
    """What a bucket remembers between transactions."""

    # Amounts rather than times, so that a rate that is raised takes effect at once.
    measured_at: float = 0
    calls_owed: float = 0
    tokens_owed: float = 0

    paused_until: float = 0
    throttled_at: float = -_REPEAT_WITHIN_SECONDS
    share: float = 1  # of the limit, as allowed when the pause ends

    lent_for: int = 0  # the grants to make before it lends another turn
    # For each class: its part of the grants to higher ones since it was last served,
    passed_over: list[float] = field(default_factory=lambda: [0 for _ in PRIORITIES])
    # and how far ahead of its fair share each agent has been served.
    leads: list[dict[str, float]] = field(default_factory=lambda: [{} for _ in PRIORITIES])
    # For the call at the head of each line: how many of its fair turns have gone to others.
    missed: dict[str, float] = field(default_factory=dict)
    # For each class, under `fair_by`: the last ticket served, or for a party the last one taken.
    tickets: list[float] = field(default_factory=lambda: [0 for _ in PRIORITIES])

    def share_at(self, now: float) -> float:
        return min(1, self.share + max(0, now - self.paused_until) * _RECOVERY_PER_SECOND)

    def throttle(self, now: float, pause: float, sent_at: float) -> None:
        """The receiver asked for a pause. Calls granted before it was known count as one plea."""
        self.share = self.share_at(now)
        if sent_at >= self.paused_until:
            if now - self.throttled_at < _REPEAT_WITHIN_SECONDS:
                self.share = max(_LOWEST_SHARE, self.share * _SLOWDOWN)
            self.throttled_at = now
        self.paused_until = max(self.paused_until, now + pause)


class Bucket:
    """A limit, or one part of a split limit, as it stands at `now`."""

    def __init__(
        self, name: str, limit: LimitConfig, state: State, running: int, now: float
    ) -> None:
        share = state.share_at(now)

        def meter(rate: float, burst: float, owed: float) -> Meter:
            interval = 1 / (rate * share * _PACE)
            return Meter(interval, burst, state.measured_at + owed * interval)

        self.name = name
        self.state = state
        self.slots: float = math.inf
        self.calls = self.tokens = None
        if limit.concurrency:
            self.slots = math.ceil(limit.concurrency * share) - running
        if limit.rate:
            self.calls = meter(limit.rate, limit.burst, state.calls_owed)
        if limit.tokens:
            self.tokens = meter(limit.tokens, limit.token_burst or limit.tokens, state.tokens_owed)

    def draws(self, cost: int) -> list[tuple[Meter, int]]:
        """The meters that a call of this cost draws on, with the amounts."""
        return [(m, n) for m, n in ((self.calls, 1), (self.tokens, cost)) if m and n]

    def ready_at(self, cost: int) -> float:
        """When a call of this cost may go, given a slot."""
        return max([self.state.paused_until, *(m.opens_at(n) for m, n in self.draws(cost))])

    def take(self, cost: int, at: float) -> None:
        self.slots -= 1
        for meter, amount in self.draws(cost):
            meter.free_at = meter.after(amount, at)

    def correct(self, extra_tokens: int, now: float) -> None:
        """Correct an estimate, in either direction."""
        if meter := self.tokens:
            meter.free_at = max(meter.free_at, now) + extra_tokens * meter.interval

    def give_back(self, cost: int, granted_at: float, now: float) -> None:
        """What is left of an unused grant's gap. The part that has passed cannot be used again."""
        for meter, amount in self.draws(cost):
            meter.free_at -= max(amount * meter.interval - max(now - granted_at, 0), 0)

    def rests_at(self, now: float) -> float:
        """When it is free of debts and pauses."""
        return max(now, self.state.paused_until, *(meter.free_at for meter, _ in self.draws(1)))

    def state_at(self, now: float) -> State:
        self.state.measured_at = now
        self.state.calls_owed = self.calls.owed(now) if self.calls else 0
        self.state.tokens_owed = self.tokens.owed(now) if self.tokens else 0
        return self.state
