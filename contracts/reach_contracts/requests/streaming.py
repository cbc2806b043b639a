"""Showing a task's output, and following it."""

from typing import Annotated, Literal

from pydantic import BaseModel, Field

from reach_contracts.calls import CallResult
from reach_contracts.events import StepRef
from reach_contracts.names import Id, Key
from reach_contracts.output import Cursor, OutputPage, Streaming, TaskToken
from reach_contracts.payloads import Data
from reach_contracts.requests.base import AGENTS, OPERATORS, VIEWERS, Request, Track
from reach_contracts.units import Seconds

MAX_REPORTS = 512


class Progress(BaseModel):
    """Like a call, it is known again in a replay by its `name`, or else by its data."""

    kind: Literal["progress"] = "progress"
    data: Data
    name: Key | None = None
    occurrence: int = Field(default=0, ge=0, lt=1 << 62, description="Equal ones before this one")


class WholeReply(BaseModel):
    """A streamed call's text, shown only if it did not stream: it was replayed, or a stub."""

    kind: Literal["reply"] = "reply"
    call: Id
    text: str

    @classmethod
    def of(cls, result: CallResult, streaming: Streaming) -> "WholeReply":
        try:
            text = streaming.text_of(result.data["choices"][0]["message"])
        except (LookupError, TypeError, AttributeError):  # it is not a model's reply
            text = ""
        return cls(kind="reply", call=result.id, text=text)


class Retraction(BaseModel):
    """A streamed reply was not accepted."""

    kind: Literal["retraction"] = "retraction"
    call: Id


Report = Progress | WholeReply | Retraction


class Show(Request[Literal["stored", "late", "full"]]):
    """Add to the output of a running step's task."""

    senders = AGENTS
    step: StepRef
    reports: list[Annotated[Report, Field(discriminator="kind")]] = Field(
        min_length=1, max_length=MAX_REPORTS
    )

    @property
    def track(self) -> Track:
        return "work"


class ReadOutput(Request[OutputPage]):
    """For a few seconds, pages come as the `part` of interim replies. The reply is the last.

    With `token`, it is refused unless that is a good token for this task.
    """

    senders = VIEWERS
    task_id: Key
    after: Cursor = "0"
    token: str | None = Field(default=None, max_length=200)


class CreateTaskToken(Request[TaskToken]):
    senders = OPERATORS
    task_id: Key
    expires: Seconds = Field(default=900, gt=0, le=86_400)
