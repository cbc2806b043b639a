"""Who waits, and whose turn it is. Pure."""

import math
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import NamedTuple

from reach_core.domain.limits.buckets import Bucket, Meter

_GRANTS_BEFORE_A_TURN = 9  # so the lower classes together keep a tenth
# The least that a class gets is one grant in thirty, so only a line that loses turns gets here.
_MISSED_UNTIL_OVERDUE = 30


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
    parties: list[Bucket] = field(default_factory=list)  # which limit nothing, but can be paused
    ticket: float | None = None
    hides_more: bool = False  # lines that were not loaded come after it

    def opens_at(self) -> float:
        return math.inf if self.lacks_a_slot() else self.ready_at()

    def lacks_a_slot(self) -> bool:
        return any(bucket.slots <= 0 for bucket in self.buckets)

    def ready_at(self) -> float:
        cost = self.waiters[0].cost
        return max((each.ready_at(cost) for each in (*self.buckets, *self.parties)), default=0)

    def draws(self) -> list[tuple[Meter, int]]:
        return [draw for bucket in self.buckets for draw in bucket.draws(self.waiters[0].cost)]

    def fair_at(self) -> list[Bucket]:
        """The buckets at which its customer takes turns with others."""
        names = {party.name.partition("#")[0] for party in self.parties}
        return [bucket for bucket in self.buckets if bucket.name in names]

    def take_ticket(self) -> None:
        """Self-clocked fair queuing: its next call is one portion after the last that was served.

        A party's lines take their tickets one after another, so having many gains it nothing.
        """
        self.ticket = 0
        if fair_at := self.fair_at():
            start = max(b.state.tickets[self.priority] for b in (*self.buckets, *self.parties))
            self.ticket = start + (max(_portion(b, self) for b in fair_at) if self.waiters else 1)
            for party in self.parties:
                party.state.tickets[self.priority] = self.ticket


def lines_by_bucket(lines: list[Line]) -> dict[Bucket, list[Line]]:
    users: dict[Bucket, list[Line]] = {}
    for line in lines:
        for bucket in line.buckets:
            users.setdefault(bucket, []).append(line)
    return users


class Turns:
    """The order of some lines: overdue, owed a turn, then by priority, weight and age.

    Under `fair_by`, the places that fall to a class are filled in the order of its tickets.

    A line's standing counts only at the limits where it has rivals; elsewhere it never changes.
    """

    def __init__(self, lines: list[Line]) -> None:
        # Where every line has one limit, none can lose its turn, and nothing need be counted.
        several = any(len(line.buckets) > 1 for line in lines)
        users = lines_by_bucket(lines) if several else {}
        self._rivals = {bucket: each for bucket, each in users.items() if len(each) > 1}
        self._overdue = _overdue(self._rivals)
        self._agents: dict[Bucket, dict[int, set[str]]] = defaultdict(lambda: defaultdict(set))
        for line in lines:
            for bucket in line.buckets:
                self._agents[bucket][line.priority].add(line.agent)
        ranks = {line: self._rank(line) for line in lines}
        self.order = sorted(lines, key=ranks.__getitem__)
        classes: dict[object, list[Line]] = defaultdict(list)
        for line in self.order:
            for bucket in line.fair_at() if line.ticket else ():
                classes[bucket, ranks[line][:3]].append(line)
        for rivals in classes.values():
            _order_by_ticket(self.order, set(rivals))

    def served(self, line: Line) -> None:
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
            state.tickets[line.priority] = max(state.tickets[line.priority], line.ticket or 0)
            _advance_leads(bucket, line)
            _count_missed(bucket, line, self._rivals.get(bucket, []))

    def _rank(self, line: Line) -> tuple[bool, bool, int, float, float]:
        leads = (
            bucket.state.leads[line.priority].get(line.agent, 0)
            for bucket in line.buckets
            if len(self._agents[bucket][line.priority]) > 1
        )
        in_order = line not in self._overdue, not self._is_owed_a_turn(line)
        return *in_order, line.priority, min(leads, default=0), line.waiters[0].since

    def _is_owed_a_turn(self, line: Line) -> bool:
        """A turn earned at one limit is borrowed from the line's others.

        Each lends one grant in ten at most, or a fast limit's turns would take over a slow one.
        """
        outranked = self._outranked_at(line)
        lenders = [bucket for bucket in outranked if not _has_earned_a_turn(line, bucket)]
        return len(lenders) < len(outranked) and not any(each.state.lent_for for each in lenders)

    def _outranked_at(self, line: Line) -> list[Bucket]:
        return [bucket for bucket in line.buckets if min(self._agents[bucket]) < line.priority]


def _order_by_ticket(order: list[Line], rivals: set[Line]) -> None:
    by_ticket = iter(sorted(rivals, key=lambda line: (line.ticket, line.waiters[0].since)))
    order[:] = [next(by_ticket) if line in rivals else line for line in order]


def _has_earned_a_turn(line: Line, bucket: Bucket) -> bool:
    return round(bucket.state.passed_over[line.priority], 6) >= _GRANTS_BEFORE_A_TURN


def _advance_leads(bucket: Bucket, served: Line) -> None:
    """Start-time fair queuing: the class's clock moves up to whoever is served."""
    leads = bucket.state.leads[served.priority]
    clock = leads.get(served.agent, 0)
    leads = {agent: lead - clock for agent, lead in leads.items() if lead > clock}
    leads[served.agent] = _portion(bucket, served)
    bucket.state.leads[served.priority] = leads


def _overdue(rivals: dict[Bucket, list[Line]]) -> set[Line]:
    """The lines that were passed over too often at each limit where they have rivals.

    A turn belongs to a class, so others may always be quicker to it than a line with several
    limits. This standing is a call's own, and lasts until that call goes.
    """
    overdue: set[Line] = set()
    in_time: set[Line] = set()
    for bucket, lines in rivals.items():
        for line in lines:
            missed = bucket.state.missed.get(line.waiters[0].id, 0)
            (overdue if missed >= _MISSED_UNTIL_OVERDUE else in_time).add(line)
    return overdue - in_time


def _count_missed(bucket: Bucket, served: Line, users: list[Line]) -> None:
    before, portion = bucket.state.missed, _portion(bucket, served)
    bucket.state.missed = {
        line.waiters[0].id: before.get(line.waiters[0].id, 0)
        + min(portion / _portion(bucket, line), 1) / len(users)
        for line in users
        if line is not served
    }


def _portion(bucket: Bucket, line: Line) -> float:
    """How much of its agent's fair share the line's next call uses."""
    return (max(line.waiters[0].cost, 1) if bucket.tokens else 1) / line.weight
