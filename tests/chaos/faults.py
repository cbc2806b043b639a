"""Every fault. Each returns once the service is back: True if it was seen to take hold."""

import asyncio
import contextlib
import signal
import time
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import asyncpg
import httpx2

from reach_contracts.errors import ReachError
from tests.chaos import changes, nuisances

POINTS = {
    "core": (None, "before_commit", "after_commit", "before_write", "during_write", "after_write"),
    "clerk": (None, "call_answered", "after_handler", "commit_answered"),
    "tally": ("before_handler",),
}
# How many faults of a round may aim at each; one, if it is not here.
ROOM = {"core": 2, "clerk": 2}


class Fault(NamedTuple):
    kind: str
    point: str | None
    target: str
    happen: Callable

    @property
    def name(self):
        return f"{self.kind} at {self.point}" if self.point else self.kind


async def comes_true(condition, within):
    deadline = time.monotonic() + within
    while not (true := await condition()) and time.monotonic() < deadline:
        await asyncio.sleep(0.1)
    return bool(true)


async def strike(group, point, number, world, random):
    worker = random.choice([worker for worker in world.workers[group] if not worker.targeted])
    worker.targeted = True

    async def struck():
        return worker.struck

    assert not worker.struck, f"{worker.name} has ended by itself"
    if point:
        worker.arm(point, number)
    reached = not point or await comes_true(struck, 30)
    if not worker.struck:
        worker.process.send_signal(number)
    if number == signal.SIGKILL:
        worker.kill()
        await asyncio.sleep(random.uniform(0.2, 2))
        worker.start()
    else:
        await asyncio.sleep(world.config.core.lease + random.uniform(1.5, 2.5))
        worker.arm("nowhere", 0)
        worker.process.send_signal(signal.SIGCONT)
    worker.targeted = False
    return reached


async def kill_tool_process(point, world, _):
    armed = world.folder / f"{point}.armed"

    async def struck():
        return not armed.exists()

    armed.touch()
    reached = await comes_true(struck, 30)
    armed.unlink(missing_ok=True)
    return reached


async def kill_postgres(world, random):
    await world.postgres.kill()
    await asyncio.sleep(random.uniform(0.2, 2))
    await world.postgres.start()
    return True


async def fill_disk(world, random):
    log = world.folder / ".reach/logs/postgres.log"
    seen = log.stat().st_size

    async def complains():
        with log.open("rb") as text:
            text.seek(seen)
            return b"No space left on device" in text.read()

    await asyncio.to_thread(world.disk.fill)
    full = await comes_true(complains, 5)
    await asyncio.sleep(random.uniform(1, 3))
    world.disk.free()
    # With no room for its WAL the server panics, and may be on its way out even now.
    with contextlib.suppress(ReachError, asyncpg.PostgresError):
        await world.postgres.start()
    await world.postgres.start()
    return full


async def kill_broker(wipe, world, _):
    await (world.rabbitmq.wipe() if wipe else world.rabbitmq.kill())
    await world.rabbitmq.start()
    return True


async def raise_alarm(world, random):
    async with httpx2.AsyncClient(base_url=world.access.management_url, trust_env=False) as api:

        async def alarm_is(on):
            return (await api.get("/api/health/checks/alarms")).is_success != on

        await world.set_memory_watermark(0.000001)
        raised = await comes_true(partial(alarm_is, True), 10)
        await asyncio.sleep(random.uniform(2, 5))
        await world.set_memory_watermark(0.6)
        return await comes_true(partial(alarm_is, False), 10) and raised


async def disturb(server, how, world, random):
    wires = world.wires[server]
    wires = random.sample(wires, random.randint(1, len(wires)))
    for wire in wires:
        {"cut": wire.cut, "stalled": wire.stall, "half open": wire.forget}[how]()
    if how == "stalled":
        await asyncio.sleep(random.uniform(2, 7))
        for wire in wires:
            wire.flow()
    return True


async def upset(mood, world, random):
    before, world.shop.mood = world.shop.mishaps, mood

    async def felt():
        return world.shop.mishaps > before

    took_hold = await comes_true(felt, 30)
    await asyncio.sleep(random.uniform(1.5, 3))
    world.shop.mood = None
    return took_hold


def _all_faults():
    for verb, number in (("killed", signal.SIGKILL), ("paused", signal.SIGSTOP)):
        for group, points in POINTS.items():
            kind = f"{'core' if group == 'core' else 'agent'} {verb}"
            for point in points:
                yield Fault(kind, point, group, partial(strike, group, point, number))
    for point in ("before_write", "after_write"):
        yield Fault("tool process killed", point, "tool", partial(kill_tool_process, point))
    for kind in nuisances.NUISANCES:
        yield Fault(kind, None, kind, partial(nuisances.happen, kind))
    yield Fault("postgres killed", None, "postgres", kill_postgres)
    yield Fault("disk full", None, "postgres", fill_disk)
    yield Fault("broker killed", None, "broker", partial(kill_broker, False))
    yield Fault("broker wiped", None, "broker", partial(kill_broker, True))
    yield Fault("memory alarm", None, "broker", raise_alarm)
    for server in ("postgres", "broker"):
        for how in ("cut", "stalled", "half open"):
            wire = f"{server} connections"
            yield Fault(f"{wire} {how}", None, wire, partial(disturb, server, how))
    for mood in ("slow", "failing", "throttling", "dropping"):
        yield Fault(f"receiver {mood}", None, "receiver", partial(upset, mood))
    yield Fault("handlers deployed", None, "code", changes.deploy)
    yield Fault("config changed", None, "config", changes.change_config)
    yield Fault("database restored", None, "postgres", changes.restore)


FAULTS = {fault.name: fault for fault in _all_faults()}
RESTORE = FAULTS["database restored"]


def schedule(faults, count, random, together):
    """Rounds of up to `together` overlapping faults. Each is dealt once before any comes again.

    A long run begins with each kind alone, so that its recovery can be told from the others'.
    A short one begins with all the nuisances, so that no other fault can excuse their harm.
    The restore comes once, first and alone: under load it would rightly lose confirmed tasks.
    """
    if RESTORE in faults and count:
        others = [fault for fault in faults if fault is not RESTORE]
        return [[RESTORE], *schedule(others, count - 1 if others else 0, random, together)]
    plain = [fault for fault in faults if not fault.point]
    rounds = [[fault] for fault in plain] if count >= 2 * len(faults) and together > 1 else []
    deck, mixed = [], []
    bad = [fault for fault in faults if fault.kind in nuisances.NUISANCES]
    if bad and not rounds and count >= len(faults) and together > 1:
        rounds, deck = [bad], [fault for fault in faults if fault not in bad]
        random.shuffle(deck)
    for _ in range(count - sum(map(len, rounds))):
        deck = deck or random.sample(faults, len(faults))
        fault = deck.pop()
        for round in mixed:
            rivals = sum(other.target == fault.target for other in round)
            if len(round) < together and rivals < ROOM.get(fault.target, 1):
                round.append(fault)
                break
        else:
            mixed.append([fault])
    return rounds + mixed
