"""The core's tools and models, in the shapes that other frameworks and clients expect."""

from reach_agents.adapters.openai_client import openai_client
from reach_agents.adapters.toolset import Toolset

__all__ = ["Toolset", "openai_client"]
