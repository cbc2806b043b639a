"""A core with no database or broker: the real decisions and runner, and their SQL in Python."""

import itertools
import json
import time
from contextlib import nullcontext
from datetime import UTC, datetime, timedelta
from types import SimpleNamespace

from reach_bus.topology import Broker
from reach_contracts.errors import ToolError
from reach_core.domain.callers import Caller
from reach_core.domain.calls import recovery, replies
from reach_core.domain.rows import OpenCall, Step, TaskRow, Timer
from reach_core.domain.rules import Rules
from reach_core.domain.tasks.timers import fire_due_timers
from reach_core.domain.timer_kinds import NEVER
from reach_core.domain.unit import Unit
from reach_core.jobs.runner import Runner
from reach_core.store.storage import apply
from tests.core.domain.machine.model import Request
from tests.core.domain.machine.project import plain
from tests.core.domain.machine.tables import Tables

BROKER = Broker("amqp://localhost")
NO_AUDIENCE = SimpleNamespace(of=lambda call, tool: nullcontext())
NO_TALLY = SimpleNamespace(count_wait=lambda call: None)


class Core:
    """`fate` says what will become of the next request, and `sent` hears of it as it leaves."""

    def __init__(self, config, fate, sent):
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.tables = Tables()
        self.changes = []  # that wait for a transaction
        self.in_flight = []  # (request, its call, the change that stores its outcome)
        self._fate, self._sent = fate, sent
        self._listeners, self._numbers = {}, itertools.count(1)
        self.configure(config)

    def configure(self, config, pauses=()):
        self.current = Rules(1, config, {}, BROKER, pauses)

    def ask(self, make_change, listener=None, name="me", role="operator"):
        caller = Caller(name, role, "queue", next(self._numbers), None)
        change = make_change(caller)
        change.caller, self._listeners[caller.request_id] = caller, listener
        self.changes.append(change)

    async def transact(self, most=None):
        changes, self.changes = self.changes[:most], self.changes[most or len(self.changes) :]
        self.now += timedelta(milliseconds=1)
        unit, _ = await apply(self.tables, Unit(self.now, self.current, "core"), changes)
        replies.report_waits(unit, replies.still_open(unit), ())
        return unit

    async def act_on(self, unit):
        for _, number, reply in unit.replies:
            if listener := self._listeners.get(number):
                listener(reply)
        for call in unit.calls_to_run:
            await self._run(call)

    def ready_steps(self):
        return [s for s in self.tables[Step] if s.status == "ready" and not self.current.paused]

    def claim(self, step):
        step = self.tables.set(
            Step,
            step,
            status="running",
            holder="replica",
            parked_on=None,
            runs=step.runs + 1,
            lease=next(self._numbers),
            started_at=step.started_at or self.now,
        )
        return step, next(task for task in self.tables[TaskRow] if task.id == step.task_id)

    def waiting_calls(self):
        calls = self.tables[OpenCall]
        return [c for c in calls if c.status == "waiting" and not self.current.holds_back(c.agent)]

    async def grant(self, call):
        self.now += timedelta(milliseconds=1)
        granted = {"holder": "core", "started_at": self.now, "due_at": None}
        call = self.tables.set(OpenCall, call, status="running", tries=call.tries + 1, **granted)
        await self._run(OpenCall(*call))

    def due(self):
        """Timers that a pause holds are offered too, as they are when another of the task's is."""
        tasks = dict.fromkeys(t.task_id for t in self.tables[Timer] if t.due_at <= self.now)
        changes = list(map(fire_due_timers, tasks))
        for call in self.tables[OpenCall]:
            resumed = call.status == "paused" and not self.current.holds_back(call.agent)
            if resumed or (call.due_at and call.due_at <= self.now):
                held = call.status == "held"
                changes.append(recovery.resume_when_due(call.id, call.task_id, None, held))
            elif call.holder == "restored":
                changes.append(recovery.take_back(call.id, call.task_id, call.holder, call.tries))
        return changes

    def next_deadline(self):
        rows = self.tables[Timer] + self.tables[OpenCall]
        return min((row.due_at for row in rows if row.due_at not in (None, NEVER)), default=None)

    def rename_state(self, old, new):
        owed = {step.task_id for step in self.tables[Step] if step.type == f"w.{old}"}
        for task in self.tables[TaskRow]:
            if task.state == old or task.id in owed:
                order = json.dumps({"from": old, "to": new})
                self.tables.add(Timer, task.id, self.now, "rename_state", order)

    def restore(self, backup):
        """As `reach migrate --pause` leaves it."""
        self.tables.restore(backup)
        self.changes, self._listeners = [], {}
        for call in self.tables[OpenCall]:
            queued = call.effect == "write" and call.status in ("waiting", "delayed", "paused")
            if queued or call.status == "running":
                lost = {"status": "running", "holder": "restored", "due_at": None}
                self.tables.set(OpenCall, call, tries=call.tries + queued, **lost)

    async def _run(self, call):
        sent, stored, fate = [], [], self._fate()

        async def warm_up(tool):
            pass

        async def run(config, tool, invocation):
            target, key = tool.run.partition(":")[0], invocation.context.idempotency_key
            sent.append(Request(plain(call.tool), target, key, invocation.args, fate))
            if fate == "refused":
                raise ToolError("unavailable", "down", retryable=True)
            if fate == "unanswered":
                raise ToolError("timeout", "no answer", retryable=True, maybe_applied=True)
            return {"receipt": key}

        connectors = SimpleNamespace(warm_up=warm_up, run=run)
        runner = Runner(
            self, connectors, lambda change, *_: stored.append(change), NO_TALLY, None, NO_AUDIENCE
        )
        await runner._run(call, time.monotonic())
        if sent:
            self.in_flight.append((sent[0], call, stored[0]))
            self._sent(sent[0])
        else:
            self.changes += stored
