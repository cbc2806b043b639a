"""The kinds of tool."""

from typing import Annotated, Literal

from pydantic import Field

from reach_contracts.config.agents import Target
from reach_contracts.config.files import FileTool
from reach_contracts.config.http import HttpTool
from reach_contracts.config.models import ModelTool
from reach_contracts.config.policy import ToolPolicy
from reach_contracts.config.programs import McpTool, ShellTool
from reach_contracts.config.sql import SqlTool


class PythonTool(ToolPolicy):
    kind: Literal["python"]
    run: Target

    remote = False


class BuiltinTool(ToolPolicy):
    """One of the core's own, which every agent may call."""

    kind: Literal["builtin"]

    remote = False


Tool = Annotated[
    PythonTool | HttpTool | SqlTool | ShellTool | FileTool | McpTool | ModelTool | BuiltinTool,
    Field(discriminator="kind"),
]
