"""Who waits, and whose turn it is. Pure."""

from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from reach_core.limits.buckets import Bucket

_GRANTS_BEFORE_A_TURN = 9  # so the lower classes together keep a tenth


class Waiter(NamedTuple):
    id: str
    since: float
    cost: int = 0


@dataclass(slots=True, eq=False)
class Line:
    """The waiters of one agent and priority for one set of limits, oldest first."""

    agent: str
    priority: int
    buckets: list[Bucket]
    weight: float = 1
    running: int = 0
    waiters: deque[Waiter] = field(default_factory=deque)

    def opens_at(self) -> float:
        cost = self.waiters[0].cost
        return max((bucket.opens_at(cost) for bucket in self.buckets), default=0)


class Turns:
    """The order of some lines: a class that is owed a turn, then priority, weight and age.

    A line's standing counts only at the limits where it has rivals; elsewhere it never changes.
    """

    def __init__(self, lines: list[Line]) -> None:
        self._agents: dict[Bucket, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for line in lines:
            for bucket in line.buckets:
                self._agents[bucket][line.priority].add(line.agent)
        self.order = sorted(lines, key=self._rank)

    def served(self, line: Line, cost: int) -> None:
        out_of_order = self._outranked_at(line) if self._is_owed_a_turn(line) else []
        for bucket in line.buckets:
            state = bucket.state
            if bucket not in out_of_order:
                state.passed_over[line.priority] = 0
                state.lent_for = max(state.lent_for - 1, 0)
                lower = [each for each in self._agents[bucket] if each > line.priority]
                for priority in lower:
                    state.passed_over[priority] += 1 / len(lower)
            elif _has_earned_a_turn(line, bucket):
                state.passed_over[line.priority] = 0
            else:
                state.lent_for = _GRANTS_BEFORE_A_TURN
            _advance_leads(bucket, line, cost)

    def _rank(self, line: Line) -> tuple[bool, int, float, float]:
        leads = (
            bucket.state.leads[line.priority].get(line.agent, 0)
            for bucket in line.buckets
            if len(self._agents[bucket][line.priority]) > 1
        )
        since = line.waiters[0].since
        return not self._is_owed_a_turn(line), line.priority, min(leads, default=0), since

    def _is_owed_a_turn(self, line: Line) -> bool:
        """A turn earned at one limit is borrowed from the line's others.

        Each lends one grant in ten at most, or a fast limit's turns would take over a slow one.
        """
        outranked = self._outranked_at(line)
        lenders = [bucket for bucket in outranked if not _has_earned_a_turn(line, bucket)]
        return len(lenders) < len(outranked) and not any(each.state.lent_for for each in lenders)

    def _outranked_at(self, line: Line) -> list[Bucket]:
        return [bucket for bucket in line.buckets if min(self._agents[bucket]) < line.priority]


def _has_earned_a_turn(line: Line, bucket: Bucket) -> bool:
    return round(bucket.state.passed_over[line.priority], 6) >= _GRANTS_BEFORE_A_TURN


def _advance_leads(bucket: Bucket, served: Line, cost: int) -> None:
    """Start-time fair queuing: the class's clock moves up to whoever is served."""
    leads = bucket.state.leads[served.priority]
    clock = leads.get(served.agent, 0)
    leads = {agent: lead - clock for agent, lead in leads.items() if lead > clock}
    leads[served.agent] = (max(cost, 1) if bucket.tokens else 1) / served.weight
    bucket.state.leads[served.priority] = leads
