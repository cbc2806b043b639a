"""Keeps a core from hammering a tool that is down."""

import math
from collections import deque
from dataclasses import dataclass, field
from typing import TypeVar

from reach_contracts.errors import ToolError

_FAILURES_TO_OPEN = 5
_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 15
_SIGNS_OF_AN_OUTAGE = ("unavailable", "timeout", "server_error")
_ANSWERS_REMEMBERED = 20
_PLEA_REMEMBERED_SECONDS = 60
_CUSTOMERS_REMEMBERED = 10_000
ValueT = TypeVar("ValueT")


@dataclass(slots=True)
class Breaker:
    """Opens after failures in a row, then lets one call through after each pause."""

    failures: set[object] = field(default_factory=set)
    pause: float = 0
    open_until: float = 0
    probing: bool = False

    def wait(self, now: float) -> float:
        """The seconds for which a call should stay away; 0 lets it go."""
        if now < self.open_until:
            return self.open_until - now
        if self.pause:
            self.open_until = now + self.pause  # the others wait for this one's outcome
            self.probing = True
        return 0

    def close(self) -> None:
        self.failures.clear()
        self.pause = self.open_until = 0
        self.probing = False

    def record(self, call_id: str, error: ToolError, now: float) -> float:
        """Notes a failure. Returns the pause if the tool is now taken to be down, else 0."""
        if self.pause:
            # Calls that were in flight when it opened tell nothing new about the outage's length.
            if self.probing:
                self.pause = min(self.pause * 1.5, _LONGEST_PAUSE_SECONDS)
        else:
            # One call that always breaks the tool is no outage, however often it is retried.
            self.failures.add(object() if error.code == "unavailable" else call_id)
            if len(self.failures) >= _FAILURES_TO_OPEN:
                self.pause = _FIRST_PAUSE_SECONDS
        self.probing = False
        if self.pause:
            self.open_until = now + self.pause
        return self.pause


class Breakers:
    """One tool's. A customer's trouble stays its own, until enough others have it too."""

    def __init__(self) -> None:
        self._failing: dict[str, Breaker] = {}
        self._everyone = Breaker()
        # In an outage those who have failed probe apart, since they may be failing for good.
        self._suspects = Breaker()
        self._pleaded_at: dict[str, float] = {}
        self._new_pleas: deque[bool] = deque(maxlen=_ANSWERS_REMEMBERED)

    def wait(self, customer: str | None, now: float) -> float:
        """The seconds for which a call should stay away; 0 lets it go."""
        if own := self._failing.get(customer or ""):
            return own.wait(now) or self._suspects.wait(now)
        everyone = self._everyone
        if customer and everyone.pause and now > everyone.open_until + everyone.pause:
            everyone.close()  # nobody new has failed since, so it was the trouble of those few
        return everyone.wait(now)

    def record(
        self, customer: str | None, call_id: str, error: ToolError | None, now: float
    ) -> float:
        """Returns the pause if the tool is now taken to be down for this customer, else 0."""
        if not error:
            self._new_pleas.append(False)
        if not error or error.code not in _SIGNS_OF_AN_OUTAGE:
            self._failing.pop(customer or "", None)
            self._everyone.close()
            self._suspects.close()
            return 0
        if not customer:
            return self._everyone.record(call_id, error, now)
        if own := self._failing.get(customer):
            shared = self._suspects.pause and self._suspects.record(customer, error, now)
        else:
            _remember(self._failing, customer, own := Breaker())
            if (shared := self._everyone.record(customer, error, now)) and not self._suspects.pause:
                self._suspects = Breaker(pause=shared, open_until=now + shared)
        return max(own.record(call_id, error, now), shared)

    def throttles_everyone(self, customer: str | None, now: float) -> bool:
        """Notes a 429, and says whether too many customers get them for it to be this one's."""
        if not customer:
            return True
        is_new = now - self._pleaded_at.pop(customer, -math.inf) > _PLEA_REMEMBERED_SECONDS
        _remember(self._pleaded_at, customer, now)
        if is_new:
            self._new_pleas.append(True)
        return is_new and sum(self._new_pleas) >= _FAILURES_TO_OPEN


def _remember(known: dict[str, ValueT], customer: str, value: ValueT) -> None:
    known[customer] = value
    if len(known) > _CUSTOMERS_REMEMBERED:
        del known[next(iter(known))]
