"""The bad things that must stay one bad thing. Each comes among healthy orders, its neighbours.

They only act and take notes. `checker.py` knows what each note must say.
"""

import asyncio
import contextlib
import time
from functools import partial

import psutil

PATIENCE = 90
TRIES = 8  # another fault may kill the core that was about to name the culprit
FLOOD = 150


class Incident:
    def __init__(self, kind, world):
        self.world, self.name = world, f"{kind.replace(' ', '-')}-{len(world.incidents)}"
        self.notes = {"kind": kind, "calm": world.calm, "from": time.time(), "named": ""}
        self.notes |= {"culprits": [], "neighbours": []}
        world.incidents.append(self.notes)

    async def culprits(self, count, story, write=None, **more):
        placing = (self._place("culprits", story, write, more) for _ in range(count))
        return await asyncio.gather(*placing)

    async def neighbours(self, *kinds, each=5):
        """Spread out, and each a customer of its own. Returns once they have ended."""
        return await self.world.users.see_through(await self.newcomers(*kinds, each=each))

    async def newcomers(self, *kinds, each):
        placing = []
        for n in range(each):
            for story, write in kinds:
                order = self._place("neighbours", story, write, {"shop": f"shop-{n}"})
                placing.append(asyncio.ensure_future(order))
            await asyncio.sleep(0.5 / each)
        return await asyncio.gather(*placing)

    def _place(self, role, story, write, more):
        ref = f"{self.name}-{role}-{len(self.notes[role])}"
        self.notes[role].append(ref)
        return self.world.users.place({"ref": ref, "story": story, "write": write} | more, "high")


async def happen(kind, world, _):
    incident = Incident(kind, world)
    try:
        return await asyncio.wait_for(NUISANCES[kind](incident), PATIENCE)
    except TimeoutError:
        incident.notes["stuck"] = True
        return True
    finally:
        incident.notes["to"] = time.time()


async def kill_the_porter(incident):
    """Finding it takes a lease for each death, so that goes on under the next rounds' faults."""
    deaths = incident.world.porters_lost
    await asyncio.gather(
        incident.culprits(1, "poison"), incident.newcomers(("carried", "mail"), each=20)
    )
    while incident.world.porters_lost == deaths:
        await asyncio.sleep(0.1)
    return True


async def fail_one_customer(incident):
    shop = incident.world.shop
    shop.refused[incident.name] = 0
    try:
        await incident.culprits(30, "plain", "notify", shop=incident.name)
        while shop.refused[incident.name] < 10:
            await asyncio.sleep(0.1)
        await incident.neighbours(("plain", "notify"))
    finally:
        del shop.refused[incident.name]
    return True


async def call_a_bad_tool(tool, count, incident):
    world = incident.world
    for _ in range(TRIES):
        culprits, _ = await asyncio.gather(
            incident.culprits(count, "unlucky", tool=tool),
            incident.neighbours(("plain", "stamp"), ("plain", "seal")),
        )
        await world.users.see_through(culprits)
        for _ in range(15):
            troubles = (await world.reach.status()).tools
            if problems := [trouble.problem for trouble in troubles if trouble.name == tool]:
                incident.notes["named"] = "; ".join(problems)
                if all("was loading" in problem for problem in problems):
                    break  # a paused core timed the call out before the tool could misbehave
                await incident.neighbours(("plain", "stamp"), ("plain", "seal"), each=2)
                return True
            await asyncio.sleep(0.2)
    return True


async def ask_for_too_much(incident):
    world = incident.world
    weighing = asyncio.create_task(_weigh_cores(incident))
    try:
        for _ in range(TRIES):
            [culprit] = await incident.culprits(1, "unlucky", tool="dump")
            await incident.neighbours(("plain", "mail"))
            await world.users.see_through([culprit])
            incident.notes["named"] = (await world.reach.task(culprit.id)).data["error"]
            if "too_large" in incident.notes["named"]:
                break
    finally:
        weighing.cancel()
    return True


async def _weigh_cores(incident):
    least = {}
    while True:
        for core in incident.world.workers["core"]:
            with contextlib.suppress(psutil.Error):
                megabytes = psutil.Process(pid := core.process.pid).memory_info().rss >> 20
                grown = megabytes - least.setdefault(pid, megabytes)
                incident.notes["grown"] = max(incident.notes.get("grown", 0), grown)
        await asyncio.sleep(0.03)


async def approve_an_odd_value(incident):
    async with incident.world.users.waiting("odd", [("odd", "refund", {})], PATIENCE):
        await incident.neighbours(("approved", "refund"))
        items = await incident.world.reach.inbox(limit=1000)
        incident.notes["named"] = str([item.detail for item in items if "odd-" in str(item.detail)])
    return True


async def flood(incident):
    """Of steps, at an agent, and of calls, at a limit."""
    for story, write, backlog in (
        ("queued", None, "SELECT count(*) FROM steps WHERE type = 'order.queued'"),
        ("plain", "print", "SELECT count(*) FROM open_calls WHERE tool = 'print'"),
    ):
        await incident.culprits(FLOOD, story, write, shop=incident.name)
        for _ in range(30):
            if await incident.world.peek(backlog) > FLOOD * 0.7:
                break
            await asyncio.sleep(0.05)
        await incident.neighbours((story, write))
    return True


async def leave_a_child(incident):
    await incident.neighbours(("plain", "script"), ("plain", "mail"), each=2)
    return True


NUISANCES = {
    "handler kills its process": kill_the_porter,
    "customer gets only 500s": fail_one_customer,
    "tool hangs": partial(call_a_bad_tool, "hang", 70),
    "tool blocks its loop": partial(call_a_bad_tool, "block", 2),
    "tool crashes": partial(call_a_bad_tool, "crash", 2),
    "answer is huge": ask_for_too_much,
    "approval has an odd value": approve_an_odd_value,
    "customer floods": flood,
    "command leaves a child": leave_a_child,
}
