"""Random workflows under random commits, failures, timeouts and cancellations, with no database."""

import random
from collections import Counter
from datetime import UTC, datetime, timedelta
from itertools import pairwise

from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_contracts.events import StepRef
from reach_contracts.names import new_id
from reach_contracts.requests.operating import Cancel
from reach_contracts.requests.working import Commit, Emit, Move
from reach_core.domain.batch import decide
from reach_core.domain.callers import Caller
from reach_core.domain.rules import Rules
from reach_core.domain.tasks import cancel, commit, submit
from reach_core.domain.tasks.timers import fire_due_timers
from reach_core.domain.unit import Change, Unit

STATES = ["s0", "s1", "s2", "s3", "s4"]
AGENTS = ["a", "b", "c"]


def random_config(rng):
    states = {state: rng.sample(STATES, rng.randint(1, 4)) for state in STATES[:-1]} | {"s4": []}
    timed = rng.choice(STATES[:-1])
    workflow = {
        "start": "s0",
        "states": states,
        "timeouts": {timed: {"after": 60, "to": rng.choice(states[timed])}},
        "too_late_to_cancel": [rng.choice(STATES)],
    }
    agents = {
        name: {
            "may_subscribe": [f"w.{state}" for state in rng.sample(STATES, 3)] + ["said.*"],
            "may_enter": [f"w.{state}" for state in rng.sample(STATES, 4)],
            "may_emit": ["said.*", "mark.*"],
            "attempts": 3,
        }
        for name in AGENTS
    }
    return Config.model_validate({"workflows": {"w": workflow}, "agents": agents})


class Run:
    """One task. Stands in for storage and dispatch: rows persist, and ready steps are claimed."""

    def __init__(self, seed):
        self.rng = random.Random(seed)
        self.config = random_config(self.rng)
        self.rules = Rules(1, self.config, {}, Broker("amqp://localhost"))
        self.now = datetime(2030, 1, 1, tzinfo=UTC)
        self.tasks, self.log, self.claims, self.outcomes = {}, [], [], []
        self.id = new_id()
        self.apply(
            [Change(lambda unit: submit.begin(unit, submit.create(unit, self.id, "w", {}), "me"))]
        )
        self.task = self.tasks[self.id]

    def apply(self, changes):
        unit = Unit(self.now, self.rules, "core", self.tasks)
        unit.items = {item.id: item for task in self.tasks.values() for item in task.items}
        decide(unit, changes)
        self.log += unit.entries
        self.outcomes += [(number, reply) for _, number, reply in unit.replies]

    def claim(self):
        for step in self.task.steps:
            if step.status == "ready" and self.rng.random() < 0.7:
                step.status, step.holder, step.lease = "running", "replica", len(self.claims)
                step.runs += 1
                self.claims.append((step.agent, step.seq, self.task.entered))

    def random_change(self):
        roll = self.rng.random()
        if roll < 0.02:
            return self.sent(cancel.cancel, Cancel(task_id=self.id), "me", "operator", -1)
        if roll < 0.15 or not self.claims:
            self.now += timedelta(seconds=self.rng.choice([5, 100]))
            return fire_due_timers(self.id)
        # Mostly a recent claim, but often one that has been used or has lapsed.
        lease = self.rng.choice(range(len(self.claims))[-4:])
        agent, seq, entered = self.claims[lease]
        request = Commit(step=StepRef(task_id=self.id, seq=seq, lease=lease))
        if roll < 0.3:
            request.error = "it broke"
        else:
            types = [f"mark.{lease}", "said.so"][: self.rng.choice([1, 1, 1, 2])]
            request.emits = [Emit(type=type, data={}) for type in types]
            if roll > 0.5:
                moves = self.config.workflows["w"].moves_from(self.task.state)
                request.move = Move(
                    to=self.rng.choice(moves * 4 + STATES), data={}, entered=entered
                )
        return self.sent(commit.commit, request, agent, "agent", -1 if request.error else lease)

    def sent(self, handler, request, name, role, number):
        caller = Caller(name, role, "queue", number, None)
        change = handler(request, caller)
        change.caller = caller
        return change


def check_the_rows(run):
    task = run.task
    assert task.final or task.steps or task.timers or task.items, "it has been forgotten"
    for agent in AGENTS:
        steps = sorted((step for step in task.steps if step.agent == agent), key=lambda s: s.seq)
        assert [step.status == "held" for step in steps] == [n > 0 for n in range(len(steps))]
    dead = {(step.agent, step.seq) for step in task.steps if step.status == "dead"}
    assert dead == {(item.agent, item.step) for item in task.items if item.kind == "dead_step"}


def check_the_log(run):
    workflow, log = run.config.workflows["w"], [e for e in run.log if e.task_id == run.id]
    assert [entry.seq for entry in log] == list(range(1, len(log) + 1))
    moves = [entry for entry in log if entry.kind == "move"]
    assert moves[-1].type == f"w.{run.task.state}"
    for earlier, later in pairwise(moves):
        before, after = earlier.type[2:], later.type[2:]
        allowed = workflow.moves_from(before)
        if allowed and before not in workflow.too_late_to_cancel:
            allowed = [*allowed, "cancelled"]
        assert later.previous == before and after in allowed
        assert later.agent not in AGENTS or later.type in run.config.agents[later.agent].may_enter
    marks = [entry for entry in log if entry.type.startswith("mark.")]
    stored = [f"mark.{lease}" for lease, reply in run.outcomes if lease >= 0 and reply == "stored"]
    assert [mark.type for mark in marks] == stored
    for agent in AGENTS:
        causes = [mark.cause for mark in marks if mark.agent == agent]
        assert causes == sorted(set(causes)), "each step is stored once, and in order"


def test_a_task_moves_only_as_allowed_stores_each_step_once_and_is_never_forgotten():
    seen = Counter()
    for seed in range(200):
        run = Run(seed)
        for _ in range(30):
            run.claim()
            run.apply([run.random_change() for _ in range(run.rng.randint(1, 3))])
            check_the_rows(run)
        check_the_log(run)
        seen.update(reply for _, reply in run.outcomes if isinstance(reply, str))
        seen.update([run.task.state, *(item.kind for item in run.task.items)])
    wanted = ["stored", "late", "refused", "superseded", "cancelled", "s4", "stalled", "dead_step"]
    assert [each for each in wanted if seen[each] < 5] == []
