"""The cores, agents and HTTP server of a stack."""

import asyncio
import subprocess
import time
from collections.abc import Callable

from reach_contracts.config import AgentConfig, Config
from reach_coordinator.local.access import HOST, Access
from reach_coordinator.local.children import Child
from reach_coordinator.local.environment import (
    agent_environment,
    program,
    user_environment,
    without_secrets,
)
from reach_coordinator.local.listeners import Listener, serves
from reach_runtime.state_folder import StateFolder

_TRIAL_SECONDS = 1


class Core(Child):
    """It loads while the servers start, and begins when `usable` says that its settings work.

    It would wait for them by itself, but would fill its log with alarms meanwhile.
    """

    def __init__(
        self,
        state: StateFolder,
        settings: dict[str, str],
        usable: Callable[[dict[str, str]], bool],
    ) -> None:
        super().__init__(state, "core")
        self.recipe = self._settings = settings
        self._usable = usable

    async def start(self) -> None:
        env = user_environment(self.state.project) | self._settings
        command = program("reach_core", "--when-stdin-closes")
        await self._spawn(command, env, self.state.project, stdin=subprocess.PIPE)
        while not self._usable(self._settings):
            await asyncio.sleep(0.02)
        assert self._process and self._process.stdin
        self._process.stdin.close()


class Replica(Child):
    """One process of an agent."""

    def __init__(self, state: StateFolder, name: str, agent: AgentConfig, url: str) -> None:
        super().__init__(state, "agent", name)
        self._agent = agent
        self._url = url
        self.recipe = (agent.run, agent.env, agent.pass_env, url)

    async def start(self) -> None:
        env = agent_environment(user_environment(self.state.project), self._agent, self._url)
        await self._spawn(program("reach_agents", self._agent.run), env, self.state.project)


class Command(Child):
    """One process of an agent that works over HTTP."""

    def __init__(
        self, state: StateFolder, name: str, agent: AgentConfig, http_url: str, token: str
    ) -> None:
        super().__init__(state, "agent", name)
        self._agent = agent
        self._login = {"REACH_HTTP_URL": http_url, "REACH_TOKEN": token}
        self.recipe = (agent.command, agent.env, agent.pass_env, self._login)

    async def start(self) -> None:
        agent, project = self._agent, self.state.project
        env = without_secrets(user_environment(project), agent.pass_env) | agent.env | self._login
        await self._spawn(agent.command or (), env, project)
        trial_ends = time.monotonic() + _TRIAL_SECONDS

        # It may never claim a step, so all that can be asked is that it does not end at once.
        async def has_lasted() -> bool:
            return time.monotonic() > trial_ends

        await self._until(has_lasted)


class HttpServer(Listener):
    listeners = ("http",)

    def __init__(self, state: StateFolder, config: Config, url: str, access: Access) -> None:
        super().__init__(state, "http", access)
        secrets = (hook.secret for hook in config.webhooks.values())
        self._secrets = {secret.env for secret in secrets if secret and secret.env}
        self._url = url
        self.recipe = (self._secrets, url)

    async def _launch(self) -> None:
        env = without_secrets(user_environment(self.state.project), self._secrets)
        command = program("reach_coordinator.server", HOST, self._access.ports["http"])
        await self._spawn(command, env | {"REACH_AMQP_URL": self._url}, self.state.project)

    async def _answers(self) -> bool:
        return await serves(f"{self._access.http_url}/healthz", timeout=1)
