from typing import Annotated, Literal

from pydantic import Field

from reach_contracts.config.section import Section
from reach_contracts.names import Topic
from reach_contracts.units import Seconds

Target = Annotated[str, Field(pattern=r"^[\w.]+:\w+$")]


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
    may_call: list[str] = []


class OperatorConfig(Section):
    role: Literal["viewer", "operator", "admin"] = "operator"
