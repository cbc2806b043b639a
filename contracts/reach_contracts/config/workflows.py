from typing import Self

from pydantic import Field, model_validator

from reach_contracts.config.limits import Budget
from reach_contracts.config.section import JsonSchema, Section
from reach_contracts.errors import suggest
from reach_contracts.names import Word
from reach_contracts.tasks import CANCELLED


class Workflow(Section):
    """Named states and the moves between them. A state with no moves is final."""

    start: Word
    states: dict[Word, list[Word]]
    default: bool = False
    input_schema: JsonSchema | None = None
    budget: Budget | None = None  # for each task
    undo_in: list[Word] = ["failed"]  # and always in `cancelled`

    @property
    def all_states(self) -> list[str]:
        return [*self.states.keys() - {CANCELLED}, CANCELLED]

    def moves_from(self, state: str) -> list[str]:
        return self.states.get(state, [])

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
        for key, state in mentions:
            if state not in self.all_states:
                raise ValueError(f"{key}: unknown state {state!r}; {suggest(state, self.states)}")
        return self


class EventConfig(Section):
    data_schema: JsonSchema = Field(alias="schema")
