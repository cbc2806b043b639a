from typing import Any, Literal

from pydantic import Field

from reach_contracts.calls import Effect
from reach_contracts.config.agents import Target
from reach_contracts.config.section import JsonSchema, Section
from reach_contracts.units import Seconds


class ToolPolicy(Section):
    """What every kind of tool declares."""

    description: str = ""
    input_schema: JsonSchema = {"type": "object"}
    output_schema: JsonSchema | None = None
    effect: Effect = "write"
    idempotent: bool = False
    timeout: Seconds = Field(default=5, gt=0)
    retries: int = Field(default=2, ge=0, le=100)
    limits: list[str] = []
    simulate: Any = None


class PythonTool(ToolPolicy):
    kind: Literal["python"]
    run: Target


Tool = PythonTool
