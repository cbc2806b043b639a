"""What each agent may do. What is not granted is denied."""

from functools import lru_cache

from reach_contracts.config import AgentConfig, Config
from reach_contracts.errors import ReachError, suggest
from reach_contracts.names import matches_tool, matches_topic


class Permissions:
    """Each check raises a refusal that names the missing grant. Only passes are cached."""

    def __init__(self, config: Config) -> None:
        self._config = config
        self.check_emit = lru_cache(10_000)(self._check_emit)
        self.check_enter = lru_cache(10_000)(self._check_enter)
        self.check_call = lru_cache(10_000)(self._check_call)

    def grants(self, agent: str) -> AgentConfig:
        if agent not in self._config.agents:
            hint = suggest(agent, self._config.agents)
            raise ReachError("not_found", f"no agent is named {agent!r} in reach.toml; {hint}")
        return self._config.agents[agent]

    def _check_emit(self, agent: str, event_type: str) -> None:
        if event_type in self._config.state_events:
            raise ReachError(
                "denied", f"{event_type!r} is a state and cannot be emitted; use ctx.transition"
            )
        if not matches_topic(self.grants(agent).may_emit, event_type):
            raise _denied(agent, "emit", event_type)

    def _check_enter(self, agent: str, state_event: str) -> None:
        if not matches_topic(self.grants(agent).may_enter, state_event):
            raise _denied(agent, "enter", state_event)

    def _check_call(self, agent: str, tool: str) -> None:
        if not any(matches_tool(grant.tool, tool) for grant in self.grants(agent).may_call):
            raise _denied(agent, "call", tool)


def _denied(agent: str, verb: str, what: str) -> ReachError:
    return ReachError(
        "denied",
        f"agent {agent!r} may not {verb} {what!r}; "
        f"add it to agents.{agent}.may_{verb} in reach.toml",
    )
