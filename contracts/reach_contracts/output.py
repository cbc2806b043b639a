"""What a task shows while it works: its handlers' progress, and its models' text."""

from datetime import datetime
from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints
from pydantic_core import from_json

from reach_contracts.chat import Message, split_thought
from reach_contracts.errors import ToolError
from reach_contracts.names import Key
from reach_contracts.payloads import Data

MAX_PROGRESS_BYTES = 64 << 10
MAX_OUTPUT_BYTES = 8 << 20  # of one task
BYTES_AROUND_AN_ITEM = 200  # so that a flood of empty items is bounded too

ENDED = "-end"  # closes the cursor of an `end`
Cursor = Annotated[
    str,
    StringConstraints(pattern=r"^[0-9a-f]{1,15}(\.[0-9a-f]{1,15}_[0-9a-f]{1,8})*(-end)?$"),
]


class Output(BaseModel):
    """One item of a task's output. To resume, give the last `cursor` seen.

    `progress` has `data`. `text` is the next piece of the reply to `call`. `restart` takes back
    the text of `call`, or with no `call` all that `agent` showed for this `step` of `task_id`.
    `truncated` says that `task_id` has shown all that it may. `end` has the final `state`.
    """

    kind: Literal["progress", "text", "restart", "truncated", "end"]
    task_id: str
    agent: str | None = None
    step: int | None = None
    call: str | None = None
    data: Any = None
    text: str = ""
    state: str | None = None
    cursor: str


class OutputPage(BaseModel):
    """The items between two cursors. A reader that is not at `after` has missed a page."""

    after: str
    cursor: str
    items: list[Output]


class TaskToken(BaseModel):
    """Lets its holder follow the output of one task and its descendants, and nothing else."""

    task_id: str
    token: str = Field(repr=False)
    expires_at: datetime


class Relayed(BaseModel):
    """Events of a streamed call outside any task, as its asker gets them.

    Each try at the call is another `run`, whose events are numbered from 0.
    """

    call_id: str
    run: str
    first: int
    events: list[Data]


def broke_off() -> ToolError:
    message = "the model's answer broke off after part of it had been sent; ask again"
    return ToolError("broke_off", message, retryable=True)


class Streaming(BaseModel):
    """Show a model's reply as it is written: its text, and the `argument` of a call to `tool`."""

    model_config = ConfigDict(extra="forbid")

    tool: Key | None = None
    argument: Key | None = None

    def text_of(self, message: Message) -> str:
        """What a reader sees of a reply, whole or so far."""
        content = message.get("content") or ""
        # It may be the start of a thought's tag.
        parts = ["" if "<think>".startswith(content.lstrip()) else split_thought(content)[1]]
        for call in message.get("tool_calls") or ():
            if self.tool and call["function"].get("name") == self.tool:
                parts.append(self._written(call["function"].get("arguments") or ""))
        return "\n\n".join(filter(None, parts))

    def _written(self, arguments: str) -> str:
        try:
            given = from_json(arguments, allow_partial="trailing-strings")
        except ValueError:
            return ""
        value = given.get(self.argument) if isinstance(given, dict) else None
        return value if isinstance(value, str) else ""
