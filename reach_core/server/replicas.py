"""A replica says what its code handles and, if it has no queue, asks for steps."""

import asyncio
import time

from reach_contracts.errors import ReachError
from reach_contracts.names import topics_overlap
from reach_contracts.requests.working import Claim, GetEnv, Hello, Welcome
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.unit import LATER, Change, Unit
from reach_core.jobs.leases import Leases
from reach_core.queries.watchers import Watchers
from reach_core.store.dispatch import prospects_of
from reach_core.store.rulebook import RuleBook, lock_rules
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_HOLD_SECONDS = 1  # within a lease, and less than a sender waits before it resends


async def env_of(book: RuleBook, _: GetEnv, caller: Caller) -> dict[str, str]:
    return (await book.fresh()).permissions.grants(caller.name).env


async def hello(pool: Pool, book: RuleBook, request: Hello, caller: Caller) -> Welcome:
    if request.agent != caller.name:
        raise ReachError(
            "wrong_login",
            f"the code is agent {request.agent!r}, but it logged in as {caller.name!r}; "
            "make Agent(NAME) match [agents.NAME] in reach.toml",
        )
    rules = await book.fresh()
    if rules.subscriptions.get(caller.name) != request.patterns:
        async with pool.acquire() as connection, connection.transaction():
            await lock_rules(connection)
            await connection.execute(SQL["subscribe"], caller.name, request.patterns)
    agent = rules.permissions.grants(caller.name)
    granted = agent.may_subscribe
    return Welcome(
        ungranted=[p for p in request.patterns if not any(topics_overlap(p, g) for g in granted)],
        max_block=agent.max_block,
        lease=rules.config.core.lease,
    )


async def claim(
    pool: Pool, leases: Leases, watchers: Watchers, request: Claim, caller: Caller
) -> object:
    def decide(unit: Unit) -> object:
        if prospects.trials:
            unit.agents_with_suspects.add(caller.name)
        unit.pulls.append((caller, request.session, request.limit))
        return LATER

    if (
        await leases.register(request.session, caller.name, request.process, accepting=False)
        is None
    ):
        return []
    until = time.monotonic() + _HOLD_SECONDS * request.wait
    while not any(prospects := await prospects_of(pool, caller.name, request.session)):
        if time.monotonic() >= until:
            return []
        # A retry or a finished call readies a step without adding to the log.
        await asyncio.gather(watchers.next_entry(0.1), asyncio.sleep(0.005))
    if prospects.trials and request.wait:
        await asyncio.sleep(0.05)  # it may get nothing for some seconds, and ask again at once
    return Change(decide)
