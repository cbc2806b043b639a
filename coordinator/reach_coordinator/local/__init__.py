"""The local stack: the servers, cores and agents of one project folder."""

from reach_coordinator.local.environment import core_environment
from reach_coordinator.local.running import running_stack

__all__ = ["core_environment", "running_stack"]
