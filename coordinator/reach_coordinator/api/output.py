"""A task's output as server-sent events, for a program or for an end user's browser."""

import re
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import aclosing
from typing import Annotated

from fastapi import APIRouter, Depends, Header, Query, Request, Response
from fastapi.sse import EventSourceResponse, format_sse_event

from reach_agents import Client, ReachError
from reach_contracts.names import Key
from reach_contracts.output import ENDED, Cursor, OutputPage, TaskToken
from reach_contracts.requests.streaming import CreateTaskToken, ReadOutput
from reach_coordinator.api import access, errors
from reach_coordinator.api.bodies import Body, JsonRoute, taking
from reach_coordinator.api.stream import UNBUFFERED

router = APIRouter(tags=["watching"], route_class=JsonRoute)

_PATH = re.compile(rb"/api/tasks/[^/]+/output")  # as it was sent: a key may hold %2F
# Any site may ask: the token is in the address, and no cookie counts.
_ANY_ORIGIN = {"Access-Control-Allow-Origin": "*", "Access-Control-Allow-Headers": "Last-Event-ID"}


@taking(CreateTaskToken, "expires")
class TokenWanted(Body): ...


def brings_task_token(request: Request) -> bool:
    """Such a request passes the gate, and the core judges its token."""
    reads = request.method in ("GET", "OPTIONS") and "token" in request.query_params
    return reads and bool(_PATH.fullmatch(request.scope["raw_path"]))


async def _reader(request: Request) -> Client:
    return access.own_client(request) if brings_task_token(request) else access.caller_of(request)


@router.post("/tasks/{task_id}/token", status_code=201)
async def task_token(
    reach: access.Reach, task_id: Key, body: TokenWanted | None = None
) -> TaskToken:
    """A token with which a browser can follow this task's output, and do nothing else."""
    return await reach.task_token(task_id, **dict(body or {}))


@router.get(
    "/tasks/{task_id}/output",
    response_class=Response,
    responses={200: {"content": {"text/event-stream": {}}}, 204: {"description": "It has ended"}},
)
async def output(
    http: Request,
    reach: Annotated[Client, Depends(_reader)],
    task_id: Key,
    after: Annotated[Cursor, Query()] = "0",
    token: Annotated[str | None, Query(max_length=200, description="This task's own")] = None,
    last_event_id: Annotated[Cursor | None, Header()] = None,
) -> Response:
    """Progress and text, of its descendants too, until it is final. Each id is a cursor."""
    headers = UNBUFFERED | (_ANY_ORIGIN if token is not None else {})
    request = ReadOutput(task_id=task_id, after=last_event_id or after, token=token)
    pages = reach.output_pages(request)
    try:
        first = await anext(pages)  # a refusal has to come before the status line does
    except ReachError as error:
        if token is None:
            raise
        if error.retryable:
            # An EventSource tries again after a stream that ends, but never after an error.
            return EventSourceResponse(iter([format_sse_event(retry=1000)]), headers=headers)
        refusal = errors.refusal(http, error)
        refusal.headers.update(headers)
        return refusal
    if request.after.endswith(ENDED) and [item.kind for item in first.items] == ["end"]:
        await pages.aclose()
        return Response(status_code=204, headers=headers)  # which stops an EventSource for good
    return EventSourceResponse(_events(first, pages), headers=headers)


@router.options("/tasks/{task_id}/output", include_in_schema=False)
async def preflight(token: str = "", after: str = "") -> Response:
    """Some browsers ask before they resume with Last-Event-ID."""
    return Response(status_code=204, headers=_ANY_ORIGIN)


async def _events(
    first: OutputPage, pages: AsyncGenerator[OutputPage, None]
) -> AsyncIterator[bytes]:
    async with aclosing(pages):
        yield _written(first)
        try:
            async for page in pages:
                yield _written(page)
        except ReachError as error:
            yield format_sse_event(event="refused", data_str=error.failure.model_dump_json())


def _written(page: OutputPage) -> bytes:
    events = (format_sse_event(id=it.cursor, data_str=it.model_dump_json()) for it in page.items)
    return b"".join(events) or format_sse_event(comment="waiting")  # which keeps the line open
