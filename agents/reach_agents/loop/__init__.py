"""A model-driven agent: route, ask, call, show the results, and stop in time."""

from reach_agents.loop.definition import Loop
from reach_agents.loop.outcome import Outcome

__all__ = ["Loop", "Outcome"]
