"""The log gives back a task's data at every move, and stores little more than what changed."""

import random

import pytest

from reach_agents.loop.memory import Exchange, Memory
from reach_contracts.payloads import encode
from reach_core.domain import rewinds
from reach_core.domain.rows import TaskRow
from tests.seeds import first_seed


def message(number):
    return {"role": "user", "content": random.Random(number).randbytes(250).hex()}


MESSAGES = [message(number) for number in range(400)]
SHAPES = {
    "a list grows": lambda n: {"turn": n, "history": MESSAGES[:n], "last": MESSAGES[n]},
    "at its front": lambda n: {"history": MESSAGES[n::-1]},
    "with equal items": lambda n: {"turn": n, "history": [{"text": "x" * 500}] * n},
    "deep inside": lambda n: {"chat": {"n": n, "a": MESSAGES[:n:2], "b": MESSAGES[1:n:2]}},
    "a text grows": lambda n: {"text": "é\n".join(each["content"] for each in MESSAGES[:n])},
    "an object grows": lambda n: {f"turn {i}": MESSAGES[i] for i in range(n)},
    "a window slides": lambda n: {"history": MESSAGES[max(n - 50, 0) : n]},
}


class Log:
    """Of one task, read as the SQL function `rewinds_after` reads it."""

    def __init__(self):
        self.task = TaskRow("t", "w", None, False, None, "t", None, 2, None, None, "{}")
        self.entries = []  # the data, what is logged of it, and the rewind

    def add(self, data, *, move=True):
        rewind = rewinds.change_data(self.task, encode(data, "the data"))
        logged = rewinds.data_of_move(self.task) if move else "{}"
        self.entries.append((move and self.task.changes, logged, rewind))

    def chain(self, place):
        chain = []
        for _, _, rewind in self.entries[place + 1 :]:
            chain += [rewind] if rewind else []
            if rewind and rewind.startswith("{"):
                break
        return "\n".join(reversed(chain))

    def check(self, every=1):
        for place, (data, logged, _) in list(enumerate(self.entries))[::every]:
            if data:
                assert rewinds.rewound(self.task.changes, logged or self.chain(place)) == data

    @property
    def size(self):
        return sum(len(logged or "") + len(rewind or "") for _, logged, rewind in self.entries)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_log_grows_by_what_changes(shape):
    log = Log()
    for turn in range(400):
        log.add(SHAPES[shape](turn))
    log.check(every=37)
    assert log.size < 400 * 2000


def test_a_move_is_rebuilt_from_a_bounded_part_of_the_log():
    log = Log()
    for turn in range(2000):
        log.add({"turn": turn, "fixed": MESSAGES[:10]})
    assert max(log.chain(place).count("\n") for place in range(2000)) < 100
    assert log.size < 2000 * 300


def test_a_loops_memory_costs_no_more_once_it_is_full():
    log, memory, sizes = Log(), Memory(), []
    for turn in range(400):
        memory = memory.after(Exchange.of(MESSAGES[turn]["content"], [], f"answer {turn}"))
        log.add({"memory": memory.model_dump()})
        sizes.append(log.size)
    assert sizes[399] - sizes[299] == pytest.approx(sizes[149] - sizes[49], rel=0.25)


def test_updates_soon_stop_costing_anything():
    log = Log()
    log.add({"page": MESSAGES[:10]})
    for turn in range(1, 40):
        log.add({"page": MESSAGES[10 * turn : 10 * turn + 10]}, move=False)
    log.check()
    assert log.size < 3 * len(log.task.changes)


def test_any_run_of_moves_and_updates_is_given_back_exactly():
    print(f"To repeat this, set SEED={(first := first_seed())}")
    for seed in range(first, first + 60):
        rng, log, items = random.Random(seed), Log(), []
        for _ in range(40):
            start = rng.randint(0, len(items))
            new = [
                rng.choice(['"\\\n\0😀' * 30, "[", *MESSAGES[:5]]) for _ in range(rng.randrange(5))
            ]
            items[start : start + rng.choice([0, 0, 1, 3, 100])] = new
            log.add({"items": items}, move=rng.random() < 0.7)
        log.check()
