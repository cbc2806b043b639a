"""One seed: tasks under random work, decisions, deploys, new configs, pauses and a restore."""

import copy
import json
import random
from collections import Counter
from datetime import timedelta
from functools import partial
from unittest.mock import patch

from reach_contracts.errors import Failure
from reach_contracts.names import new_id
from reach_contracts.requests.operating import Cancel, Decide, Publish, Submit
from reach_core.domain.calls import recovery
from reach_core.domain.inbox.decisions import decide_item
from reach_core.domain.rows import FinishedCall, Item, OpenCall, Step, TaskRow, Timer
from reach_core.domain.tasks import cancel, crowding, outside, submit
from reach_core.domain.tasks.backlog import Backlog
from reach_core.domain.tasks.steps import take_back
from reach_core.jobs.leases import _to_step
from tests.core.domain.machine import person, project
from tests.core.domain.machine.core import Core
from tests.core.domain.machine.model import FAILED, Model, demand
from tests.core.domain.machine.project import UNDOS, Settings, config_of, plain
from tests.core.domain.machine.replica import HandlerRun

UPSETS_UNTIL, GIVE_UP_AT = 220, 4000
HANDLERS = ("received", "packing")


class Run:
    def __init__(self, seed):
        random.seed(seed)  # the core's jitter
        self.rng = rng = random.Random(seed)
        self.seen, self.story, self.calm = Counter(), [], False
        self._backup_at = rng.randrange(UPSETS_UNTIL - 60) if rng.random() < 0.3 else None
        self._backup, self._frozen, self._touched = None, False, Counter()
        self._crowded = seed % 2
        self._refs, self._targets, self._runs, self._slots = {}, {}, [], 0
        self._ends = {f"order-{n}": rng.choice(["done"] * 3 + ["failed"]) for n in range(2)}
        self.settings, self.model = Settings(), Model(self._backup_at is not None)
        self.core = Core(config_of(self.settings), self._fate, self._sent)
        self.code = {
            event: tuple(project.new_line(rng, self._slot()) for _ in range(rng.randint(2, 4)))
            for event in HANDLERS
        }
        self.code["packing"] += tuple(c for c in self.code["received"] if c.identity == "key")

    async def play(self):
        # In every other seed, tasks are loaded as if they had thousands of rows.
        with patch.object(crowding, "FEW", 0 if self._crowded else crowding.FEW):
            await self._play()

    async def _play(self):
        self.say("code", self.code)
        await self._submit()
        for tick in range(GIVE_UP_AT):
            if tick == self._backup_at:
                await self._back_up()
            elif self._backup and tick == self._backup_at + 55:
                await self._restore()
            elif tick == UPSETS_UNTIL:
                self.calm = True
                await self._configure(None, revoked=None)
            elif not self.calm and self.rng.random() < 0.14:
                await self._upset()
            elif not await self._work() and self.calm:
                self.model.check_the_end()
                return
        left = [self.core.tables[kind] for kind in (Step, OpenCall, Timer)]
        demand(False, f"it never came to rest: {left}")

    def say(self, what, *detail):
        self.seen[what] += 1
        self.story.append((self.core.now, what, detail))

    async def _work(self):
        """One of the things that could happen next. False once there are none."""
        core, rng, due = self.core, self.rng, self.core.due()
        self._runs = [run for run in self._runs if not run.over]
        choices = [partial(self._transact, rng.randint(1, 3))] * 6 * bool(core.changes)
        choices += [run.go_on for run in self._runs if run.can_go_on] * 6
        choices += [run.park for run in self._runs if run.can_park] * 2
        choices += [partial(self._start, step) for step in core.ready_steps()] * 4
        choices += [partial(core.grant, call) for call in core.waiting_calls()]
        choices += [partial(self._land, flight) for flight in core.in_flight] * 2
        choices += [partial(self._decide, i) for i in core.tables[Item] if not i.closed_at]
        if due and not core.changes:
            choices += [partial(core.changes.extend, due)] * 2
        if choices:
            core.now += timedelta(seconds=rng.choice([0, 0.01, 0.3]))
            if waiting := rng.choice(choices)():
                await waiting
        elif unpaid := self._unpaid():
            await self._publish(rng.choice(unpaid), "paid")
        elif deadline := core.next_deadline():
            core.now = min(deadline, core.now + timedelta(seconds=1000 if self.calm else 5))
        else:
            demand(not self.calm or not core.tables[Step] + core.tables[OpenCall], "it is stuck")
            return False
        return True

    def _unpaid(self):
        orders = self.model.orders.items()
        return [
            ref for ref, order in orders if order.state == "unpaid" and not order.events["paid"]
        ]

    async def _transact(self, most=None):
        unit = await self.core.transact(most)
        for entry in unit.entries:
            if entry.kind == "move":
                self.say(plain(entry.type), self._refs[entry.task_id])
                self.model.moved(self._refs[entry.task_id], plain(entry.type), unit.now)
            elif entry.type in ("failed", "dead"):
                self.model.orders[self._refs[entry.task_id]].failed_a_run = True
        for item in unit.items.values():
            if item.loaded is None:
                self._opened(item, json.loads(item.about)["detail"])
        await self.core.act_on(unit)

    async def _flush(self):
        while self.core.changes:
            await self._transact()

    def _opened(self, item, detail):
        order = self.model.orders[self._refs[item.task_id]]
        self.say(f"{item.kind} opened", self._refs[item.task_id], detail)
        self._targets[item.id] = (
            "live" if plain(detail.get("tool", "")) == self.settings.live else "sandbox"
        )
        if item.kind == "alert":
            order.events[detail["type"]] -= len(detail.get("steps", [None]))
        explained = order.may_conflict or (order.went_past_a_failure and order.failed_a_run)
        demand(item.kind != "conflict" or explained, "a harmless deploy caused a conflict")

    def _start(self, step):
        step, task = self.core.claim(step)
        lines = self.code.get(plain(step.type), ())
        self.say("run", task.key, step.type, step.lease)
        self._runs.append(HandlerRun(self.core, step, task, lines, self.settings, self._stored))

    def _stored(self, run):
        order = self.model.orders[run.ref]
        order.receipts += run.receipts
        order.events[run.event] -= 1

    def _fate(self):
        return self.rng.choice(["answered"] * (30 if self.calm else 5) + ["refused", "unanswered"])

    def _sent(self, request):
        self.say(
            "write" if request.tool in UNDOS else "undo", request.tool, request.args, request.key
        )
        self._touched[request.args["ref"], request.tool in UNDOS] += 1
        self.model.sent(request)

    def _land(self, flight):
        request, call, change = flight
        self.core.in_flight.remove(flight)
        if not self.calm and request.fate == "answered" and self.rng.random() < 0.05:
            request.fate = "unanswered"  # its core has died
            change = recovery.take_back(call.id, call.task_id, "core", call.tries)
        self.say("arrived", request.args["ref"], request.key, request.fate)
        self.model.arrived(request)
        self.core.changes.append(change)

    async def _decide(self, item):
        ref = self._refs[item.task_id]
        call = next((c for c in self.core.tables[OpenCall] if c.id == item.call_id), None)
        keys = {done.id: done.key for done in self.core.tables[FinishedCall]}
        decision, answer = person.choose(self.rng, self.model, item, call)
        request = Decide(id=new_id(), item_id=item.id, decision=decision, answer=answer)

        def hear(reply):
            if not isinstance(reply, Failure):
                self.say(f"{item.kind}: {decision}", ref, item.call_id, answer)
                self._touched[ref, False] += item.kind in ("conflict", "undo_failed")
                person.note(
                    self.model, ref, item, call, self._targets[item.id], keys, decision, answer
                )

        self.core.ask(lambda _: decide_item(request, "me", item.task_id, item.call_id), hear)
        await self._flush()

    async def _submit(self):
        for ref, end in self._ends.items():
            request = Submit(id=new_id(), workflow="w", data={"end": end}, key=ref)
            self._refs[request.id] = ref
            self.core.ask(partial(submit.submit, Backlog(), None, self.core.current, request))
        await self._flush()

    async def _publish(self, ref, type):
        await self._flush()
        request = Publish(id=new_id(), type=type, data={}, key=ref)
        self.say(type, ref)
        self.model.published(ref, type, self.core.now + timedelta(milliseconds=1))
        self.core.ask(partial(outside.publish, Backlog(), request))
        await self._flush()

    async def _upset(self):
        rng, model = self.rng, self.model
        ref, tool = rng.choice(list(self._ends)), rng.choice(list(UNDOS))
        any_tool = rng.choice([tool, tool, UNDOS[tool] or tool])
        kinds = {"deploy": 12, "crash": 2, "error": 1, "wait": 2, "event": 2, "cancel": 0.5}
        kinds |= {"pause": 1.5, "grant": 1.5, "repoint": 1.5, "rename tool": 1, "rename state": 1}
        [kind] = rng.choices(list(kinds), list(kinds.values()))
        if model.paused and rng.random() < 0.3:
            await self._configure(None)
        elif kind == "crash":
            self._stop_replicas()
        elif kind == "error" and (runs := [run for run in self._runs if not run.over]):
            rng.choice(runs).fail("it broke")
        elif kind == "wait":
            self.core.now += timedelta(seconds=rng.choice([2, 70, 70, 500]))
        elif kind == "event":
            await self._publish(ref, rng.choice(["paid", "news"]))
        elif kind == "cancel":
            task = next(task for task in self.core.tables[TaskRow] if task.key == ref)
            self.core.ask(partial(cancel.cancel, Cancel(task_id=task.id)))
        elif kind == "pause":
            await self._configure(rng.choice(["clerk", "*"]))
        elif kind == "grant":
            await self._configure(model.paused, revoked=None if model.revoked else tool)
        elif self._frozen:
            pass  # a write's key follows from its wording, its tool's name and its state's
        elif kind == "deploy":
            self._deploy()
        elif kind == "repoint":
            await self._configure(model.paused, live=any_tool)
        elif kind == "rename tool" and not self.settings.renamed_tool:
            await self._configure(model.paused, renamed_tool=any_tool)
        elif kind == "rename state" and not self.settings.renamed_state:
            state = rng.choice(["received", "unpaid", "packing"])
            await self._configure(model.paused, renamed_state=state)
            self.core.rename_state(state, self.settings.name(state))

    def _deploy(self):
        states = [order.state for order in self.model.orders.values()]
        event = self.rng.choice([state for state in states if state in HANDLERS] or HANDLERS)
        kind, harmless, self.code[event] = project.edit(self.rng, self.code[event], self._slot())
        self.say(kind, event, self.code[event])
        for order in self.model.orders.values():
            order.may_conflict |= not harmless
            order.edited |= order.state == event
        if self.rng.random() < 0.8:  # or the old replica drains
            self._stop_replicas()

    def _stop_replicas(self):
        for run in self._runs:
            run.over = True
        for step in self.core.tables[Step]:
            if step.status == "running":
                self.core.changes.append(_to_step(step._asdict(), take_back))

    async def _configure(self, paused, **changes):
        self.settings = self.settings._replace(**changes)
        self.say(next(iter(changes), "paused" if paused else "resumed"), paused, changes)
        self.core.configure(config_of(self.settings), [paused] if paused else [])
        self.model.paused, self.model.revoked = paused, self.settings.revoked

    async def _back_up(self):
        await self._flush()
        self.say("backup")
        self._backup = self.core.tables.backup(), copy.deepcopy(self.model.orders)
        self._frozen = True
        self._touched = Counter((r.args["ref"], r.tool in UNDOS) for r, *_ in self.core.in_flight)

    async def _restore(self):
        """The outside world keeps what was done to it. All else goes back."""
        for flight in list(self.core.in_flight):
            self._land(flight)
        (tables, orders), self._backup = self._backup, None
        self.say("restore")
        self.core.restore(tables)
        for ref, then in orders.items():
            order = self.model.orders[ref]
            for fact in ("state", "entered", "receipts", "events", "paid_in_time", "spared"):
                setattr(order, fact, getattr(then, fact))
            order.lost_writes = bool(self._touched[ref, True])
            order.forgotten = bool(self._touched[ref, False])
            order.forgotten |= order.lost_writes and (order.state in FAILED or then.edited)
            self.seen["write forgotten"] += order.lost_writes and not order.forgotten
        self._stop_replicas()
        await self._configure("*")

    def _slot(self):
        self._slots += 1
        return f"slot{self._slots}"
