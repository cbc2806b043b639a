"""Follows a list over its pages, up to a cap, and says whether more remains."""

import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any

import httpx2

from reach_contracts.config.http import HttpTool, Pagination
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data
from reach_core.connectors.base import Invocation
from reach_core.connectors.http.answers import Answer, result_of
from reach_core.connectors.http.drafts import Draft
from reach_core.connectors.http.positions import goes_on, items_of, points_elsewhere, position_in


async def gather_pages(
    tool: HttpTool,
    paging: Pagination,
    call: Invocation,
    draft: Callable[[Data], Draft],
    fetch: Callable[[Draft], Awaitable[Answer]],
) -> Data:
    """`next` holds the arguments with which another call goes on from here."""
    argument = paging.argument or paging.by
    counted = paging.by in ("page", "offset")
    first = paging.first if paging.first is not None else int(paging.by == "page")
    args = ({argument: first} if counted else {}) | call.args
    if counted and not isinstance(args[argument], int):
        raise ToolError("invalid_arguments", f"{argument!r} must be a whole number")
    request = draft(args)
    items: list[Any] = []
    previous, resume, size, slowest = None, None, 0, 0.0
    for _ in range(paging.max_pages):
        started = time.monotonic()
        answer = await fetch(request)
        if previous and paging.by == "page" and answer.status == 404:
            return _gathered(items, more=False)
        result = result_of(tool, call.name, answer)
        page, more = items_of(result, paging), goes_on(result, paging)
        # Past the end, some servers repeat the last page. At an offset, they ignore the argument.
        if counted and (page == previous or not page):
            ignored = bool(page) and paging.by == "offset"
            return _gathered(items, more=bool(more) or ignored)
        if (size := size + len(answer.body)) > tool.max_bytes:
            break
        items += page
        previous = page
        if more is False:
            return _gathered(items, more=False)
        link = answer.head.links.get("next", {}).get("url")
        if counted:
            position = args[argument] + (1 if paging.by == "page" else len(page))
        else:
            position = link if link and paging.by == "link" else position_in(result, paging)
        if position is None and more and paging.by == "cursor":
            position = _last_id(page, argument)
        if position is None:
            return _gathered(items, more=bool(more or link) or points_elsewhere(result, paging))
        if paging.by == "link" or str(position).startswith(("http://", "https://")):
            url = _within_origin(request.url, str(position))
            if not url or (url == request.url and not request.query):
                return _gathered(items, more=True)
            request, resume = replace(request, url=url, query=[]), None
        elif position == args.get(argument):
            return _gathered(items, more=bool(more))
        else:
            resume = {argument: position}
            request = draft(args := args | resume)
        slowest = max(slowest, time.monotonic() - started)
        if time.monotonic() + 2 * slowest > call.deadline:
            break
    return _gathered(items, more=True, resume=resume)


def _gathered(items: list[Any], *, more: bool, resume: Data | None = None) -> Data:
    return {"items": items, "more": more, "next": resume}


def _last_id(page: list[Any], argument: str) -> Any:
    """Only for the arguments that are known to take one: any other cursor is opaque."""
    takes_id = argument in ("starting_after", "after", "after_id", "since_id")
    return page[-1].get("id") if takes_id and page and isinstance(page[-1], dict) else None


def _within_origin(current: str, link: str) -> str | None:
    """The link as a whole URL, unless it leads to another server, which gets no request."""
    here = httpx2.URL(current)
    try:
        there = here.join(link)
    except (httpx2.InvalidURL, ValueError):
        return None
    same = (there.scheme, there.netloc) == (here.scheme, here.netloc)
    return str(there.copy_with(fragment=None)) if same else None
