"""What a turn came to. It holds nothing that could differ on a rerun, such as a latency."""

from dataclasses import dataclass
from typing import Generic, Literal

from pydantic import BaseModel
from pydantic_core import to_jsonable_python
from typing_extensions import TypeVar

from reach_agents.loop.memory import Memory
from reach_contracts.calls import Effect
from reach_contracts.errors import Failure
from reach_contracts.payloads import Data

AnswerT = TypeVar("AnswerT", default=str)
Reason = Literal["errors", "repeats", "max_rounds", "escalated", "too_long", "model_failed"]


class Action(BaseModel):
    """One thing that the model tried. `ref` is the id under which the journal holds its result."""

    step: int
    tool: str
    args: Data
    effect: Effect | None = None  # None if the model was not offered such a tool
    ref: str | None = None
    accepted: str | None = None  # the id of a slow call, which has no result yet
    error: Failure | None = None
    score: float | None = None

    @property
    def wrote(self) -> bool:
        return self.effect == "write" and self.ref is not None


class Stop(BaseModel):
    """Why the model gave no answer. `partial` is the last that it had to say."""

    reason: Reason
    detail: str
    partial: object = None
    code: str | None = None  # of the error, if the call to the model failed


@dataclass(frozen=True)
class Outcome(Generic[AnswerT]):
    answer: AnswerT | None
    stop: Stop | None
    trace: list[Action]
    rounds: int
    memory: Memory
    memory_key: str

    @property
    def calls(self) -> list[Action]:
        """The calls that succeeded, by the core's word and not the model's."""
        return [action for action in self.trace if action.ref]

    @property
    def writes(self) -> list[Action]:
        return [action for action in self.trace if action.wrote]

    @property
    def accepted(self) -> list[Action]:
        """The slow calls that this turn started."""
        return [action for action in self.trace if action.accepted]

    @property
    def data(self) -> Data:
        """For `ctx.transition`, which stores the conversation with the task."""
        calls = [call.model_dump(include={"tool", "args", "effect", "ref"}) for call in self.calls]
        return {
            "answer": to_jsonable_python(self.answer),
            "calls": calls,
            "handed_over": self.stop and self.stop.reason,
            self.memory_key: self.memory.model_dump(),
        }
