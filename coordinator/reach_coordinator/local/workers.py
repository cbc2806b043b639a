"""The cores and agents of a stack."""

import sys

from reach_contracts.config import AgentConfig
from reach_coordinator.local.access import HOST
from reach_coordinator.local.children import Child
from reach_coordinator.local.environment import agent_environment, user_environment
from reach_coordinator.local.state import StateFolder


class Core(Child):
    def __init__(self, state: StateFolder, settings: dict[str, str]) -> None:
        super().__init__(state, "core")
        self._settings = settings

    async def start(self) -> None:
        env = user_environment(self.state.project) | self._settings
        await self._spawn([sys.executable, "-um", "reach_core"], env, self.state.project)


class Replica(Child):
    """One process of an agent."""

    def __init__(self, state: StateFolder, name: str, agent: AgentConfig, url: str) -> None:
        super().__init__(state, "agent", name)
        self._agent = agent
        self._url = url
        self.recipe = (agent.run, agent.env, agent.pass_env, url)

    async def start(self) -> None:
        env = agent_environment(user_environment(self.state.project), self._agent, self._url)
        await self._spawn(agent_command(str(self._agent.run)), env, self.state.project)


def server_command(port: int) -> list[str]:
    return [sys.executable, "-Pum", "reach_coordinator.api", HOST, str(port)]


def agent_command(target: str) -> list[str]:
    # -P: a project file such as `queue.py` must not stand in for a module that the SDK imports.
    return [sys.executable, "-Pum", "reach_agents", target]
