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


async def gather_pages(
    tool: HttpTool,
    paging: Pagination,
    call: Invocation,
    draft: Callable[[Data], Draft],
    fetch: Callable[[Draft], Awaitable[Answer]],
) -> Data:
    """`next` holds the arguments with which another call goes on from here."""
    argument = paging.argument or paging.by
    args = ({argument: paging.first} if paging.by == "page" else {}) | call.args
    if paging.by == "page" and not isinstance(args[argument], int):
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
        page = _items(result, paging)
        # Past the end, some servers repeat the last page.
        if paging.by == "page" and (not page or page == previous):
            return _gathered(items, more=False)
        if (size := size + len(answer.body)) > tool.max_bytes:
            break
        items += page
        previous = page
        if paging.by == "link":
            if not (link := answer.head.links.get("next", {}).get("url")):
                return _gathered(items, more=False)
            if not (url := _within_origin(request.url, link)):
                break
            request = replace(request, url=url, query=[])
        else:
            position = args[argument] + 1 if paging.by == "page" else _at(result, paging.next)
            if position in (None, "", args.get(argument)):
                return _gathered(items, more=False)
            resume = {argument: position}
            request = draft(args := args | resume)
        slowest = max(slowest, time.monotonic() - started)
        if time.monotonic() + 2 * slowest > call.deadline:
            break
    return _gathered(items, more=True, resume=resume)


def _gathered(items: list[Any], *, more: bool, resume: Data | None = None) -> Data:
    return {"items": items, "more": more, "next": resume}


def _items(result: Any, paging: Pagination) -> list[Any]:
    page = [] if result is None else _at(result, paging.items)
    if not isinstance(page, list):
        where = f"at {paging.items!r}" if paging.items else "as its whole body"
        raise ToolError("bad_response", f"the answer has no list {where}; correct paginate.items")
    return page


def _at(value: Any, path: str) -> Any:
    for key in filter(None, path.split(".")):
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _within_origin(current: str, link: str) -> str | None:
    """The link as a whole URL, unless it leads to another server, which gets no request."""
    here = httpx2.URL(current)
    try:
        there = here.join(link)
    except (httpx2.InvalidURL, ValueError):
        return None
    same = (there.scheme, there.netloc) == (here.scheme, here.netloc)
    return str(there.copy_with(fragment=None)) if same else None
