from functools import cached_property
from typing import Annotated, Self

from pydantic import BeforeValidator, Field, model_validator

from reach_contracts.config.agents import Target
from reach_contracts.config.limits import Budget
from reach_contracts.config.section import ONE_OR_MANY, JsonSchema, Section
from reach_contracts.errors import suggest
from reach_contracts.expressions import Expression, variables_in
from reach_contracts.names import EventType, Topic, Word
from reach_contracts.tasks import CANCELLED
from reach_contracts.units import Seconds


class Timeout(Section):
    after: Seconds
    to: Word


class Action(Section):
    """An outside event that a person can send from the console. Other states refuse it."""

    event: EventType
    states: list[Word] = Field(min_length=1)
    confirm: str | None = None  # what the console asks first
    irreversible: bool = False  # until it has been handled, it is too late to cancel
    prefill: dict[str, Expression] = {}  # what the form's fields start with, from `data`


class Document(Section):
    """Pages that the console prints for tasks."""

    run: Target  # an async function of a client and the tasks, which returns HTML by title
    states: list[Word] = Field(min_length=1)


def _from_names(written: object) -> object:
    """`["customer"]` is short for `{ customer = "data.customer" }`."""
    if isinstance(written, list) and all(isinstance(name, str) for name in written):
        return {name: f"data[{name!r}]" for name in written}
    return written


Fields = Annotated[
    dict[Word, Expression],
    BeforeValidator(_from_names, json_schema_input_type=dict[Word, str] | list[Word]),
]
Parts = Annotated[list[Expression], ONE_OR_MANY]


class Workflow(Section):
    """Named states and the moves between them. A state with no moves is final."""

    start: Word
    states: dict[Word, list[Word]]
    description: str = ""  # for a model that may delegate to it
    default: bool = False
    input_schema: JsonSchema | None = None
    budget: Budget | None = None  # for each task
    waits: dict[Word, Annotated[list[Topic], ONE_OR_MANY]] = {}  # for outside events
    timeouts: dict[Word, Timeout] = {}
    too_late_to_cancel: list[Word] = []
    undo_in: list[Word] = ["failed"]  # and always in `cancelled`
    actions: dict[Word, Action] = {}
    refusal: EventType | None = None  # what a handler emits, with a `reason`, to refuse an action
    documents: dict[Word, Document] = {}
    title: Parts = []  # of a task in the console, from `data` and `state`
    summary: dict[str, Parts] = {}  # by label, likewise
    fields: Fields = {}  # of `data`, to find tasks by
    reader: Target | None = None  # turns a sender's own form of the data into ours, with a key
    revised: EventType | None = None  # brings other data that is submitted under a task's key

    @cached_property
    def direct_events(self) -> set[str]:
        """Those that are never held for a later state, nor dropped because the task has moved."""
        return {*(action.event for action in self.actions.values()), *filter(None, [self.revised])}

    @property
    def all_states(self) -> list[str]:
        return [*(state for state in self.states if state != CANCELLED), CANCELLED]

    @property
    def failures(self) -> list[str]:
        """The states from which a task can be retried."""
        return [s for s in self.states if s in ("failed", *self.undo_in) and s != CANCELLED]

    def moves_from(self, state: str) -> list[str]:
        return self.states.get(state, [])

    def reachable_from(self, state: str) -> set[str]:
        reached = list(self.moves_from(state))
        for each in reached:
            reached += set(self.moves_from(each)).difference(reached)
        return set(reached)

    @model_validator(mode="after")
    def _check_fields(self) -> Self:
        for name, expression in self.fields.items():
            if variables_in(expression) != {"data"}:
                raise ValueError(f"fields.{name}: it can see only `data`, as in 'data.{name}'")
        shown = {"title": self.title} | {f"summary.{k}": v for k, v in self.summary.items()}
        for name, parts in shown.items():
            if any(variables_in(part) - {"data", "state"} for part in parts):
                raise ValueError(f"{name}: it can see only `data` and `state`, as in 'data.name'")
        return self

    @model_validator(mode="after")
    def _check_states(self) -> Self:
        if self.states.get(CANCELLED):
            raise ValueError(f"states.{CANCELLED}: this state is built in and final")
        mentions = [("start", self.start)]
        mentions += [
            (f"states.{state}", to) for state, moves in self.states.items() for to in moves
        ]
        if "undo_in" in self.model_fields_set:
            mentions += [("undo_in", state) for state in self.undo_in]
        for key in ("waits", "timeouts", "too_late_to_cancel"):
            mentions += [(key, state) for state in getattr(self, key)]
        for name, action in self.actions.items():
            mentions += [(f"actions.{name}.states", state) for state in action.states]
        for name, document in self.documents.items():
            mentions += [(f"documents.{name}.states", state) for state in document.states]
        for key, state in mentions:
            if state not in self.all_states:
                raise ValueError(f"{key}: unknown state {state!r}; {suggest(state, self.states)}")
        for state, timeout in self.timeouts.items():
            moves = self.moves_from(state)
            may_cancel = moves and state not in self.too_late_to_cancel
            if timeout.to not in moves and not (timeout.to == CANCELLED and may_cancel):
                raise ValueError(f"timeouts.{state}: add {timeout.to!r} to the moves of {state!r}")
        return self


class EventConfig(Section):
    data_schema: JsonSchema = Field(alias="schema")
