"""How fast each sender may ask. A core counts only what comes to it, and keeps it in memory."""

from reach_bus.frames import Pending
from reach_contracts.errors import Failure
from reach_contracts.requests import Request, working

BURST_SECONDS = 10
# These end work or keep it alive, so turning them away would only make more.
UNPACED = frozenset({working.Commit, working.Heartbeat, working.Withdraw})


class Pace:
    def __init__(self) -> None:
        self._rested_at: dict[str, float] = {}  # when each sender has its whole burst back

    def allows(self, sender: str, rate: float, now: float) -> bool:
        rested_at = max(self._rested_at.get(sender, now), now)
        if rested_at - now >= BURST_SECONDS:
            return False
        self._rested_at[sender] = rested_at + 1 / rate
        return True


def slow_down(kind: type[Request[object]], sender: str, rate: float) -> Failure | Pending:
    message = (
        f"try later: {sender} sends more than {rate:,g} requests a second; "
        "slow down, or raise core.max_request_rate"
    )
    # This may be the resend of a write that is under way, which must not be reported as failed.
    if kind is working.Call:
        return Pending(reason=message, healthy=False)
    return Failure(code="rate_limited", message=message, retryable=True)
