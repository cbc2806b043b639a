"""Keeps a core from hammering a tool that is down."""

from dataclasses import dataclass, field

from reach_contracts.errors import ToolError

_FAILURES_TO_OPEN = 5
_FIRST_PAUSE_SECONDS = 1
_LONGEST_PAUSE_SECONDS = 15
_SIGNS_OF_AN_OUTAGE = ("unavailable", "timeout", "server_error")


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

    def record(self, call_id: str, error: ToolError | None, now: float) -> float:
        """Returns the pause if the tool is now taken to be down, else 0."""
        if not error or error.code not in _SIGNS_OF_AN_OUTAGE:
            self.failures.clear()
            self.pause = self.open_until = 0
        elif self.pause:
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
