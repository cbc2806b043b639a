"""The agent behind a request to a gateway."""

from collections.abc import AsyncGenerator
from contextlib import suppress
from dataclasses import dataclass
from urllib.parse import unquote_to_bytes

from fastapi import Request

from reach_agents import CallResult, Client, Priority, ReachError
from reach_contracts.output import Relayed
from reach_contracts.payloads import Data
from reach_contracts.tasks import PRIORITIES, User
from reach_coordinator.api.access import caller_of

PRIORITY_HEADER = "Reach-Priority"
USER_HEADER = "Reach-User"


@dataclass(frozen=True)
class AgentCalls:
    reach: Client
    priority: Priority
    user: User | None

    async def __call__(self, tool: str, args: Data, /, *, key: str | None = None) -> CallResult:
        return await self.reach.call(tool, args, key=key, priority=self.priority, user=self.user)

    def stream(
        self, tool: str, args: Data, /, *, key: str | None = None
    ) -> AsyncGenerator[Relayed | CallResult, None]:
        return self.reach.stream_call(tool, args, key=key, priority=self.priority, user=self.user)


def _user_of(request: Request) -> User | None:
    if not (named := request.headers.getlist(USER_HEADER)):
        return None
    with suppress(UnicodeError):
        if len(named) == 1 and named[0]:
            return User(id=unquote_to_bytes(named[0].encode("latin-1")).decode())
    raise ReachError("invalid_request", f"{USER_HEADER} is one user's id, in percent-encoded UTF-8")


def calls_of(request: Request) -> AgentCalls:
    caller = request.state.identity
    if caller.role != "agent":
        raise ReachError(
            "denied",
            f"{caller.role} {caller.name!r} has no grants of tools; use a token made for an agent",
        )
    asked = request.headers.get(PRIORITY_HEADER, "normal").lower()
    for priority in PRIORITIES:
        if priority == asked:
            return AgentCalls(caller_of(request), priority, _user_of(request))
    raise ReachError("invalid_request", f"{PRIORITY_HEADER} is one of {', '.join(PRIORITIES)}")
