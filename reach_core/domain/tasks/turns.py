"""`fair_by` on an agent: each step that becomes ready is given the round in which it will start.

A step goes in the round after the last of its value's waiting steps or, if there are none, after
the round that is being served. So every value has one step in a round, and nothing is remembered
of a value that has no step waiting.
"""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from typing import NamedTuple, TypeVar

from reach_contracts.expressions import evaluate
from reach_contracts.payloads import Data, decode, fingerprint
from reach_contracts.picking import fields_read, picked
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rows import ShownTask

LineT = TypeVar("LineT", bound=Hashable)
UNKNOWN = 0  # the key of all steps for which the expression fails


class ShownEvent(NamedTuple):
    kind: str
    type: str
    by: str
    data: str


def fair_key(expression: str, agent: str, task: ShownTask, event: ShownEvent) -> int:
    """A hash, so that it is small and holds no user's data. Raises if the expression fails."""
    variables = condition_variables(agent, {}, task.acts_for, task)
    of_task, of_event = (fields_read(expression, each, "data") for each in ("task", "event"))
    variables["task"] |= {"user": variables["user"], "parent_id": task.parent_id}
    variables["task"]["data"] = _picked(of_task, task.input, task.changes)
    layers = (task.input, event.data) if event.kind == "move" else (event.data,)
    data = _picked(of_event, *layers)
    variables["event"] = {"type": event.type, "source": f"/reach/{event.by}", "data": data}
    return int(fingerprint(str(evaluate(expression, variables)))[:15], 16)


def next_rounds(lines: Sequence[LineT], last_rounds: Mapping[LineT, int]) -> Iterator[int]:
    """A round for each step, given its line and the round after which that line goes on."""
    last = dict(last_rounds)
    for line in lines:
        last[line] += 1
        yield last[line]


def _picked(fields: frozenset[str] | None, *layers: str) -> Data:
    if fields is not None and not fields:
        return {}
    return picked({name: each for layer in layers for name, each in decode(layer).items()}, fields)
