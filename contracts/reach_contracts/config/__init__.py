"""`reach.toml`, as models."""

from reach_contracts.config.agents import AgentConfig, OperatorConfig
from reach_contracts.config.limits import LimitConfig
from reach_contracts.config.project import Config
from reach_contracts.config.tools import PythonTool, Tool
from reach_contracts.config.workflows import Workflow

__all__ = [
    "AgentConfig",
    "Config",
    "LimitConfig",
    "OperatorConfig",
    "PythonTool",
    "Tool",
    "Workflow",
]
