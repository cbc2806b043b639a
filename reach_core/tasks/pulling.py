"""Steps for agents that have no queue, and ask for them."""

import asyncio
import time

from reach_contracts.requests.working import Claim
from reach_core.callers import Caller
from reach_core.db.pool import Pool
from reach_core.leases import Leases
from reach_core.log.watching import Watching
from reach_core.store.unit import LATER, Change, Unit
from reach_core.tasks.dispatch import with_ready_steps

_HOLD_SECONDS = 1  # within a lease, and less than a sender waits before it resends


async def claim(
    pool: Pool, leases: Leases, watching: Watching, request: Claim, caller: Caller
) -> object:
    def decide(unit: Unit) -> object:
        unit.pulls.append((caller, request.session, request.limit))
        return LATER

    if not await leases.register(request.session, caller.name, request.process, accepting=False):
        return []
    until = time.monotonic() + _HOLD_SECONDS * request.wait
    while not await with_ready_steps(pool, {caller.name}):
        if time.monotonic() >= until:
            return []
        # A retry or a finished call readies a step without adding to the log.
        await asyncio.gather(watching.next_entry(0.1), asyncio.sleep(0.005))
    return Change(decide)
