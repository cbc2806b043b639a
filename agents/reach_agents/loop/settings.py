"""What can be set on a loop."""

from pydantic import BaseModel, ConfigDict, Field, NonNegativeInt, PositiveInt

from reach_contracts.names import EventType
from reach_contracts.payloads import Data


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    model: str = Field(min_length=1)
    instructions: str
    tools: list[str] | None = None  # exactly these, in place of routing
    always: list[str] = []  # offered whatever routing finds
    workflows: list[str] = []  # offered as tools, each of which runs a child task
    top: PositiveInt | None = None  # else the project's `routing.top`
    max_rounds: PositiveInt = 5
    corrections: NonNegativeInt = 2
    budget: PositiveInt | None = None
    routing: bool = True
    compression: bool = True
    stream: bool = False  # show the model's text and its answer as they are written
    slow: dict[str, EventType] = {}  # tools that are not waited for, and the event each ends in
    summarizer: str | None = None  # a model that shortens old turns and long texts
    judge: str | None = None  # a model that scores choices of tool
    chat: Data = {}  # passed on to the model, such as `temperature`
