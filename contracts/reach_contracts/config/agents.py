from typing import Annotated, Any, Literal

from pydantic import Field, model_validator

from reach_contracts.config.limits import RenewedBudget
from reach_contracts.config.section import Section
from reach_contracts.expressions import Expression
from reach_contracts.names import Topic, Word
from reach_contracts.tasks import Priority
from reach_contracts.units import Seconds

Target = Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]


class CallGrant(Section):
    """A grant that holds only for some arguments."""

    tool: str
    when: Expression | None = None

    @model_validator(mode="before")
    @classmethod
    def _read_a_plain_name(cls, written: Any) -> Any:
        return {"tool": written} if isinstance(written, str) else written


class AgentConfig(Section):
    """How an agent runs and what it may do. What is not granted is denied."""

    run: Target | None = None
    replicas: int = Field(default=1, ge=0, le=256)
    concurrency: int = Field(default=64, ge=1, le=10_000)
    env: dict[str, str] = {}
    pass_env: list[str] = []
    attempts: int = Field(default=5, ge=1)
    backoff: Seconds = 1

    may_subscribe: list[Topic] = []
    may_emit: list[Topic] = []
    may_enter: list[Topic] = []
    may_call: list[CallGrant] = []
    may_use: list[Word] = []  # limits that its own code draws on
    max_priority: Priority = "normal"  # the highest that it may claim; it inherits any
    weight: float = Field(default=1, gt=0, le=1e6)
    budget: RenewedBudget | None = None


class OperatorConfig(Section):
    role: Literal["viewer", "operator", "admin"] = "operator"
    max_priority: Priority = "urgent"
