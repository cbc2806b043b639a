"""The search for a culprit, played a second at a time over replicas that exist only here."""

import math
import random
from dataclasses import dataclass, field

import pytest

from reach_core.domain.rows import Step
from reach_core.domain.tasks.suspects import Crash, Replica, Suspect, note_crash, plan_trials

LEASE, CONCURRENCY = 6, 500


@dataclass
class Process:
    id: str
    since: int
    steps: list = field(default_factory=list)


class Agent:
    def __init__(self, replicas=1):
        self.now, self.deaths = 0, 0
        self.processes = [Process(str(number), 0) for number in range(replicas)]
        self.ready, self.lost, self.blamed = [], {}, set()
        self.seconds, self.culprits, self.done = {}, set(), {}

    def add(self, count, seconds, *, kills=False):
        steps = [Step("task", "agent", 1, "event", 2) for _ in range(count)]
        self.ready += steps
        self.seconds |= dict.fromkeys(steps, seconds)
        self.culprits |= set(steps if kills else ())
        return steps

    def kill(self, process):
        self.lost.setdefault(self.now + LEASE, []).append(process.steps)
        process.steps, process.since = [], self.now + 1
        self.deaths += 1

    def tick(self):
        for steps in self.lost.pop(self.now, ()):
            crash = Crash(self.now - LEASE, len(steps), sum(step.crashes > 0 for step in steps))
            for step in steps:
                self.blamed.add(step) if note_crash(step, crash) else self.ready.append(step)
        self._hand_out({each.id: each for each in self.processes if each.since <= self.now})
        for process in self.processes:
            ended = [step for step in process.steps if self._age(step) >= self.seconds[step]]
            if self.culprits.intersection(ended):
                self.kill(process)
            else:
                self.done |= dict.fromkeys(ended, self.now)
                process.steps = [step for step in process.steps if step not in self.done]
        self.now += 1

    def run_out(self, within):
        while len(self.done) + len(self.blamed) < len(self.seconds):
            assert self.now < within
            self.tick()

    def _age(self, step):
        return self.now - step.lease / 1e6

    def _hand_out(self, live):
        suspects = [
            Suspect(s, s.company, s.trial_seconds) for s in self.ready if s.company is not None
        ]
        suspects.sort(key=lambda suspect: suspect.company)
        starts, kept = plan_trials(suspects, [*map(self._seen, live.values())], CONCURRENCY)
        for step, id in starts:
            self._start(step, live[id])
        for step in [step for step in self.ready if step.company is None]:
            if free := [p for p in live.values() if len(p.steps) < CONCURRENCY - kept.get(p.id, 0)]:
                self._start(step, min(free, key=lambda process: len(process.steps)))

    def _seen(self, process):
        quiet = min(map(self._age, process.steps), default=math.inf)
        on_trial = [step.company for step in process.steps if self._age(step) < step.trial_seconds]
        return Replica(
            process.id, self.now >= process.since + 2, len(process.steps), quiet, on_trial
        )

    def _start(self, step, process):
        self.ready.remove(step)
        step.lease = self.now * 1e6
        process.steps.append(step)


@pytest.mark.parametrize("seed", range(60))
def test_every_culprit_is_blamed_and_no_other_step(seed):
    choose = random.Random(seed)
    agent = Agent(choose.choice([1, 1, 2, 4]))
    for seconds in (0, 3, 20, 300):
        agent.add(choose.choice([0, 1, 20]), seconds)
    for _ in range(choose.choice([1, 2, 5])):
        agent.add(1, choose.choice([0, 0, 2, 9, 60]), kills=True)
    choose.shuffle(agent.ready)
    for _ in range(200):
        agent.add(1, choose.choice([0, 1, 10, 100]))
        agent.tick()
    agent.run_out(within=20_000)
    assert agent.blamed == agent.culprits


@pytest.mark.parametrize(("healthy", "deaths"), [(0, 5), (20, 5), (499, 6)])
def test_a_culprit_costs_few_deaths(healthy, deaths):
    agent = Agent()
    agent.add(healthy, 1)
    agent.add(1, 0, kills=True)
    agent.run_out(within=90)
    assert (agent.blamed, agent.deaths) == (agent.culprits, deaths)


@pytest.mark.parametrize(("kills", "delay"), [(1, 0), (2, 30), (3, 90)])
@pytest.mark.parametrize("count", [1, 500])
def test_ordinary_kills_blame_nobody_and_delay_long_steps_little(count, kills, delay):
    agent = Agent()
    agent.add(count, 3600)
    for _ in range(kills):
        while agent.ready or agent.lost:
            agent.tick()
        for _ in range(60):
            agent.tick()
        agent.kill(agent.processes[0])
    agent.run_out(within=agent.now + LEASE + 1 + delay + 3600)
    assert not agent.blamed
