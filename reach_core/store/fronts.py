"""Finds the few lines that a round of admission has to see, however many customers wait."""

from collections import defaultdict
from collections.abc import Iterable

from asyncpg import Record

from reach_core.db.pool import Connection
from reach_core.domain.limits.lanes import has_customers, read_lane, trunk_of
from reach_core.domain.limits.planner import LOOKAHEAD_SECONDS
from reach_core.domain.limits.shelves import Place
from reach_core.domain.traffic import LineKey
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Fronts:
    def __init__(self, connection: Connection, depth: int) -> None:
        self._connection = connection
        self._depth = depth
        self._trunks: set[LineKey] = set()
        self.now = 0.0
        self.plain: set[LineKey] = set()  # lines with no customer, which are few and always seen
        self.places: dict[LineKey, Place] = {}
        self.stored: dict[LineKey, tuple[object, ...]] = {}
        self.last_seen: set[LineKey] = set()  # of a row that may go on behind it
        self.gates: set[str] = set()  # those whose rows were read
        self.more_are_due = False
        self.next_opens_at: float | None = None

    async def find(self, touched: Iterable[LineKey], lanes: Iterable[str]) -> None:
        """`touched` lines have gained or lost calls, and `lanes` have had their buckets changed."""
        customers = [key for key in touched if read_lane(key[0]).gates]
        [(self.now, trunks, awake, due, found, self.next_opens_at)] = await self._connection.fetch(
            SQL["survey"], *_columns(customers, 2), self._depth, LOOKAHEAD_SECONDS
        )
        self._trunks = set(trunks)
        self.plain = {key for key in trunks if not has_customers(key[0])}
        self.more_are_due = len(due) == self._depth
        self._add_rows(awake)
        self._add([*due, *found])
        for lane, priority in customers:
            self.places.setdefault((lane, priority), Place(lane, priority, trunk_of(lane)))
        claims = await self._look_behind([*lanes, *(lane for lane, _ in self.places)])
        self._add(claims)
        await self._look_behind(row["lane"] for row in claims)

    async def _look_behind(self, lanes: Iterable[str]) -> list[Record]:
        """Read the rows at these lanes' gates. Returns the lines with a claim on them."""
        gates = {gate for lane in lanes for gate in read_lane(lane).gates} - self.gates
        self.gates |= gates
        rows = [
            (gate, trunk, priority)
            for gate in gates
            for trunk, priority in self._trunks
            if trunk_of(gate) in read_lane(trunk).names
        ]
        if not rows:
            return []
        [(shelved, claims)] = await self._connection.fetch(
            SQL["shelved"], *_columns(rows, 3), self._depth, list(gates)
        )
        self._add_rows(shelved)
        return list(claims)

    def _add_rows(self, records: list[Record]) -> None:
        self._add(records)
        rows: defaultdict[object, list[LineKey]] = defaultdict(list)
        for each in records:
            rows[each["gate"], each["trunk"], each["priority"]].append((each[0], each[1]))
        self.last_seen.update(row[-1] for row in rows.values() if len(row) == self._depth)

    def _add(self, records: list[Record]) -> None:
        for record in records:
            key = record["lane"], record["priority"]
            self.places[key], self.stored[key] = Place(*record), tuple(record)


def _columns(rows: Iterable[tuple[object, ...]], width: int) -> list[tuple[object, ...]]:
    return list(zip(*rows, strict=True)) or [()] * width
