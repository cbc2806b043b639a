"""The SDK: write agents and tools, and drive an installation."""

from typing import TYPE_CHECKING

from reach_agents.agent import Agent
from reach_agents.chat import Reply
from reach_agents.client import Client
from reach_agents.context import Context, SyncContext
from reach_agents.toolbox import ToolCall, ToolDefinition
from reach_contracts.calls import CallResult, Stub
from reach_contracts.errors import ReachError, ToolError
from reach_contracts.events import Event, Published
from reach_contracts.inbox import InboxItem
from reach_contracts.output import Output
from reach_contracts.tasks import Priority, Submitted, Task, TaskDetail, Transition, User
from reach_runtime.postgres import connect_postgres
from reach_runtime.statements import statements_beside
from reach_runtime.tools import ToolContext, tool

if TYPE_CHECKING:
    from reach_agents.loop import Loop, Outcome

__all__ = [
    "Agent",
    "CallResult",
    "Client",
    "Context",
    "Event",
    "InboxItem",
    "Loop",
    "Outcome",
    "Output",
    "Priority",
    "Published",
    "ReachError",
    "Reply",
    "Stub",
    "Submitted",
    "SyncContext",
    "Task",
    "TaskDetail",
    "ToolCall",
    "ToolContext",
    "ToolDefinition",
    "ToolError",
    "Transition",
    "User",
    "connect_postgres",
    "statements_beside",
    "tool",
]


def __getattr__(name: str) -> object:
    """The model loop is imported only by the agents that use it."""
    if name not in ("Loop", "Outcome"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from reach_agents import loop

    return getattr(loop, name)
