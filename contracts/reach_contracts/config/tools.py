"""The kinds of tool."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from reach_contracts.config.agents import Target
from reach_contracts.config.files import FileTool
from reach_contracts.config.http import HttpTool
from reach_contracts.config.models import ModelTool
from reach_contracts.config.policy import ToolPolicy
from reach_contracts.config.programs import McpTool, ShellTool
from reach_contracts.config.sql import SqlTool
from reach_contracts.names import ToolName, Word
from reach_contracts.units import Seconds


class PythonTool(ToolPolicy):
    kind: Literal["python"]
    run: Target
    workflows: list[Word] = []  # those whose tasks it may reach, through its context
    process: ToolName | None = None  # tools that give the same name run in one process
    max_memory_mb: int = Field(default=2048, ge=64)  # past it, its process is replaced
    max_idle: Seconds | None = None  # for its process to go without a call; then it is ended

    remote = False

    @model_validator(mode="after")
    def _check_that_tasks_are_read_afresh(self) -> Self:
        # Test tasks and real ones share stored results.
        if self.workflows and (self.cache or self.stale):
            raise ValueError("a tool with workflows reads tasks afresh; remove cache and stale")
        return self


class BuiltinTool(ToolPolicy):
    """One of the core's own, which every agent may call."""

    kind: Literal["builtin"]

    remote = False


Tool = Annotated[
    PythonTool | HttpTool | SqlTool | ShellTool | FileTool | McpTool | ModelTool | BuiltinTool,
    Field(discriminator="kind"),
]
