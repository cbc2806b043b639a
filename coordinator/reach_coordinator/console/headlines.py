"""What a task is about, in the words that its workflow declares."""

from collections.abc import Iterable
from typing import NamedTuple

from reach_agents import Task
from reach_contracts.config import Config
from reach_contracts.errors import listed
from reach_contracts.picking import value_in
from reach_contracts.tasks import field_text
from reach_coordinator.console.wording import gist, name

_MOST_LISTED = 12


class Headline(NamedTuple):
    task: Task
    title: str
    summary: dict[str, list[str]]  # label: lines

    @property
    def teaser(self) -> str:
        """For a row: the summary's first news, or with no summary the data's first fields."""
        if self.summary:
            texts = ("; ".join(lines) for lines in self.summary.values())
            return next((text for text in texts if text not in self.title), "")
        return gist(self.task.data) if self.title == name(self.task) else ""


def headline_of(config: Config, task: Task) -> Headline:
    if not (workflow := config.workflows.get(task.workflow)):
        return Headline(task, name(task), {})
    summary = {label: _lines(parts, task) for label, parts in workflow.summary.items()}
    title = "; ".join(_lines(workflow.title, task)) or name(task)
    return Headline(task, title, {label: lines for label, lines in summary.items() if lines})


def headlines_of(config: Config, tasks: Iterable[Task]) -> list[Headline]:
    return [headline_of(config, task) for task in tasks]


def _lines(expressions: list[str], task: Task) -> list[str]:
    """The values make one line together, but a list of lists has a line for each."""
    first: list[object] = []
    rows = [first]
    for expression in expressions:
        value = value_in(task.data, expression, state=task.state)
        if isinstance(value, list) and all(isinstance(each, list) for each in value):
            rows += value
        else:
            first.append(value)
    return [line for row in rows if (line := " · ".join(filter(None, map(_text, row))))]


def _text(value: object) -> str:
    if isinstance(value, dict):
        return gist(dict(sorted(value.items())))  # CEL's maps have no order
    if isinstance(value, list):
        return listed([*filter(None, map(_text, value))], _MOST_LISTED)
    if isinstance(value, int | float):
        return field_text(value)
    return "" if value is None else str(value).strip()
