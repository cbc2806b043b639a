"""Transitions, as a stream of server-sent events or a page at a time."""

import asyncio
from collections.abc import AsyncIterator
from typing import Annotated

from fastapi import APIRouter, Header, Query, Response
from fastapi.sse import EventSourceResponse, format_sse_event

from reach_agents import Client, ReachError
from reach_contracts.requests.operating import LogPage, ReadTransitions
from reach_coordinator.api.access import Reach

router = APIRouter(tags=["watching"])

Filter = Annotated[ReadTransitions, Query()]
UNBUFFERED = {"Cache-Control": "no-cache", "X-Accel-Buffering": "no"}


@router.get("/transitions")
async def transitions(reach: Reach, query: Filter) -> LogPage:
    """Those after the position `after`. Without it, only the position of `since`, or of now."""
    return await reach.send(query)


@router.get(
    "/stream", response_class=Response, responses={200: {"content": {"text/event-stream": {}}}}
)
async def stream(
    reach: Reach,
    query: Filter,
    last_event_id: Annotated[int | None, Header(ge=0, lt=1 << 62)] = None,
) -> EventSourceResponse:
    """Transitions with no gap or repeat. Each event's id is its position."""
    # Asked even when resuming: a refusal has to come before the status line does.
    start = await reach.send(query.model_copy(update={"after": None}))
    after = next(at for at in (last_event_id, query.after, start.position) if at is not None)
    if after > (head := await reach.position()):
        raise ReachError("invalid_request", f"the log has not reached position {after}")
    if after < head:  # retention may have deleted what follows
        await reach.send(query.model_copy(update={"after": after}))
    return EventSourceResponse(_events(reach, query, after), headers=UNBUFFERED)


async def _events(reach: Client, query: ReadTransitions, after: int) -> AsyncIterator[bytes]:
    while True:
        # An id alone is no event. It keeps the line open, and a reader's place up to date.
        yield format_sse_event(id=str(after))
        try:
            page = await reach.send(query.model_copy(update={"after": after}))
        except ReachError as error:
            if error.retryable:
                await asyncio.sleep(0.2)
                continue
            yield format_sse_event(event="refused", data_str=error.failure.model_dump_json())
            return
        if page.transitions:
            yield b"".join(
                format_sse_event(id=str(each.position), data_str=each.model_dump_json())
                for each in page.transitions
            )
        after = page.position
