"""What an owner does while tasks wait: deploy, apply a config, restore. Each has its orders."""

import asyncio
import re
import subprocess
import sys
import time
from pathlib import Path

from reach_agents.project import load_config

PATIENCE = 90
PAUSE_SECONDS = 3  # past the timeout of `resting`
LAST_MOVE = "SELECT max(position) FROM events WHERE kind = 'move'"


async def deploy(world, _):
    """Reword a write that waiting steps have made, and replace the replicas one at a time."""
    orders = [("edited", "reserve", {"verdict": v}) for v in ("resolve", "approve", "replace")]
    async with world.users.waiting("deploy", orders * 2, PATIENCE) as release:
        _edit(world.folder / "crew.py", r"(?m)^RELEASE = \d+", f"RELEASE = {release + 1}")
        old = {worker: worker.process for worker in world.workers["clerk"]}
        while stale := [worker for worker in old if worker.process is old[worker]]:
            for worker in [worker for worker in stale if not worker.targeted][:1]:
                worker.kill()
                worker.start()
            await asyncio.sleep(1)
    return True


async def change_config(world, _):
    """Revoke a grant and repoint a tool under open approvals, and rename a tool that was called."""
    orders = [("revoked", "payout", {}), ("repointed", "wire", {}), ("renamed", "coupon", {})]
    path = world.folder / "reach.toml"

    async def grant_again():
        _edit(path, r'may_call = \[("payout", )?', 'may_call = ["payout", ')
        await world.reach.apply(load_config(world.folder))

    async with world.users.waiting("config", orders * 2, PATIENCE, grant_again) as n:
        names = ["coupon", *(f"coupon{earlier}" for earlier in range(1, n))]
        _edit(path, r'"payout", ', "")
        _edit(path, r'"/wire\d*"', f'"/wire{n}"')
        _edit(path, r"\[tools.coupon\d*]\naliases = .*", f"[tools.coupon{n}]\naliases = {names}")
        await world.reach.apply(load_config(world.folder))
    return True


async def restore(world, _):
    """The manual's restore, of a backup that is older than some writes and than some tasks."""
    users, reach, url = world.users, world.reach, world.access.database_url
    dump, resent = world.folder / "reach.dump", len(world.shop.hits)

    async def place(story, write):
        ref = f"restored-{story}-{write}"
        return await users.place({"ref": ref, "story": story, "write": write}, "normal")

    async def go_on():
        for task in unpaid:
            await reach.publish("payment.received", id=f"pay-{task.key}", key=task.key)
        return [await place("plain", "charge"), await place("failing", "reserve")]

    unpaid = [await place("invoiced", "charge"), await place("invoiced", "reserve")]
    resting = await place("timer", "charge")
    while (await reach.task(resting.id)).state == "received":
        await asyncio.sleep(0.05)
    await _run(world.programs / "bin/pg_dump", "--format=custom", f"--file={dump}", url)
    lost = await go_on()
    await users.see_through([*unpaid, resting, *lost])

    for core in world.workers["core"]:
        core.kill()
    options = ("--clean", "--if-exists", "--single-transaction", f"--dbname={url}")
    await _run(world.programs / "bin/pg_restore", *options, dump)
    await _run(Path(sys.executable).with_name("reach"), "migrate", "--pause", database=url)
    pause = {"from": time.monotonic(), "after": await world.ask_database(LAST_MOVE)}
    for core in world.workers["core"]:
        core.start()
    users.accepted[:] = [told for told in users.accepted if told["id"] not in {t.id for t in lost}]
    again = await go_on()
    await asyncio.sleep(PAUSE_SECONDS)
    pause |= {"to": time.monotonic(), "until": await world.ask_database(LAST_MOVE)}
    world.pauses.append(pause)
    await reach.resume()
    await users.see_through([*unpaid, resting, *again])
    return any(not hit.applied for hit in world.shop.hits[resent:])


def _edit(path, pattern, text):
    edited, times = re.subn(pattern, text, path.read_text(), count=1)
    assert times, f"{path.name} has no {pattern}"
    draft = path.with_suffix(".draft")  # a process may be starting
    draft.write_text(edited)
    draft.replace(path)


async def _run(*command, database=None):
    env = {"REACH_DATABASE_URL": database} if database else None
    await asyncio.to_thread(subprocess.run, command, env=env, check=True, stdout=subprocess.DEVNULL)
