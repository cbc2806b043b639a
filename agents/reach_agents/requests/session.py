"""A client's connection, and the ways to ask over it."""

import asyncio
import copy
from collections.abc import Callable
from typing import Any, Self, TypeVar

from pydantic import ValidationError

from reach_agents.project import broker_url
from reach_bus.rpc import Rpc
from reach_contracts.errors import Pending, ReachError, explain
from reach_contracts.payloads import Data
from reach_contracts.requests import Request, operating

ReplyT = TypeVar("ReplyT")
RequestT = TypeVar("RequestT", bound=Request[Any])


class Session:
    def __init__(self, url: str | None = None, *, patience: float = 10) -> None:
        self._url = url or broker_url()
        self._patience = patience
        self._token: str | None = None

    async def __aenter__(self) -> Self:
        self._rpc = Rpc(self._url, quiet=True)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._rpc.close()

    def acting_as(self, token: str) -> Self:
        """A client on the same connection, with the identity and rights of a token's owner."""
        other = copy.copy(self)
        other._token = token
        return other

    def send(
        self, request: Request[ReplyT], on_pending: Callable[[Pending], None] | None = None
    ) -> asyncio.Future[ReplyT]:
        """Any request of `reach_contracts.requests`, for a gateway that passes them on."""
        return self._rpc.ask(request, self._patience, on_pending, self._token)

    def _ask(self, kind: type[Request[ReplyT]], /, **fields: object) -> asyncio.Future[ReplyT]:
        return self.send(build(kind, **fields))

    async def _pages(
        self,
        kind: type[Request[Any]],
        cursor: str,
        start: str | None,
        limit: int,
        filters: Data,
        by: str = "id",
    ) -> list[Any]:
        rows: list[Any] = []
        while len(rows) < limit:
            size = min(limit - len(rows), operating.MAX_PAGE)
            page = await self._ask(kind, **filters, limit=size, **{cursor: start})
            if not page:
                break
            rows += page
            start = getattr(page[-1], by)
        return rows


def build(kind: type[RequestT], /, **fields: object) -> RequestT:
    try:
        return kind.model_validate(fields)
    except ValidationError as error:
        raise ReachError("invalid_request", explain(error)) from None
