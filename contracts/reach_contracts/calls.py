"""Calls to tools, as users see them."""

from datetime import datetime
from decimal import Decimal
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from reach_contracts.errors import Failure
from reach_contracts.payloads import Data

Effect = Literal["read", "write"]
Source = Literal["live", "simulated", "cache", "stale", "fallback", "verified", "person", "started"]

ALERT = "reach.alert"
ASK = "reach.ask"
CALL_OFF = "reach.call_off"
DELEGATE = "reach.delegate"
HOLD_LIMIT = "reach.limit"
PATCHED = "reach.patched"
READ_RESULT = "reach.result"
SEARCH_TOOLS = "reach.search"
DESCRIBE_TOOL = "reach.describe"
LIST_TOOLS = "reach.tools"
SLEEP = "reach.sleep"
WAIT = "reach.wait"
WORKFLOW_PREFIX = f"{DELEGATE}."  # before a workflow's name, it is what a model knows it by
WAITING_TOOLS = (DELEGATE, SLEEP, WAIT)
BUILT_IN_TOOLS = (
    *WAITING_TOOLS,
    CALL_OFF,
    ALERT,
    ASK,
    HOLD_LIMIT,
    PATCHED,
    READ_RESULT,
    SEARCH_TOOLS,
    DESCRIBE_TOOL,
    LIST_TOOLS,
)


class CallResult(BaseModel):
    """What a tool returned, whole, and where it came from."""

    id: str
    tool: str
    data: Any
    source: Source
    replayed: bool = False
    age: float  # seconds since the data was fetched
    latency: float  # seconds that the tool took
    trace_id: str
    view: Data = Field(default_factory=dict)  # the tool's own settings for showing it to a model


class Stub(BaseModel):
    """What a test task's call gets in place of the tool's answer, if it includes these `args`."""

    model_config = ConfigDict(extra="forbid")

    tool: str
    args: Data = {}
    exact: bool = False  # the call has no further arguments
    agent: str | None = None
    # Patterns of {workflow, key, data}, down to the one child that is meant. None: every task.
    child: list[Data] | None = None
    result: Any = None
    error: Failure | None = None


class CallSummary(BaseModel):
    """A call in a task's journal. `step` is the seq of the event that `agent` was handling."""

    id: str
    tool: str
    agent: str
    step: int | None
    effect: Effect
    status: str
    source: str | None
    args: Data
    error: Failure | None
    tries: int
    undone: bool
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    tokens: int = 0
    cost: Decimal = Decimal(0)
    reply: Data | None = None  # a model's message
