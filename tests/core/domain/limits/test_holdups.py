import json
import tomllib
from collections import Counter

import pytest

from reach_contracts.config import Config
from reach_core.domain.limits.holdups import CallQueue, StepQueue, holdups

CONFIG = """
agents.worker = {}
agents.chosen.concurrency = 64
models."gpt-4" = { base_url = "http://127.0.0.1/v1", model = "m" }
tools."mail.send" = { kind = "shell", argv = ["true"] }
tools.capped = { kind = "shell", argv = ["true"], concurrency = 2 }
"""


def found(calls=(), steps=(), owed=1000):
    config = Config.model_validate(tomllib.loads(CONFIG))
    each = holdups(config, calls, steps, Counter(worker=owed, chosen=owed))
    return [(holdup.table, holdup.line) for holdup in each]


def at(bucket, waiting, running, oldest=2, agent="worker"):
    return CallQueue(json.dumps([agent, bucket]), waiting, running, oldest)


def test_a_full_tool_is_named_once_for_all_agents_that_wait_for_it():
    queues = [at("tool:mail.send", 30, 0), at("tool:mail.send", 0, 2, 0, "chosen")]
    assert found(queues) == [('[tools."mail.send"]', "concurrency = 50")]


def test_the_agent_is_named_too_if_it_would_be_next():
    model, agent = '[models."gpt-4"]', "[agents.worker]"
    calls, steps = [at("tool:model.gpt-4", 995, 5)], [StepQueue("worker", 2, 0, 5, 0)]
    assert found(calls, steps) == [(model, "concurrency = 1000"), (agent, "concurrency = 500")]
    assert found(calls, steps, owed=1) == [(model, "concurrency = 1000")]  # one step made them all


def test_a_full_agent_is_named():
    assert found(steps=[StepQueue("worker", 1, 100, 64, 2)]) == [
        ("[agents.worker]", "concurrency = 200")
    ]


@pytest.mark.parametrize(
    "queue",
    [
        at("tool:mail.send", 30, 2, oldest=0.2),  # a burst
        at("tool:mail.send", 30, 1),  # slowed by its receiver, or its agent is paused
        at("tool:capped", 30, 2),
        at("tool:removed", 30, 2),
        at("declared", 30, 2),
        StepQueue("worker", 1, 100, 64, 0.2),
        StepQueue("worker", 1, 100, 0, 2),
        StepQueue("worker", 1, 0, 64, 0),
        StepQueue("chosen", 1, 100, 64, 2),
    ],
)
def test_a_default_is_not_blamed_for_any_other_wait(queue):
    assert not (found([queue]) if isinstance(queue, CallQueue) else found(steps=[queue]))
