"""Heartbeats, and taking back what a process has dropped or died with."""

import time
from collections.abc import Callable, Iterable
from functools import partial

from asyncpg import Record

from reach_contracts.events import StepRef
from reach_contracts.requests.working import Heartbeat
from reach_contracts.status import Process
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.calls import recovery
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.tasks import steps
from reach_core.domain.tasks.suspects import Crash
from reach_core.domain.unit import Change, Unit
from reach_core.store.dispatch import Prospects, prospects_of
from reach_core.store.rulebook import RuleBook
from reach_core.store.writer import Writer
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
# A delivery and a heartbeat can cross. Each lives for two seconds at most in the broker.
_CROSSING_SECONDS = 4
# With no `timeout`, a run may be as long as it likes, but not go this long without a call.
_HUNG_SECONDS = 15 * 60


class Leases:
    def __init__(self, core: str, pool: Pool, rules: RuleBook, writer: Writer) -> None:
        self._core = core
        self._pool = pool
        self._rules = rules
        self._writer = writer
        self._connected_at = time.monotonic()

    def broker_is_back(self) -> None:
        self._connected_at = time.monotonic()

    async def beat(self, request: Heartbeat, caller: Caller) -> list[StepRef]:
        agent = caller.name if caller.role == "agent" else None
        accepting = request.accepting and not request.leaving
        alive = (request.session, agent, request.process, request.mailbox)
        if (moved := await self.register(*alive, accepting=accepting)) is None:
            return []
        # What was on its way to a mailbox that it has lost will never arrive.
        grace = 0 if request.leaving or moved else self._grace()
        lost = []
        if agent:
            lost = await self._reconcile_steps(request, agent, grace)
        else:
            held = await self._pool.fetch(SQL["calls_held_by"], [request.session], grace)
            named = set(request.calls)
            self._take_back_calls(row for row in held if row["id"] not in named)
        if request.leaving:
            await self.forget(request.session)
        return lost

    async def register(
        self,
        session: str,
        agent: str | None,
        process: Process,
        mailbox: str | None = None,
        *,
        accepting: bool,
    ) -> bool | None:
        """Note that a process is alive. Whether its mailbox is new; None if it is an impostor."""
        alive = (session, agent, process.host, process.pid, accepting, mailbox)
        moved: bool | None = await self._pool.fetchval(SQL["beat"], *alive)
        return moved

    async def forget(self, session: str) -> None:
        await self._pool.execute(SQL["leave"], session)

    async def expire(self) -> None:
        """Take back all that silent processes hold."""
        lease = self._rules.current.config.core.lease
        if gone := await self._pool.fetchval(SQL["silent_holders"], self._core, lease):
            self._take_back_calls(await self._pool.fetch(SQL["calls_held_by"], gone, 0))
            lost = await self._pool.fetch(SQL["steps_lost_with"], gone, lease)
            await self._writer.do(
                [_to_step(row, partial(steps.lose, crash=Crash(*row[4:]))) for row in lost]
            )

    def _grace(self) -> float:
        """Less for what we sent before our connection was made again, which is probably lost."""
        connected_for = time.monotonic() - self._connected_at
        return min(_CROSSING_SECONDS, max(_CROSSING_SECONDS / 2, connected_for))

    async def _reconcile_steps(self, request: Heartbeat, agent: str, grace: float) -> list[StepRef]:
        named = {(step.task_id, step.seq, step.lease): step for step in request.steps}
        config = self._rules.current.config.agents.get(agent)
        timeout = config and config.timeout
        hung = max(_HUNG_SECONDS, config.max_block if config else 0)
        for row in await self._pool.fetch(SQL["steps_held_by"], request.session):
            unnamed = not named.pop((row["task_id"], row["seq"], row["lease"]), None)
            if unnamed and row["age"] >= grace and row["agent"] == agent:
                self._writer.add(_to_step(row, steps.take_back))
            elif timeout and row["age"] > timeout:
                self._writer.add(_to_step(row, partial(steps.time_out, seconds=timeout)))
            elif not timeout and row["age"] > hung and await self._is_idle(row, hung):
                self._writer.add(_to_step(row, partial(steps.give_up_as_hung, seconds=hung)))
        if request.accepting and any(due := await prospects_of(self._pool, agent, request.session)):
            self._writer.add(_serve(agent, due))
        return list(named.values())

    async def _is_idle(self, step: Record, seconds: float) -> bool:
        which = step["task_id"], step["agent"], step["seq"]
        return not await self._pool.fetchval(SQL["has_been_calling"], *which, seconds)

    def _take_back_calls(self, rows: Iterable[Record]) -> None:
        for row in rows:
            self._writer.add(recovery.take_back(*row))


def _to_step(row: Record, act: Callable[[Unit, TaskRow, Step], None]) -> Change:
    claim = StepRef(task_id=row["task_id"], seq=row["seq"], lease=row["lease"])

    def decide(unit: Unit) -> None:
        task = unit.tasks.get(claim.task_id)
        if task and (step := task.running_step(row["agent"], claim)):
            act(unit, task, step)

    return Change(decide, claim.task_id, journal=True)


def _serve(agent: str, prospects: Prospects) -> Change:
    def decide(unit: Unit) -> None:
        unit.agents_to_serve.add(agent)
        if prospects.trials:
            unit.agents_with_suspects.add(agent)

    return Change(decide)
