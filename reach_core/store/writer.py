"""Every change to tasks and calls goes through here, many to a transaction."""

import asyncio
import operator
import time
from collections.abc import Callable, Iterable
from typing import TypeVar

import asyncpg
import structlog

from reach_bus import frames
from reach_bus.coalescer import Coalescer
from reach_bus.frames import Send
from reach_contracts.errors import Failure, Pending
from reach_contracts.requests import Track
from reach_core.db.pool import OUTAGES, Connection, Pool
from reach_core.domain.calls import replies
from reach_core.domain.rows import OpenCall
from reach_core.domain.tasks.timers import fire_due_timers
from reach_core.domain.unit import Change, Unit
from reach_core.store.admission import admit_calls
from reach_core.store.dispatch import claim_steps, with_ready_steps
from reach_core.store.rulebook import RuleBook
from reach_core.store.storage import apply
from reach_core.telemetry.metrics import Tally
from reach_core.telemetry.spans import trace_moves
from reach_runtime.statements import statements_beside

log = structlog.get_logger()
SQL = statements_beside(__file__)
ItemT = TypeVar("ItemT")

_RANKS: dict[Track, int] = {"urgent": 0, "control": 0, "work": 1, "bulk": 2}
# Bounds a transaction to a few tens of milliseconds, which is what urgent work waits for one.
_SHARES = (256, 512, 512)


class _RulesChanged(Exception):
    pass


# Another transaction got there first; the next try will see what it did.
_RACES = (_RulesChanged, asyncpg.UniqueViolationError, asyncpg.TransactionRollbackError)


class Writer:
    def __init__(
        self,
        core: str,
        pool: Pool,
        rules: RuleBook,
        send: Send,
        run_call: Callable[[OpenCall, float], None],
        describe_outage: Callable[[Exception], str],
        tally: Tally,
    ) -> None:
        self._core = core
        self._pool = pool
        self._rules = rules
        self._send = send
        self._run_call = run_call
        self._describe_outage = describe_outage
        self._tally = tally
        self._changes = Coalescer(self._write, _SHARES)
        self._limit_timer: asyncio.TimerHandle | None = None
        self._outage = False
        self.admitting = True
        self.written = 0

    def add(self, change: Change, track: Track = "work", size: int = 0) -> None:
        self._changes.add(change, size, _RANKS[track])

    async def do(self, changes: list[Change]) -> None:
        """Add changes and wait until they are stored."""
        if changes:
            reached = asyncio.Event()
            for change in [*changes, Change(lambda _: None, then=reached.set)]:
                self.add(change)
            await reached.wait()

    async def room(self, track: Track) -> None:
        await self._changes.room(_RANKS[track])

    @property
    def idle(self) -> bool:
        return self._changes.idle

    def serve_limits(self) -> None:
        self.add(Change(lambda unit: setattr(unit, "limits_to_serve", True)), "work")

    async def _write(self, changes: list[Change], races: int = 0) -> None:
        try:
            await self._transact(changes)
            self._outage = False
        except OUTAGES as error:
            await self._sit_out(changes, error)
        except _RACES as error:
            await (self._write(changes, races + 1) if races < 5 else self._isolate(changes, error))
        except Exception as error:
            await self._isolate(changes, error)

    async def _isolate(self, changes: list[Change], error: Exception) -> None:
        """One bad change aborts its whole batch, so halve the batch until it stands alone."""
        if half := len(changes) // 2:
            await self._write(changes[:half])
            await self._write(changes[half:])
            return
        log.error("a change could not be stored", task=changes[0].task_id, exc_info=error)
        if then := changes[0].then:
            _each(operator.call, [then])
        if caller := changes[0].caller:
            caller.reply(Failure(code="internal", message=f"the core could not store it: {error}"))

    async def _sit_out(self, changes: list[Change], error: Exception) -> None:
        """Callers resend, so they only need to know why; the core's own changes are kept."""
        reason = self._describe_outage(error)
        if not self._outage:
            log.warning("database unavailable; retrying", error=reason)
        self._outage = True
        for change in changes:
            if change.caller:
                change.caller.reply(Pending(reason=reason, healthy=False))
            else:
                self.add(change)
        await asyncio.sleep(0.2)

    async def _transact(self, changes: list[Change]) -> None:
        async with self._pool.acquire() as connection, connection.transaction():
            began = time.monotonic()  # no later than `now`, so a send deadline is never overrun
            [(now, rules_version)] = await connection.fetch(SQL["begin"])
            unit = Unit(now, await self._rules.at_least(rules_version, connection), self._core)
            unit, rules_version = await apply(connection, unit, changes)
            if rules_version != unit.rules.version:
                raise _RulesChanged
            deliveries = await claim_steps(connection, unit)
            if unit.limits_to_serve:
                self._serve_limits_in(await admit_calls(connection, unit, admitting=self.admitting))
            await _report_waits(connection, unit)
        self._follow_up(changes, unit, deliveries, began)

    def _follow_up(
        self, changes: list[Change], unit: Unit, deliveries: list[tuple[str, bytes]], began: float
    ) -> None:
        """Never raises: the batch is stored, and `_write` would take it for one that is not."""

        def start(call: OpenCall) -> None:
            assert call.started_at
            self._run_call(call, began + (call.started_at - unit.now).total_seconds())

        self.written += len(changes)
        _each(operator.call, [change.then for change in changes if change.then])
        _each(lambda step: self._send(*step), deliveries)  # first, since their tasks wait for them
        _each(lambda to: self._send(to[0], frames.reply_line(to[1], to[2])), unit.replies)
        _each(lambda task_id: self.add(fire_due_timers(task_id)), {m.task_id for m in unit.mail})
        _each(start, unit.calls_to_run)
        _each(lambda observe: observe(unit), [self._tally.count, trace_moves])

    def _serve_limits_in(self, seconds: float | None) -> None:
        if self._limit_timer:
            self._limit_timer.cancel()
        if seconds is not None:
            self._limit_timer = asyncio.get_running_loop().call_later(seconds, self.serve_limits)


def _each(act: Callable[[ItemT], object], items: Iterable[ItemT]) -> None:
    """One that fails is left to its sender's resend or its lease, and costs the rest nothing."""
    for item in items:
        try:
            act(item)
        except Exception as error:
            log.error("something failed after its transaction had ended", exc_info=error)


async def _report_waits(connection: Connection, unit: Unit) -> None:
    calls = replies.still_open(unit)
    waiting = {call.agent for call in calls if call.step and call.status != "running"}
    replies.report_waits(unit, calls, await with_ready_steps(connection, waiting))
