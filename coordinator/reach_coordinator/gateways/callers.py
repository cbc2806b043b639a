"""The agent behind a request to a gateway."""

from collections.abc import AsyncGenerator
from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Request

from reach_agents import CallResult, Client, Priority, ReachError
from reach_contracts.output import Relayed
from reach_contracts.payloads import Data
from reach_contracts.tasks import PRIORITIES
from reach_coordinator.api.access import Reach

PRIORITY_HEADER = "Reach-Priority"


@dataclass(frozen=True)
class AgentCalls:
    reach: Client
    priority: Priority

    async def __call__(self, tool: str, args: Data, /, *, key: str | None = None) -> CallResult:
        return await self.reach.call(tool, args, key=key, priority=self.priority)

    def stream(
        self, tool: str, args: Data, /, *, key: str | None = None
    ) -> AsyncGenerator[Relayed | CallResult, None]:
        return self.reach.stream_call(tool, args, key=key, priority=self.priority)


async def _as_agent(request: Request, reach: Reach) -> AgentCalls:
    caller = request.state.identity
    if caller.role != "agent":
        raise ReachError(
            "denied",
            f"{caller.role} {caller.name!r} has no grants of tools; use a token made for an agent",
        )
    asked = request.headers.get(PRIORITY_HEADER, "normal").lower()
    for priority in PRIORITIES:
        if priority == asked:
            return AgentCalls(reach, priority)
    raise ReachError("invalid_request", f"{PRIORITY_HEADER} is one of {', '.join(PRIORITIES)}")


Calls = Annotated[AgentCalls, Depends(_as_agent)]
