from datetime import UTC, datetime

import pytest

from reach_agents import Task
from reach_contracts.config import Config
from reach_coordinator.console.headlines import headline_of


def headline(data, **declared):
    workflow = {"start": "open", "states": {"open": []}} | declared
    now = datetime.now(UTC)
    task = Task(
        id="0" * 32,
        key="T-1",
        workflow="ticket",
        state="open",
        trace_id="",
        priority="normal",
        test=False,
        data=data,
        created_at=now,
        updated_at=now,
    )
    return headline_of(Config.model_validate({"workflows": {"ticket": workflow}}), task)


def test_parts_that_a_task_lacks_are_left_out():
    parts = ["data.a", "data.missing.b", "data.none", "data.empty", "data.zero", "state"]
    data = {"a": ["x", 2], "none": None, "empty": [], "zero": 0}
    assert headline(data, title=parts).title == "x, 2 · 0 · open"
    bare = headline({"text": "hi"}, title="data.a", summary={"A": "data.a"})
    assert (bare.title, bare.summary, bare.teaser) == ("T-1", {}, "hi")


def test_a_list_of_lists_has_a_line_for_each_and_a_long_list_says_what_it_omits():
    summary = {"Boxes": "data.boxes.map(b, [b.name, b.items])"}
    boxes = [{"name": "A", "items": [1]}, {"name": "B", "items": list(range(15))}]
    first, second = headline({"boxes": boxes}, summary=summary).summary["Boxes"]
    assert first == "A · 1"
    assert second.endswith("10, 11 and 3 more")


@pytest.mark.parametrize(
    ("declared", "words"),
    [
        ({"title": "task.key"}, "title: it can see only"),
        ({"summary": {"To": "name"}}, "summary.To: it can see only"),
        ({"documents": {"d": {"run": "a:b", "states": ["opne"]}}}, "unknown state 'opne'"),
    ],
)
def test_a_declaration_that_could_never_work_is_refused(declared, words):
    with pytest.raises(ValueError, match=words):
        headline({}, **declared)


@pytest.mark.parametrize(
    ("expression", "title"),
    [("data[data.by]", "Ann"), ("size(data)", "2"), ("data", "by: who · who: Ann")],
)
def test_a_part_sees_the_fields_that_it_does_not_name(expression, title):
    assert headline({"by": "who", "who": "Ann"}, title=expression).title == title
