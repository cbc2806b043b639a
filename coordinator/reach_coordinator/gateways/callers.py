"""The agent behind a request to a gateway."""

from collections.abc import AsyncGenerator, Iterator
from contextlib import aclosing, contextmanager, suppress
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


@dataclass
class AgentCalls:
    reach: Client
    priority: Priority
    user: User | None
    # Until a core takes the token for a call, or proves to be out of reach.
    token_in_doubt: bool = True

    async def __call__(self, tool: str, args: Data, /, *, key: str | None = None) -> CallResult:
        with self._asking():
            return await self.reach.call(
                tool, args, key=key, priority=self.priority, user=self.user
            )

    async def stream(
        self, tool: str, args: Data, /, *, key: str | None = None
    ) -> AsyncGenerator[Relayed | CallResult, None]:
        parts = self.reach.stream_call(tool, args, key=key, priority=self.priority, user=self.user)
        async with aclosing(parts):
            with self._asking():
                first = await anext(parts)
            yield first
            async for part in parts:
                yield part

    @contextmanager
    def _asking(self) -> Iterator[None]:
        try:
            yield
        except ReachError as error:
            self.token_in_doubt &= error.code != "unavailable"
            raise
        self.token_in_doubt = False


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
