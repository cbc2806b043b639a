"""Grants waiting calls. It runs under `head`, so limits hold across all cores."""

import math
from collections import Counter, defaultdict

import orjson

from reach_core.db.pool import Connection
from reach_core.domain.limits.buckets import Bucket, State
from reach_core.domain.limits.lanes import limit_name, limit_of, read_lane
from reach_core.domain.limits.lines import Line, Waiter
from reach_core.domain.limits.planner import LOOKAHEAD_SECONDS, Admission, plan
from reach_core.domain.rows import OpenCall
from reach_core.domain.unit import Unit
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_MOST_FROM_A_LINE = 256


async def admit_calls(connection: Connection, unit: Unit, *, admitting: bool) -> float | None:
    """Returns the seconds until more can be granted, if time alone will allow it."""
    [(now, waiting, running)] = await connection.fetch(SQL["survey"])
    waiting, running = (
        [w for w in waiting if admitting and not unit.rules.holds_back(read_lane(w[0])[0])],
        dict(running),
    )
    corrected = [each[0] for each in unit.throttled] + [each[0] for each in unit.corrections]
    lanes = [lane for lane, _ in waiting] + corrected
    if not lanes:
        return None
    buckets = await _load_buckets(connection, unit, lanes, running, now)
    lines = {(lane, rank): _line(unit, lane, rank, buckets, running) for lane, rank in waiting}
    cut_short = await _fill_lines(connection, lines, now)

    grants = plan(list(lines.values()), now)
    if grants:
        ids, moments = [g.waiter.id for g in grants], [g.send_at for g in grants]
        granted = await connection.fetch(SQL["grant"], ids, moments, unit.core)
        unit.calls_to_run += [OpenCall(*row) for row in granted]
    changed = {bucket for grant in grants for bucket in grant.line.buckets}
    changed.update(bucket for lane in corrected for bucket in _buckets_of(lane, buckets))
    if changed:
        await connection.execute(SQL["save"], _states(changed, now), _samples(grants))

    if any(not line.waiters for line in cut_short):
        return 0
    opens_at = min((line.opens_at() for line in lines.values() if line.waiters), default=math.inf)
    # Coming back half a lookahead early leaves time for the transaction itself.
    early = LOOKAHEAD_SECONDS / 2
    return None if opens_at == math.inf else max(opens_at - now - early, early / 2)


async def _load_buckets(
    connection: Connection, unit: Unit, lanes: list[str], running: dict[str, int], now: float
) -> dict[str, Bucket]:
    """With this transaction's pauses and corrections applied."""
    states = {name: State() for lane in lanes for name in read_lane(lane)[1]}
    for name, state in await connection.fetch(SQL["buckets"], list(states)):
        states[name] = State(**orjson.loads(state))
    for lane, pause, sent_at in unit.throttled:
        for name in read_lane(lane)[1]:
            states[name].throttle(now, pause, sent_at)
    busy: Counter[str] = Counter()
    for lane, count in running.items():
        busy.update(dict.fromkeys(read_lane(lane)[1], count))
    buckets = {
        name: Bucket(name, limit, state, busy[name], now)
        for name, state in states.items()
        if (limit := limit_of(unit.rules, name))
    }
    for lane, extra_tokens in unit.corrections:
        for bucket in _buckets_of(lane, buckets):
            bucket.correct(extra_tokens, now)
    return buckets


def _buckets_of(lane: str, buckets: dict[str, Bucket]) -> list[Bucket]:
    return [buckets[name] for name in read_lane(lane)[1] if name in buckets]


def _line(
    unit: Unit, lane: str, priority: int, buckets: dict[str, Bucket], running: dict[str, int]
) -> Line:
    agent, _ = read_lane(lane)
    config = unit.rules.config.agents.get(agent)
    weight = config.weight if config else 1
    return Line(agent, priority, _buckets_of(lane, buckets), weight, running.get(lane, 0))


async def _fill_lines(
    connection: Connection, lines: dict[tuple[str, int], Line], now: float
) -> list[Line]:
    """Fetch the head of each line. Returns those that may have more behind it."""
    wanted = {key: _worth_fetching(line, now) for key, line in lines.items()}
    if wanted:
        columns = zip(*((*key, count) for key, count in wanted.items()), strict=True)
        for lane, priority, *waiter in await connection.fetch(SQL["waiters"], *columns):
            lines[lane, priority].waiters.append(Waiter(*waiter))
    return [line for key, line in lines.items() if len(line.waiters) == wanted[key]]


def _worth_fetching(line: Line, now: float) -> int:
    """One more than could be granted, to learn whether anyone is left waiting."""
    room: float = _MOST_FROM_A_LINE
    horizon = now + LOOKAHEAD_SECONDS
    for bucket in line.buckets:
        room = min(room, bucket.slots if bucket.ready_at(0) <= horizon else 0)
        if meter := bucket.calls:
            room = min(room, (horizon - max(meter.free_at, now)) / meter.interval + meter.burst)
    return int(max(room, 0)) + 1


def _states(buckets: set[Bucket], now: float) -> list[tuple[object, ...]]:
    """Rows of `buckets`."""
    return [(b.name, b.rests_at(now), orjson.dumps(b.state_at(now)).decode()) for b in buckets]


def _samples(grants: list[Admission]) -> list[tuple[object, ...]]:
    """Rows of `limit_samples`, whose time the database fills in."""
    waits: defaultdict[tuple[str, int], list[float]] = defaultdict(list)
    tokens: Counter[tuple[str, int]] = Counter()
    for line, waiter, send_at in grants:
        for bucket in line.buckets:
            key = limit_name(bucket.name), line.priority
            waits[key].append(send_at - waiter.since)
            tokens[key] += waiter.cost
    return [
        (name, None, priority, len(each), tokens[name, priority], sum(each), max(each))
        for (name, priority), each in waits.items()
    ]
