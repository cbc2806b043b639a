"""Grants waiting calls. It runs under `head`, so limits hold across all cores."""

import json
import math
from collections import Counter, defaultdict
from dataclasses import astuple

from reach_core.db.pool import Connection
from reach_core.db.queries import queries_beside
from reach_core.limits.buckets import Bucket, Stored
from reach_core.limits.lanes import limit_name, limit_of, read_lane
from reach_core.limits.planner import LOOKAHEAD_SECONDS, Grant, Line, Waiter, plan
from reach_core.store.records import OpenCall
from reach_core.store.unit import Unit

SQL = queries_beside(__file__)
_MOST_FROM_A_LINE = 256


async def admit_calls(connection: Connection, unit: Unit, *, granting: bool) -> float | None:
    """Returns the seconds until more can be granted, if time alone will allow it."""
    [(now, waiting, running)] = await connection.fetch(SQL["survey"])
    waiting, running = waiting if granting else [], dict(running)
    lanes = [lane for lane, *_ in (*waiting, *unit.throttled, *unit.settled)]
    if not lanes:
        return None
    buckets = await _load_buckets(connection, unit, lanes, running, now)
    lines = {(lane, rank): _line(unit, lane, rank, buckets, running) for lane, rank in waiting}
    wanted = {key: _worth_fetching(line, now) for key, line in lines.items()}
    if wanted:
        columns = zip(*((*key, count) for key, count in wanted.items()), strict=True)
        for lane, priority, *waiter in await connection.fetch(SQL["waiters"], *columns):
            lines[lane, priority].waiters.append(Waiter(*waiter))
    has_more = [line for key, line in lines.items() if len(line.waiters) == wanted[key]]

    grants = plan(list(lines.values()), now)
    if grants:
        ids, moments = [g.waiter.id for g in grants], [g.send_at for g in grants]
        granted = await connection.fetch(SQL["grant"], ids, moments, unit.core)
        unit.calls_to_run += [OpenCall(*row) for row in granted]
    if grants or unit.throttled or unit.settled:
        await _save(connection, buckets, grants)

    if any(not line.waiters for line in has_more):
        return 0
    opens_at = min((line.opens_at() for line in lines.values() if line.waiters), default=math.inf)
    # Coming back half a lookahead early leaves time for the transaction itself.
    early = LOOKAHEAD_SECONDS / 2
    return None if opens_at == math.inf else max(opens_at - now - early, early / 2)


async def _load_buckets(
    connection: Connection, unit: Unit, lanes: list[str], running: dict[str, int], now: float
) -> dict[str, Bucket]:
    stored = {name: Stored() for lane in lanes for name in read_lane(lane)[1]}
    for name, *columns, leads in await connection.fetch(SQL["buckets"], list(stored)):
        stored[name] = Stored(*columns)
        stored[name].leads = json.loads(leads)
    for lane, pause, sent_at in unit.throttled:
        for name in read_lane(lane)[1]:
            stored[name].throttle(now, pause, sent_at)
    busy: Counter[str] = Counter()
    for lane, count in running.items():
        busy.update(dict.fromkeys(read_lane(lane)[1], count))
    buckets = {
        name: Bucket(limit, state, busy[name], now)
        for name, state in stored.items()
        if (limit := limit_of(unit.rules, name))
    }
    for lane, extra_tokens in unit.settled:
        for name in buckets.keys() & read_lane(lane)[1]:
            buckets[name].settle(extra_tokens, now)
    return buckets


def _line(
    unit: Unit, lane: str, priority: int, buckets: dict[str, Bucket], running: dict[str, int]
) -> Line:
    agent, names = read_lane(lane)
    grants = unit.rules.config.agents.get(agent)
    mine = [buckets[name] for name in names if name in buckets]
    return Line(agent, priority, mine, grants.weight if grants else 1, running.get(lane, 0))


def _worth_fetching(line: Line, now: float) -> int:
    """One more than could be granted, to learn whether anyone is left waiting."""
    room: float = _MOST_FROM_A_LINE
    horizon = now + LOOKAHEAD_SECONDS
    for bucket in line.buckets:
        room = min(room, bucket.slots if bucket.opens_at(1) <= horizon else 0)
        if meter := bucket.calls:
            room = min(room, (horizon - max(meter.free_at, now)) / meter.interval + meter.burst)
    return int(max(room, 0)) + 1


async def _save(connection: Connection, buckets: dict[str, Bucket], grants: list[Grant]) -> None:
    names = {bucket: limit_name(name) for name, bucket in buckets.items()}
    served: defaultdict[tuple[str, int], list[Grant]] = defaultdict(list)
    for grant in grants:
        for bucket in grant.line.buckets:
            served[names[bucket], grant.line.priority].append(grant)
    samples = [
        (name, None, priority, len(waits), sum(g.waiter.cost for g in each), sum(waits), max(waits))
        for (name, priority), each in served.items()
        for waits in [[grant.send_at - grant.waiter.since for grant in each]]
    ]
    states = [
        (name, *astuple(bucket.state())[:-1], json.dumps(bucket.stored.leads))
        for name, bucket in buckets.items()
    ]
    await connection.execute(SQL["save"], states, samples)
