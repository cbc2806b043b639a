"""What the author of a Python tool needs."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Literal, TypedDict, TypeVar, Unpack

from reach_contracts.calls import Effect
from reach_contracts.tasks import User
from reach_runtime.tool_tasks import ToolTasks

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


@dataclass(frozen=True, slots=True)
class ToolContext:
    """About the call in hand. A tool gets it through a parameter of this type."""

    idempotency_key: str  # the same on every resend of one call
    agent: str
    task_id: str | None
    trace_id: str
    test: bool
    user: User | None
    tasks: ToolTasks = field(default_factory=ToolTasks, repr=False, compare=False)


class ToolOptions(TypedDict, total=False):
    """The keys of `[tools.NAME]`, which overrule these."""

    summary: str
    description: str
    tags: list[str]
    strict_keywords: list[str]
    aliases: list[str]
    note: dict[str, str | list[str]]
    defaults: dict[str, str]
    view: dict[str, Any]
    effect: Effect
    destructive: bool
    idempotent: bool
    verify: dict[str, Any]
    undo: dict[str, Any]
    simulate: Any
    visibility: Literal["public", "user", "admin"]
    approval: bool | str
    approval_expires: str | float
    rows: str
    row_filter: str
    mask: dict[str, str]
    redact: list[str]
    timeout: str | float
    retries: int
    backoff: str | float
    max_wait: str | float
    limits: list[str]
    cost: int | str
    cache: str | float
    stale: str | float
    fallback: str
    workflows: list[str]
    process: str
    max_memory_mb: int
    max_idle: str | float


def tool(**options: Unpack[ToolOptions]) -> Callable[[FunctionT], FunctionT]:
    """Declare a tool's policy beside its code. Its schemas come from the annotations."""

    def declare(function: FunctionT) -> FunctionT:
        function.__dict__["reach_tool"] = options
        return function

    return declare
