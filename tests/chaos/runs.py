"""One run: feed the workload, let the faults happen round by round, then gather the evidence."""

import asyncio
import itertools
import math
import sys
import time
import tomllib
from dataclasses import dataclass, field
from random import Random
from urllib.parse import unquote, urlsplit

from reach_agents import ReachError
from tests.chaos import evidence
from tests.chaos.faults import FAULTS, RESTORE, comes_true, schedule
from tests.chaos.nuisances import NUISANCES
from tests.chaos.workload import orders
from tests.chaos.world import World

TICK_SECONDS = 1
SMALLEST_BURST = 40
USUAL_ROUND_SECONDS = 13
# Every process has been heard from since $1, and none holds a step or a call from before it.
RECOVERED = """
SELECT (SELECT count(DISTINCT pid) FROM processes
        WHERE seen_at > to_timestamp($1) AND pid = ANY($2) AND accepting) = cardinality($2)
   AND NOT EXISTS (SELECT FROM steps
                   WHERE holder IS NOT NULL AND lease < $1 * 1e6 AND agent <> 'porter')
   AND NOT EXISTS (SELECT FROM open_calls
                   WHERE holder IS NOT NULL AND started_at < to_timestamp($1))
"""
AT_REST = """
SELECT NOT EXISTS (SELECT FROM steps) AND NOT EXISTS (SELECT FROM open_calls)
   AND NOT EXISTS (SELECT FROM timers) AND NOT EXISTS (SELECT FROM inbox WHERE closed_at IS NULL)
   AND (SELECT max(position) FROM events WHERE kind = 'move') <= $1
"""


@dataclass
class Plan:
    tasks: int
    faults: int
    seed: int = 1
    only: list[str] | None = None  # names of faults
    stories: list[str] | None = None
    together: int = 5
    patience: float = 120  # for a recovery, and for the next move of the last tasks
    env: dict[str, str] = field(default_factory=dict)


class Run:
    def __init__(self, plan, world):
        self._plan, self._world = plan, world
        self._users = world.users
        self._random = Random(plan.seed)
        faults = [FAULTS[name] for name in plan.only or FAULTS]
        if not world.disk.mounted and FAULTS["disk full"] in faults:
            print("SKIPPED: disk full, since this user may not mount a tmpfs", file=sys.stderr)
            faults.remove(FAULTS["disk full"])
        self._rounds = schedule(faults, plan.faults, self._random, plan.together)
        self._played = []
        self._troubles = []

    async def play(self):
        began = time.monotonic()
        try:
            async with asyncio.TaskGroup() as group:
                await self._recover("the start")
                if [RESTORE] in self._rounds:
                    await self._within_patience("the restore", self._play_round([RESTORE]))
                background = [self._users.watch(), self._users.tend_inbox()]
                background.append(self._world.restart_porters())
                background = [group.create_task(job) for job in background]
                feeding = group.create_task(self._feed())
                for faults in self._rounds[len(self._played) :]:
                    await self._play_round(faults)
                await self._within_patience("the last requests", feeding)
                await self._drain()
                for job in background:
                    job.cancel()
        except* TimeoutError:
            self._troubles = self._troubles or ["stuck: the orders of a fault never got that far"]
        except* ReachError as refusals:
            self._troubles += [f"a user was refused: {each!r}" for each in refusals.exceptions]
        return await self._gather() | {"seconds": time.monotonic() - began}

    async def _feed(self):
        """In bursts, paced so that the tasks last as long as the faults; more, if they do not."""
        plan, began = self._plan, time.monotonic()
        left, placing = plan.tasks, orders(Random(plan.seed), plan.stories)
        async with asyncio.TaskGroup() as group:
            while left > 0 or len(self._played) < len(self._rounds):
                done, spent = len(self._played), time.monotonic() - began
                round_seconds = (spent + 3 * USUAL_ROUND_SECONDS) / (done + 3.5)
                seconds = max((len(self._rounds) - done) * round_seconds, 3)
                burst = max(math.ceil(left * TICK_SECONDS / seconds), SMALLEST_BURST)
                for order in itertools.islice(placing, burst):
                    group.create_task(self._users.place(**order))
                left -= burst
                await asyncio.sleep(TICK_SECONDS)

    async def _play_round(self, faults):
        async def happen(fault, random):
            # A point is reached only while work flows, so those get a head start.
            await asyncio.sleep(
                0 if fault.point else random.uniform(0.5, min(len(faults) * 0.8, 4))
            )
            took_hold = await fault.happen(self._world, random)
            return {"kind": fault.kind, "name": fault.name, "took_hold": took_hold}

        began = time.monotonic()
        self._world.calm = all(fault.kind in NUISANCES for fault in faults)
        happened = await asyncio.gather(*(happen(f, Random(self._random.random())) for f in faults))
        names = ", ".join(each["name"] + "?" * (not each["took_hold"]) for each in happened)
        lasted, recovery = time.monotonic() - began, await self._recover(names)
        self._played.append({"faults": happened, "recovery": recovery})
        print(
            f"{time.strftime('%X')} round {len(self._played)}/{len(self._rounds)}, "
            f"{len(self._users.accepted)} tasks: {lasted:.0f} s of {names}; "
            f"recovered in {recovery:.1f} s",
            file=sys.stderr,
        )

    async def _recover(self, after):
        back, pids = time.time(), [worker.process.pid for worker in self._world.everyone]
        healed = self._until(lambda: self._world.ask_database(RECOVERED, back, pids))
        await self._within_patience(
            f"the recovery from {after}", asyncio.gather(healed, self._users.probe())
        )
        return time.time() - back

    async def _drain(self):
        """A backlog behind a rate limit may take long. It is stuck only once nothing moves."""
        stream, seen = self._users.stream, 0

        async def at_rest():
            return await self._world.ask_database(AT_REST, stream[-1][0])

        async def moved_or_at_rest():
            return len(stream) > seen or await at_rest()

        while not await at_rest():
            seen = len(stream)
            await self._within_patience("the next move", self._until(moved_or_at_rest))

    async def _until(self, condition):
        await comes_true(condition, math.inf)

    async def _within_patience(self, what, work):
        try:
            await asyncio.wait_for(work, self._plan.patience)
        except TimeoutError:
            self._troubles.append(f"stuck: {what} took over {self._plan.patience} s")
            raise

    async def _gather(self):
        world = self._world
        impostor = await self._users.impersonate()
        broker = await evidence.read_broker(world.access.management_url)
        ended = [f"{worker.name} has ended by itself" for worker in world.everyone if worker.struck]
        for worker in (*world.everyone, *world.workers["porter"]):
            worker.kill()
        return {
            "config": tomllib.loads((world.folder / "reach.toml").read_text()),
            "rounds": self._played,
            "pauses": world.pauses,
            "incidents": world.incidents,
            "unlisted": self._users.unlisted,
            "troubles": self._troubles + ended,
            "accepted": self._users.accepted,
            "stream": self._users.stream,
            "impostor": impostor,
            "users": {name: unquote(urlsplit(url).username) for name, url in world.logins.items()},
            "ledger": [vars(hit) for hit in world.shop.hits],
            **broker,
            **await evidence.read_database(world.access.database_url),
        }


async def run(plan, folder):
    async with World(folder, plan.seed, plan.env) as world:
        return await Run(plan, world).play()
