"""The users: they submit, cancel, pay, decide and watch, and note all that they are told."""

import asyncio
import contextlib
import itertools
from collections import defaultdict
from datetime import UTC, datetime, timedelta

from reach_agents import Client, ReachError

# (story, write): weight. crew.py plays the stories, and checker.py knows how each must end.
MIX = {
    ("plain", None): 40,
    ("plain", "charge"): 6,
    ("plain", "ship"): 6,
    ("plain", "mail"): 6,
    ("plain", "reserve"): 3,
    ("plain", "stamp"): 3,
    ("plain", "seal"): 1,
    ("failing", "reserve"): 2,
    ("cancelled", "reserve"): 3,
    ("approved", "refund"): 1,
    ("rejected", "refund"): 1,
    ("timer", None): 3,
    ("paid", "charge"): 3,
    ("clumsy", "mail"): 1,
    ("fickle", "mail"): 1,
    ("fickle", "reserve"): 1,
    ("chatty", None): 4,
    ("contested", None): 2,
    ("rogue", None): 1,
    ("dawdling", None): 5,
    ("parent", "mail"): 1,
    ("resubmitted", None): 3,
    ("carried", None): 1,
    ("delegating", None): 1,
    ("recalled", None): 1,
    ("listening", "mail"): 4,
    ("asleep", "mail"): 1,
    ("retried", "reserve"): 2,
}
SCANS = ("early", "late", "racing", "racing", "never")
TESTS = 0.04
# Every so often, more labels than their limit lets through: bulk ones, and urgent ones behind.
WAVE_EVERY = 1500
WAVE = ["low"] * 80 + ["urgent"] * 40
# Whoever looks into an unknown outcome first lets a slow write land.
LOOK_AFTER = timedelta(seconds=3)


def orders(random, stories=None):
    mix = {kind: weight for kind, weight in MIX.items() if not stories or kind[0] in stories}
    for number in itertools.count():
        [(story, write)] = random.choices(list(mix), list(mix.values()))
        priority = random.choices(["urgent", "high", "normal", "low"], [1, 2, 14, 3])[0]
        test = story in ("plain", "parent", "delegating") and random.random() < TESTS * 2
        if not stories and (place := number % WAVE_EVERY) < len(WAVE):
            story, write, priority, test = "plain", "label", WAVE[place], False
        data = {"ref": f"order-{number}", "story": story, "write": write}
        if story == "listening":
            data["scan"] = random.choice(SCANS)
        yield {"data": data, "priority": priority, "test": test, "delay": random.random() * 2}


class Users:
    def __init__(self, world):
        self._world, self._reach = world, world.reach
        self._probes = itertools.count()
        self.accepted = []
        self.stream = []
        self.unlisted = []  # why the inbox could not be shown
        self._batches = defaultdict(list)
        self._held = {}  # by order: set once its item is seen, which is then left open

    async def place(self, data, priority, test=False, delay=0):
        reach, key, story = self._reach, data["ref"], data["story"]
        if data.get("scan") == "early":
            await self._scan(key)
        if test:
            task = await reach.inject("order.received", data, key=key, priority=priority)
        else:
            task = await reach.submit("order", data, key=key, priority=priority)
        told = {"id": task.id, "data": data, "priority": priority, "test": test}
        self.accepted.append(told)
        if story in ("cancelled", "recalled", "paid", "resubmitted"):
            await asyncio.sleep(delay)
        if story in ("cancelled", "recalled"):
            await reach.cancel(task.id)
        elif data.get("scan") in ("late", "racing"):
            await reach.wait(task.id)  # at rest, so its wait of a second has begun
            await asyncio.sleep(delay if data["scan"] == "late" else 0.8 + delay / 5)
            await self._scan(key)
        elif story == "retried":
            await self._retry(task)
        elif story == "paid":
            for _ in range(2):
                await reach.publish("payment.received", id=f"pay-{key}", key=key)
        elif story == "resubmitted":
            told["again"] = (await reach.submit("order", data, key=key)).id
            told["altered"] = await _refusal(reach.submit("order", data | {"x": 1}, key=key))
        return task

    async def _scan(self, key):
        for _ in range(2):
            await self._reach.publish("parcel.scanned", {"ref": key}, id=f"scan-{key}", key=key)

    async def _retry(self, task):
        await self.see_through([task])
        while True:
            try:
                return await self._reach.retry(task.id, data={"mended": True})
            except ReachError as error:
                if error.code != "needs_person":  # an undo of its own is in the inbox
                    raise
            await asyncio.sleep(1)

    async def probe(self):
        """Returns when a new task with a write has gone all the way."""
        data = {"ref": f"probe-{next(self._probes)}", "story": "plain", "write": "charge"}
        task = await self.place(data, "urgent")
        while (await self._reach.wait(task.id)).state != "done":
            await asyncio.sleep(0.1)

    async def see_through(self, tasks):
        for task in tasks:
            while not (await self._reach.wait(task.id)).final:
                await asyncio.sleep(0.1)

    @contextlib.asynccontextmanager
    async def waiting(self, kind, orders, patience, before_a_repeat=None):
        """Orders that wait for a person until the block ends. Gives their batch's number."""
        batches = self._batches[kind]
        if batches:
            await asyncio.wait_for(self.see_through(batches[-1]), patience)
            if before_a_repeat:
                await before_a_repeat()
        number, placing, seen = len(batches) + 1, [], {}
        for story, write, more in orders:
            data = {"ref": f"{kind}-{number}-{len(seen)}", "story": story, "write": write}
            seen[data["ref"]] = self._held[data["ref"]] = asyncio.Event()
            placing.append(self.place(data | more | {"release": number}, "urgent"))
        batches.append(await asyncio.gather(*placing))
        await asyncio.wait_for(asyncio.gather(*(each.wait() for each in seen.values())), patience)
        yield number
        for ref in seen:
            del self._held[ref]

    async def impersonate(self):
        """What the core says when one agent's login names another agent in the body."""
        async with Client(self._world.logins["tally"], patience=15) as tally:
            args = {"ref": "impostor", "choice": 1}
            return await _refusal(tally.call("mail", args, agent="clerk"))

    async def watch(self):
        """Walks away in mid-page now and then, and resumes from the last move that it saw."""
        while True:
            after = self.stream[-1][0] if self.stream else 0
            async with contextlib.aclosing(self._reach.watch(after=after)) as moves:
                async for move in moves:
                    self.stream.append([move.position, move.task_id, move.to])
                    if len(self.stream) % 997 == 0:
                        break

    async def tend_inbox(self):
        while True:
            try:
                items = await self._reach.inbox(limit=1000)
            except ReachError as error:
                self.unlisted.append(repr(error))
                raise
            await asyncio.gather(*map(self._decide, items), asyncio.sleep(1))

    async def _decide(self, item):
        if decision := await self._judge(item):
            try:
                await self._reach.decide(item.id, *decision)
            except ReachError as error:
                if error.code != "already_decided":  # its task was cancelled meanwhile
                    raise

    async def _judge(self, item):
        """As a careful person would. What no story explains is left for the checker to find."""
        if item.kind == "unknown_outcome":
            if datetime.now(UTC) - item.opened_at < LOOK_AFTER:
                return None
            landed = self._world.shop.has_applied(item.detail["tool"], item.detail["args"])
            return ("resolve", {}) if landed else ("retry",)
        if item.kind == "undo_failed":
            return ("retry",)
        order = (await self._reach.task(item.task_id)).data
        if seen := self._held.get(order["ref"]):
            seen.set()
            return None
        return {
            ("approval", "approved"): ("approve",),
            ("approval", "odd"): ("approve",),
            ("approval", "rejected"): ("reject",),
            ("conflict", "fickle"): ("replace" if "replace" in item.choices else "resolve",),
            ("question", "edited"): ("resolve", True),
            ("conflict", "edited"): (order.get("verdict"),),
            ("question", "renamed"): ("resolve", True),
            ("approval", "revoked"): ("approve",),
            ("approval", "repointed"): ("reject" if "elsewhere" in item.summary else "approve",),
            ("alert", "contested"): ("resolve",),
            ("dead_step", "rogue"): ("resolve",),
            ("stalled", "rogue"): ("resolve", {"state": "failed"}),
            ("dead_step", "poison"): ("resolve",),
            ("stalled", "poison"): ("resolve", {"state": "failed"}),
        }.get((item.kind, order["story"]))


async def _refusal(request):
    try:
        await request
    except ReachError as error:
        return error.code
    return None
