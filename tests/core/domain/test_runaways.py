"""What an outside event does to a task's count of events."""

from reach_bus.topology import Broker
from reach_contracts.config import Config
from reach_core.domain.rows import Step, TaskRow
from reach_core.domain.rules import Rules
from reach_core.domain.tasks.runaways import allow_for_answers

CONFIG = Config.model_validate({"agents": {"actor": {"may_emit": ["a.b"]}, "listener": {}}})
RULES = Rules(1, CONFIG, {}, Broker("amqp://localhost"))


def count_after(sender, events, *owed_to):
    task = TaskRow("t", "w", None, False, None, "t", None, 2, None, None, "{}")
    task.events, task.last_seq = events, 9
    task.steps.extend(Step("t", agent, 8, "a.b", 2) for agent in owed_to)
    allow_for_answers(RULES, task, sender)
    return task.events + 1  # with the event itself


def test_a_task_at_rest_starts_again_whoever_still_listens():
    assert count_after("operator:shop", 1999) == count_after("operator:shop", 1999, "listener") == 0


def test_a_busy_task_gets_one_turn_and_saves_up_only_for_its_queue():
    assert count_after("operator:shop", 1999, "actor") == 1899
    assert count_after("operator:shop", -50_000, "actor") == -200


def test_an_event_that_an_agent_sends_through_a_tool_counts():
    assert count_after("actor", 1999) == 2000
