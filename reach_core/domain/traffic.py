"""How a transaction changes who waits for limits, and who holds them. Pure."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

from reach_core.domain.rows import OpenCall

LineKey = tuple[str, int]  # a lane and a priority
Standings = dict[str, tuple[LineKey, bool]]  # by call: its line, and whether it waits there


@dataclass(slots=True)
class Traffic:
    """Calls gained or lost, by line. Both count every line that was touched, if only with 0."""

    waiting: Counter[LineKey] = field(default_factory=Counter)
    running: Counter[LineKey] = field(default_factory=Counter)

    def add(self, line: LineKey, waiting: int, running: int) -> None:
        self.waiting[line] += waiting
        self.running[line] += running


def standings(calls: Iterable[OpenCall]) -> Standings:
    return {
        call.id: ((call.lane, call.priority), call.status == "waiting")
        for call in calls
        if call.lane and call.status in ("waiting", "running", "holding")
    }


def traffic_between(before: Standings, after: Standings) -> Traffic:
    traffic = Traffic()
    for these, others, sign in ((before, after, -1), (after, before, 1)):
        for _, (line, waits) in these.items() - others.items():
            traffic.add(line, sign * waits, sign * (not waits))
    return traffic
