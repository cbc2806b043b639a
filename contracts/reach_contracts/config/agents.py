import contextlib
from datetime import UTC, datetime
from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import AwareDatetime, Field, field_validator, model_validator

from reach_contracts.config.limits import RenewedBudget
from reach_contracts.config.section import Section, ToolReference
from reach_contracts.expressions import Expression
from reach_contracts.names import Topic, Word, matches_tool
from reach_contracts.tasks import Priority
from reach_contracts.units import Seconds, seconds

Target = Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]


class CallGrant(ToolReference):
    """A grant that holds only for some arguments."""

    tool: str
    when: Expression | None = None


class AgentConfig(Section):
    """How an agent runs and what it may do. What is not granted is denied."""

    run: Target | None = None
    command: list[str] | None = Field(default=None, min_length=1)  # an agent that works over HTTP
    replicas: int = Field(default=1, ge=0, le=256)
    concurrency: int = Field(default=64, ge=1, le=10_000)
    env: dict[str, str] = {}
    pass_env: list[str] = []
    attempts: int = Field(default=5, ge=1)
    backoff: Seconds = 1
    timeout: Seconds | None = Field(default=None, gt=0)  # for one run; else only a hang ends it
    max_block: Seconds = Field(default=60, ge=1)  # for a handler to hold the event loop
    fair_by: Expression | None = None  # its values take turns for the slots

    may_subscribe: list[Topic] = []
    may_emit: list[Topic] = []
    may_enter: list[Topic] = []
    may_call: list[CallGrant] = []
    may_spawn: list[Word] = []
    may_use: list[Word] = []  # limits that its own code draws on
    may_act_for: list[str] = []  # the users that it may name outside a task; `*` is any text
    max_priority: Priority = "normal"  # the highest that it may ask for; it inherits any
    weight: float = Field(default=1, gt=0, le=1e6)
    budget: RenewedBudget | None = None

    # Read only when the agent is first applied: a time, or how long ago.
    since: AwareDatetime | Seconds | None = None
    backfill_writes: bool = False

    @property
    def can_act(self) -> bool:
        return bool(self.may_call or self.may_enter or self.may_emit or self.may_spawn)

    def conditions_for(self, tool: str) -> list[str] | None:
        """One of them must hold for it to call the tool. Empty: it always may. None: never."""
        matching = [grant.when for grant in self.may_call if matches_tool(grant.tool, tool)]
        if not matching:
            return None
        return [when for when in matching if when] if all(matching) else []

    def can_act_for(self, user_id: str) -> bool:
        return any(fnmatchcase(user_id, pattern) for pattern in self.may_act_for)

    @model_validator(mode="after")
    def _check_one_way_to_start(self) -> Self:
        if self.run and self.command:
            raise ValueError("give either run or command")
        return self

    @field_validator("since", mode="before")
    @classmethod
    def _read_since(cls, written: object) -> datetime | float | None:
        if written is None or isinstance(written, int | float):
            return written
        with contextlib.suppress(ValueError):
            return seconds(str(written))
        try:
            moment = datetime.fromisoformat(str(written))
        except ValueError:
            raise ValueError(
                f"give a time (2030-01-31T09:00Z) or a duration (7d), not {written!r}"
            ) from None
        return moment if moment.tzinfo else moment.replace(tzinfo=UTC)


class OperatorConfig(Section):
    role: Literal["viewer", "operator", "admin"] = "operator"
    max_priority: Priority = "urgent"
