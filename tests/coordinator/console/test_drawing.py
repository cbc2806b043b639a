import random
from datetime import UTC, datetime, timedelta
from itertools import combinations

import pytest

from reach_contracts.config.workflows import Workflow
from reach_contracts.usage import LimitSample, LimitStatus
from reach_coordinator.console.graph import lay_out
from reach_coordinator.console.plots import plots_of
from reach_coordinator.console.timeline import Span, share_out

START = datetime(2030, 1, 1, tzinfo=UTC)


def at(seconds):
    return START + timedelta(seconds=seconds)


def test_any_workflow_is_drawn_with_all_its_moves_and_no_overlap():
    dice = random.Random(1)
    for _ in range(200):
        names = [f"s{number}" for number in range(dice.randint(1, 10))]
        states = {name: dice.choices([*names, "cancelled"], k=dice.randint(0, 3)) for name in names}
        graph = lay_out(Workflow(start=names[0], states=states))

        drawn = {(line.left, line.right) for line in graph.lines if line.forwards}
        drawn |= {(line.right, line.left) for line in graph.lines if line.backwards}
        drawn |= {(source, node.name) for node in graph.states for source in node.also_from}
        assert drawn == {(name, to) for name in names for to in states[name] if to != name}
        for one, other in combinations(graph.states, 2):
            assert abs(one.x - other.x) > one.width or abs(one.y - other.y) > one.height
        for node in graph.states:
            assert 0 < node.x < graph.width - node.width
            assert node.height / 2 < node.y < graph.height - node.height / 2


def test_a_state_that_many_lead_to_keeps_only_its_first_line():
    steps = {f"s{number}": [f"s{number + 1}", "stopped"] for number in range(5)}
    graph = lay_out(Workflow(start="s0", states=steps | {"s5": [], "stopped": []}))
    assert [line.left for line in graph.lines if line.right == "stopped"] == ["s0"]


def test_time_in_which_several_things_go_on_is_counted_once():
    spans = [("idle", 0, 100), ("agent", 0, 60), ("tool", 10, 20), ("tool", 15, 25)]
    spans += [("limit", 5, 15), ("person", 30, 55)]
    seconds = share_out([Span(use, at(start), at(end)) for use, start, end in spans])
    assert seconds == {"tool": 15, "person": 25, "limit": 5, "agent": 15, "idle": 40}


def test_a_long_period_merges_samples_and_weighs_their_waits():
    samples = [(0, "low", 30, 1), (10, "low", 10, 5), (10, "urgent", 80, 0.1), (-9000, "low", 1, 1)]
    history = [
        LimitSample(at=at(seconds), priority=priority, granted=granted, mean_wait=wait)
        for seconds, priority, granted, wait in samples
    ]
    limit = LimitStatus(
        name="x", rate=5, tokens=None, concurrency=None, priorities=[], history=history
    )
    use, waits = plots_of(limit, 3600, at(15))
    assert use.marks == [("urgent", 89, 2, 0), ("low", 89, 1, 2)]
    assert [mark.value for mark in waits.marks] == pytest.approx([2, 0.1])
    assert use.top >= 5
