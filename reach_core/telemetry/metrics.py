"""Counts what this core commits, and adds it to totals that all cores share.

Counting in memory keeps it out of the writer's transaction, and retention never touches the
totals. The price is that a killed core takes its last second of counts with it.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from datetime import timedelta

import orjson

from reach_contracts.metrics import BOUNDS, InboxLoad, Measure, Metrics, Series
from reach_contracts.tasks import PRIORITIES
from reach_core.db.pool import Pool
from reach_core.domain.limits.lanes import limit_name, read_lane
from reach_core.domain.rows import FinishedCall, OpenCall
from reach_core.domain.unit import Unit
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_Place = tuple[Measure, tuple[str, ...], int]


class Tally:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool
        self._counts: Counter[_Place] = Counter()
        self._totals: defaultdict[_Place, float] = defaultdict(float)

    def count(self, unit: Unit) -> None:
        moves = Counter(
            (e.type, e.previous) for e in unit.entries if e.kind == "move" and not e.test
        )
        for (event_type, previous), times in moves.items():
            workflow, _, state = event_type.partition(".")
            self._add("transitions", (workflow, previous or "", state), times)
        for call in unit.finished_calls.values():
            if call.loaded is None:
                task = unit.tasks.get(call.task_id or "")
                self._count_outcome(call, test=bool(task and task.test))

    def count_wait(self, call: OpenCall) -> None:
        """As it is sent, since a call that misses its moment is granted again."""
        # On a later try, the time since it was queued would include the earlier ones.
        if call.lane and call.tries == 1 and call.started_at and call.queued_at:
            for bucket in read_lane(call.lane).buckets:
                labels = (limit_name(bucket), PRIORITIES[call.priority])
                self._time("limit_wait", labels, call.started_at - call.queued_at)

    async def report(self) -> None:
        if not self._counts:
            return
        async with self._pool.acquire() as connection, connection.transaction():
            # Taken only once the database answers, and never put back: nothing counts twice.
            rows = [
                (measure, orjson.dumps(labels).decode(), bucket, count, self._totals[place])
                for place, count in sorted(self._counts.items())  # one lock order for all cores
                for measure, labels, bucket in [place]
            ]
            self._counts.clear()
            self._totals.clear()
            await connection.execute(SQL["add"], rows)

    async def read(self, *_: object) -> Metrics:
        await self.report()
        series = [
            Series(measure=measure, labels=orjson.loads(labels), buckets=dict(buckets), total=total)
            for measure, labels, buckets, total in await self._pool.fetch(SQL["series"])
        ]
        inbox = [InboxLoad(**row) for row in await self._pool.fetch(SQL["inbox"])]
        return Metrics(series=series, inbox=inbox)

    def _count_outcome(self, call: FinishedCall, *, test: bool) -> None:
        """The tokens and time of a test's reads are really spent, so those do count."""
        outcome = orjson.loads(call.error)["code"] if call.error else str(call.source)
        self._add("test_calls" if test else "calls", (call.agent, call.tool, outcome), 1)
        if call.tokens:
            self._add("tokens", (call.agent, call.tool), call.tokens)
        if call.started_at:
            self._time("call_duration", (call.tool,), call.finished_at - call.started_at)

    def _time(self, measure: Measure, labels: tuple[str, ...], taken: timedelta) -> None:
        seconds = max(taken.total_seconds(), 0)
        self._add(measure, labels, seconds, bisect_left(BOUNDS, seconds))

    def _add(
        self, measure: Measure, labels: tuple[str, ...], amount: float, bucket: int = 0
    ) -> None:
        place = (measure, labels, bucket)
        self._counts[place] += 1
        self._totals[place] += amount
