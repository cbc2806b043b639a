"""The commands that run a project's processes."""

from reach_coordinator.cli.stack.foreground import agent_credentials, agent_run, core
from reach_coordinator.cli.stack.lifecycle import apply, down, env, restart, up
from reach_coordinator.cli.stack.log_lines import logs
from reach_coordinator.cli.stack.overview import status

__all__ = [
    "agent_credentials",
    "agent_run",
    "apply",
    "core",
    "down",
    "env",
    "logs",
    "restart",
    "status",
    "up",
]
