"""The SDK: write agents and tools, and drive an installation."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from reach_agents.agent import Agent
    from reach_agents.chat import Reply
    from reach_agents.client import Client
    from reach_agents.context import Context, SyncContext
    from reach_agents.loop import Loop, Outcome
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

_HOMES = {
    "reach_agents.agent": "Agent",
    "reach_agents.chat": "Reply",
    "reach_agents.client": "Client",
    "reach_agents.context": "Context SyncContext",
    "reach_agents.loop": "Loop Outcome",
    "reach_agents.toolbox": "ToolCall ToolDefinition",
    "reach_contracts.calls": "CallResult Stub",
    "reach_contracts.errors": "ReachError ToolError",
    "reach_contracts.events": "Event Published",
    "reach_contracts.inbox": "InboxItem",
    "reach_contracts.output": "Output",
    "reach_contracts.tasks": "Priority Submitted Task TaskDetail Transition User",
    "reach_runtime.postgres": "connect_postgres",
    "reach_runtime.statements": "statements_beside",
    "reach_runtime.tools": "ToolContext tool",
}

if not TYPE_CHECKING:  # or a misspelt name would pass the type check

    def __getattr__(name: str) -> object:
        """Each is imported when it is asked for: a tool needs no bus, and few agents a loop."""
        for module, names in _HOMES.items():
            if name in names.split():
                return globals().setdefault(name, getattr(import_module(module), name))
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return sorted({*globals(), *__all__})
