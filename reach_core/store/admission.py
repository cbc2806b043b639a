"""Grants waiting calls. It runs under `head`, so limits hold across all cores."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime
from operator import attrgetter

import orjson

from reach_contracts.config import Config, LimitConfig
from reach_core.db.pool import Connection
from reach_core.db.together import Write, write_together
from reach_core.domain.limits.buckets import Bucket, State
from reach_core.domain.limits.lanes import limit_name, limit_of, read_lane, trunk_of
from reach_core.domain.limits.lines import Line, Waiter
from reach_core.domain.limits.planner import LOOKAHEAD_SECONDS, Admission, plan
from reach_core.domain.limits.shelves import Place, claimants, shelve
from reach_core.domain.rows import OpenCall
from reach_core.domain.traffic import LineKey, Traffic
from reach_core.domain.unit import Unit, UnusedGrant
from reach_core.store.columns import columns_of
from reach_core.store.fronts import Fronts
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_MOST_FROM_A_LINE = 256
# The lines of a row that each round sees. Most transactions need only the first round.
_DEPTHS = (4, 16, 32, 32, 32)
_NO_LIMIT = LimitConfig.model_construct(queue=2**31)
_EARLY = LOOKAHEAD_SECONDS / 2  # coming back this early leaves time for the transaction itself


async def admit_calls(connection: Connection, unit: Unit, *, admitting: bool) -> float | None:
    """Returns the seconds until more can be granted, if time alone will allow it."""
    for depth in _DEPTHS:
        wait = await _Round(connection, unit, depth, admitting).run()
        if wait != 0:
            break
    return wait


async def wake_lines(connection: Connection, old: Config, new: Config) -> None:
    """Under `head`: the lines at limits that change must be looked at again."""
    changed = [name for name, limit in old.limits.items() if new.limits.get(name) != limit]
    changed += [f"tool:{name}" for name, tool in old.tools.items() if new.tools.get(name) != tool]
    if changed:
        await connection.execute(SQL["wake"], changed)


@dataclass(slots=True)
class _BucketRow:
    name: str
    rests_at: float = 0
    state: str = "{}"
    waiting: int = 0
    running: int = 0
    claimant: str | None = None
    overflows: bool = False
    paused_until: float = 0


class _Round:
    """Uses up the unit's traffic, pauses and corrections."""

    def __init__(self, connection: Connection, unit: Unit, depth: int, admitting: bool) -> None:
        self._connection = connection
        self._unit = unit
        self._admitting = admitting
        self._fronts = Fronts(connection, depth)
        self._traffic, unit.traffic = unit.traffic, Traffic()
        self._throttled, unit.throttled = unit.throttled, []
        self._corrections, unit.corrections = unit.corrections, []
        self._unused, unit.unused_grants = unit.unused_grants, []
        self._corrected = [each[0] for each in self._corrections] + [
            each[0] for each in self._unused
        ]
        self._rows: dict[str, _BucketRow] = {}
        self._buckets: dict[str, Bucket] = {}
        self._changed: set[str] = set()
        self._granted: list[OpenCall] = []

    async def run(self) -> float | None:
        fronts, touched = self._fronts, self._traffic.waiting
        await fronts.find(touched, self._corrected)
        keys = fronts.plain | {key for key in touched if touched[key] > 0}
        keys |= {key for key, place in fronts.places.items() if place.waiting + touched[key]}
        if not (keys or touched or self._throttled or self._corrected):
            return self._seconds_until([])
        in_flight = await self._load_buckets(keys)
        lines = {key: self._line(key, key[0] in in_flight) for key in keys}
        cut_short = await self._fill(lines)
        self._issue_tickets(lines)

        holds_back = self._unit.rules.holds_back
        free = [line for line in lines.values() if self._admitting and not holds_back(line.agent)]
        grants = plan(free, fronts.now)
        await self._grant(grants, lines)
        self._issue_tickets(lines)
        moved = await self._shelve(lines)
        await self._save(grants)

        unseen = any(line.hides_more and _may_go(line, fronts.now) for line in free)
        drained = any(not line.waiters for line in cut_short)
        if drained or fronts.more_are_due or (unseen and (grants or moved)):
            return 0
        shelved = {lines.get(key) for key, place in fronts.places.items() if place.gate}
        return self._seconds_until([line for line in free if line.waiters and line not in shelved])

    async def _load_buckets(self, keys: set[LineKey]) -> set[str]:
        """As this transaction leaves them. Returns the lanes that have calls in flight."""
        now, traffic, lanes = self._fronts.now, self._traffic, {lane for lane, _ in keys}
        concerned = {*lanes, *self._corrected, *(lane for lane, _ in traffic.waiting)}
        self._changed = {name for names, _, _ in self._throttled for name in names}
        names = self._changed | {name for lane in concerned for name in read_lane(lane).names}
        [(found, busy)] = await self._connection.fetch(SQL["buckets"], list(names), list(lanes))
        rows = self._rows = {name: _BucketRow(name) for name in names}
        rows.update((record["name"], _BucketRow(*record)) for record in found)
        for key, waiting in traffic.waiting.items():
            self._count(key[0], waiting, traffic.running[key])
        states = {name: State(**orjson.loads(row.state)) for name, row in rows.items()}
        for paused, seconds, sent_at in self._throttled:
            for name in paused:
                states[name].throttle(now, seconds, sent_at)
        for name, row in rows.items():
            self._buckets[name] = Bucket(name, self._limit(name), states[name], row.running, now)
        for lane, extra_tokens in self._corrections:
            for name in read_lane(lane).buckets:
                self._buckets[name].correct(extra_tokens, now)
                self._changed.add(name)
        for lane, _, tokens, granted_at in self._unused:
            for name in read_lane(lane).buckets:
                self._buckets[name].give_back(tokens, granted_at, now)
                self._changed.add(name)
        return set(busy)

    def _limit(self, name: str) -> LimitConfig:
        return ("#" not in name and limit_of(self._unit.rules, name)) or _NO_LIMIT

    def _count(self, lane: str, waiting: int, running: int) -> None:
        for name in read_lane(lane).names:
            self._rows[name].waiting += waiting
            self._rows[name].running += running
            self._changed.add(name)

    def _line(self, key: LineKey, in_flight: bool) -> Line:
        lane, place = read_lane(key[0]), self._fronts.places.get(key)
        config = self._unit.rules.config.agents.get(lane.agent)
        return Line(
            lane.agent,
            key[1],
            [self._buckets[name] for name in lane.buckets],
            config.weight if config else 1,
            in_flight,
            parties=[self._buckets[name] for name in lane.names if name not in lane.buckets],
            ticket=place.ticket if place else None,
            hides_more=key in self._fronts.last_seen,
        )

    async def _fill(self, lines: dict[LineKey, Line]) -> list[Line]:
        """Fetch the head of each line. Returns those that may have more behind it."""
        wanted = {key: _worth_fetching(line, self._fronts.now) for key, line in lines.items()}
        for key, waiters in self._newcomers(lines).items():
            lines[key].waiters += sorted(waiters, key=attrgetter("since"))[: wanted[key]]
        if stored := [(*key, count) for key, count in wanted.items() if not lines[key].waiters]:
            found = await self._connection.fetch(SQL["waiters"], *zip(*stored, strict=True))
            for lane, priority, *waiter in found:
                lines[lane, priority].waiters.append(Waiter(*waiter))
        return [line for key, line in lines.items() if len(line.waiters) == wanted[key]]

    def _newcomers(self, lines: dict[LineKey, Line]) -> dict[LineKey, list[Waiter]]:
        """Of the lines that were empty before this transaction, all waiters are in hand."""
        unit, fronts, found = self._unit, self._fronts, defaultdict(list)
        fresh = lines.keys() - fronts.plain - fronts.stored.keys()
        for call in unit.open_calls.values() if fresh else ():
            waits = call.status == "waiting" and call.due_at and call.due_at > unit.now
            if waits and call.queued_at and (key := (call.lane or "", call.priority)) in fresh:
                found[key].append(Waiter(call.id, call.queued_at.timestamp(), call.tokens))
        return found

    def _issue_tickets(self, lines: dict[LineKey, Line]) -> None:
        """To the lines with none, the oldest first."""
        places = self._fronts.places
        for key in places.keys() & lines.keys():
            waiters = lines[key].waiters
            places[key].since = waiters[0].since if waiters else places[key].since
        for place in sorted(places.values(), key=attrgetter("since")):
            key = place.lane, place.priority
            if place.waiting + self._traffic.waiting[key] and lines[key].ticket is None:
                place.since = place.since or self._fronts.now
                lines[key].take_ticket()

    async def _grant(self, grants: list[Admission], lines: dict[LineKey, Line]) -> None:
        """The calls as `_save` will leave them are to run."""
        unit, calls = self._unit, self._unit.open_calls
        if others := [grant.waiter.id for grant in grants if grant.waiter.id not in calls]:
            rows = await self._connection.fetch(SQL["calls"], others)
            calls = calls | {row["id"]: OpenCall(*row) for row in rows}
        for grant in grants:
            call = calls[grant.waiter.id]
            call.status, call.holder, call.due_at = "running", unit.core, None
            call.started_at = datetime.fromtimestamp(grant.send_at, UTC)
            call.tries += 1
            self._granted.append(call)
        unit.calls_to_run += self._granted
        keys = {line: key for key, line in lines.items()}
        for key, count in Counter(keys[grant.line] for grant in grants).items():
            self._traffic.add(key, -count, count)
            self._count(key[0], -count, count)

    async def _shelve(self, lines: dict[LineKey, Line]) -> bool:
        """Store the customers' lines. Returns whether any went to another gate."""
        fronts = self._fronts
        for key, place in fronts.places.items():
            place.waiting += self._traffic.waiting[key]
            place.ticket = (place.waiting and lines[key].ticket) or 0
        waiting = {place: lines[key] for key, place in fronts.places.items() if place.waiting}
        gates = [place.gate for place in waiting]
        shelve(waiting, fronts.now)
        claims = claimants(waiting)
        for name, row in self._rows.items():
            claimant = (
                claims.get(name) if name in fronts.gates else row.claimant or claims.get(name)
            )
            if claimant != row.claimant:
                row.claimant = claimant
                self._changed.add(name)
        changed = [
            values
            for key, place in fronts.places.items()
            if (values := columns_of(Place).to_insert(place)) != fronts.stored.get(key)
            and (place.waiting or key in fronts.stored)
        ]
        if changed:
            await self._connection.execute(SQL["save_lines"], changed)
        return gates != [place.gate for place in waiting]

    async def _save(self, grants: list[Admission]) -> None:
        now, buckets, trunks = self._fronts.now, [], Traffic()
        for name, row in self._rows.items():
            overflows = row.waiting > self._limit(name).queue
            if name in self._changed or overflows != row.overflows:
                bucket = self._buckets[name]
                row.rests_at, row.state = bucket.rests_at(now), _as_json(bucket.state_at(now))
                row.overflows, row.paused_until = overflows, bucket.state.paused_until
                buckets.append(columns_of(_BucketRow).to_insert(row))
        for key, waiting in self._traffic.waiting.items():
            trunks.add((trunk_of(key[0]), key[1]), waiting, self._traffic.running[key])
        counts = [(*key, each, trunks.running[key]) for key, each in trunks.waiting.items()]
        ids, moments = [c.id for c in self._granted], [c.started_at for c in self._granted]
        await write_together(
            self._connection,
            Write("open_calls", SQL["grant"], [ids, moments, self._unit.core]),
            Write("buckets", SQL["save_buckets"], [buckets]),
            Write("limit_samples", SQL["save_samples"], [_samples(grants, self._unused)]),
            Write("trunks", SQL["save_trunks"], [counts]),
        )

    def _seconds_until(self, awake: list[Line]) -> float | None:
        fronts = self._fronts
        shelved = (place.opens_at for place in fronts.places.values() if place.waiting)
        moments = filter(None, [fronts.next_opens_at, *shelved, *map(Line.opens_at, awake)])
        opens_at = min(moments, default=math.inf)
        if opens_at == math.inf or not self._admitting:
            return None
        return max(opens_at - fronts.now - _EARLY, _EARLY / 2)


def _as_json(state: State) -> str:
    return orjson.dumps(state).decode()


def _may_go(line: Line, now: float) -> bool:
    """Whether the limits that it shares with other customers have room."""
    shared = [bucket for bucket in line.buckets if trunk_of(bucket.name) == bucket.name]
    return all(each.slots > 0 and each.ready_at(1) <= now + LOOKAHEAD_SECONDS for each in shared)


def _worth_fetching(line: Line, now: float) -> int:
    """One more than could be granted, to learn whether anyone is left waiting."""
    room: float = _MOST_FROM_A_LINE
    horizon = now + LOOKAHEAD_SECONDS
    for bucket in (*line.buckets, *line.parties):
        room = min(room, bucket.slots if bucket.ready_at(0) <= horizon else 0)
        if meter := bucket.calls:
            room = min(room, (horizon - max(meter.free_at, now)) / meter.interval + meter.burst)
    return int(max(room, 0)) + 1


def _samples(grants: list[Admission], unused: list[UnusedGrant]) -> list[tuple[object, ...]]:
    """Rows of `limit_samples`, whose time the database fills in."""
    waits: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
    granted, tokens = Counter[tuple[str, int]](), Counter[tuple[str, int]]()
    for line, waiter, send_at in grants:
        for bucket in line.buckets:
            key = limit_name(bucket.name), line.priority
            waits[key].append(send_at - waiter.since)
            granted[key] += 1
            tokens[key] += waiter.cost
    for each in unused:  # or a call that was sent once would count twice
        for name in read_lane(each.lane).buckets:
            granted[key := (limit_name(name), each.priority)] -= 1
            tokens[key] -= each.tokens
    return [
        (key[0], None, key[1], count, tokens[key], sum(waits[key]), max(waits[key], default=0))
        for key, count in granted.items()
    ]
