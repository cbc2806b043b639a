"""Follows a list over its pages, up to a cap, and says whether more remains.

`more` is false only on the service's word, and null where nothing tells either way.
"""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl

import httpx2

from reach_contracts.config.http import HttpTool, Pagination
from reach_contracts.errors import ToolError
from reach_contracts.payloads import Data
from reach_core.connectors.base import Invocation
from reach_core.connectors.http.answers import Answer, reported_error, result_of
from reach_core.connectors.http.drafts import Draft
from reach_core.connectors.http.positions import Page

_TAKE_AN_ID = ("starting_after", "after_id", "since_id")
# Spelt just so, these are no slips, and their services end a list by leaving them out.
_LEFT_OUT_AT_THE_END = (
    "nextPageToken",  # Google
    "@odata.nextLink",
    "nextLink",  # Azure
    "NextToken",  # AWS
    "nextToken",
    "LastEvaluatedKey",
    "paging.next.after",  # HubSpot
    "metadata.continue",  # Kubernetes
)


async def gather_pages(
    tool: HttpTool,
    paging: Pagination,
    call: Invocation,
    draft: Callable[[Data], Draft],
    fetch: Callable[[Draft], Awaitable[Answer]],
) -> Data:
    """`next` holds the arguments with which another call goes on from here."""
    walk = _Walk(paging, call.args, draft)
    size, slowest, waited_at = 0, 0.0, 0
    while walk.pages < paging.max_pages:
        started = time.monotonic()
        answer = await fetch(walk.request)
        slowest = max(slowest, time.monotonic() - started)
        spare = call.deadline - time.monotonic() - 2 * slowest
        if walk.items and paging.by == "page" and answer.status == 404:
            return walk.broke_off(more=walk.invited)
        try:
            page = Page(result_of(tool, call.name, answer), answer.head.headers, paging)
        except ToolError as error:
            if error.code != "rate_limited" or not walk.pages:
                raise
            # A retry would start at the first page, and never get past a quota.
            if waited_at < walk.pages and (wait := error.retry_after or 1) < spare:
                waited_at = walk.pages
                await asyncio.sleep(wait)
                continue
            if walk.resume:
                break
            raise
        if (size := size + len(answer.body)) > tool.max_bytes:
            break
        if page.complains and not (walk.pages or page.has_its_list):
            raise reported_error(call.name, answer)
        if result := walk.take(page, answer):
            return result
        if spare < 0:
            break
    return walk.broke_off(more=True)


class _Walk:
    """The items so far, and the request for the next page."""

    def __init__(self, paging: Pagination, args: Data, draft: Callable[[Data], Draft]) -> None:
        self._paging, self._draft = paging, draft
        self._argument = argument = paging.argument or paging.by
        self._counted = paging.by in ("page", "offset")
        first = paging.first if paging.first is not None else int(paging.by == "page")
        self._first_number = first
        start = {argument: first} if self._counted else {}
        self._args = start | args
        if self._counted and not isinstance(self._args[argument], int):
            raise ToolError("invalid_arguments", f"{argument!r} must be a whole number")
        self._from_the_start = self._args.get(argument) == start.get(argument)
        self._first: list[Any] = []
        self._previous: list[Any] = []
        self._total: int | None = None
        self.pages = self._empty_pages = 0
        self.request = draft(self._args)
        self.items: list[Any] = []
        self.resume: Data | None = None
        self.promised: bool | None = None
        self.invited = False  # whether the page before showed that there is another

    def ended(self, *, more: bool | None) -> Data:
        return {"items": self.items, "more": more, "next": None}

    def broke_off(self, *, more: bool | None) -> Data:
        """Without the page that was last asked for."""
        return self.ended(more=more) | {"next": None if more is False else self.resume}

    def take(self, page: Page, answer: Answer) -> Data | None:
        """The call's result, or None if there is a next page to ask for."""
        is_blank = _is_blank(page, answer)
        items = [] if is_blank else page.items(found_before=bool(self.items))
        if is_blank or (page.complains and not items):
            # Some services answer so past the end, but only a count can go there uninvited.
            return self.broke_off(more=self.invited or None)
        link = answer.head.links.get("next", {}).get("url")
        if self.promised and not items and page.goes_on is None and not (link or page.position):
            return self.broke_off(more=True)
        self.promised = page.goes_on
        self._total = self._total if page.total is None else page.total
        # Two pages of plain values may be equal by chance, so only records show a new round.
        wrapped = items == self._first and all(isinstance(each, dict) for each in items)
        if items and (wrapped or items == self._previous) and self.promised is not False:
            return self.ended(more=self._remains_after_a_repeat(link))
        self.items += items[_overlap(self._previous, items) :]
        self._empty_pages = 0 if items else self._empty_pages + 1
        self._first, self._previous = self._first or items, items
        self.pages += 1
        if self.promised is False:
            return self.ended(more=False)
        shown = bool(self.promised or link or page.position)
        self.invited = shown or self._is_short or not self._counted
        if self._counted:
            return self._count_on(page, items, shown=shown)
        position = page.position
        if link and (position is None or self._paging.by == "link"):
            return self._follow(link)
        if position is None and (position := self._last_id(page, items)) is None:
            return self.ended(more=self._remains_with_no_way_on(page, items))
        if _is_url(str(position), expected=self._paging.by == "link"):
            return self._follow(str(position))
        if self._paging.by == "link":
            return self.ended(more=True)
        if position == self._args.get(self._argument):  # a log's end, if nothing came with it
            return self.ended(more=bool(self.promised or items))
        return self._go_to(position)

    def _count_on(self, page: Page, items: list[Any], *, shown: bool) -> Data | None:
        """`shown` is whether the page has a flag or a link for another."""
        number, by_page = self._args[self._argument], self._paging.by == "page"
        if not items and not (shown and by_page):
            is_misread = self.pages == 1 and page.holds_items and self._total != 0
            return self.ended(more=shown or self._is_short or (None if is_misread else False))
        if self._empty_pages > 1 and not self.promised:  # some link to a next page for ever
            return self.ended(more=self._is_short or None)
        # Asking past the end is an error to some services. A first page's total may be its own.
        # And a count of pages may be that of this page's items.
        is_last = (
            page.says_none_follows
            or (self._from_the_start and self.pages > 1 and page.total == len(self.items))
            or (by_page and len(items) != page.page_count == number - self._first_number + 1)
        )
        if is_last and not self.invited:
            return self.ended(more=False)
        return self._go_to(number + (1 if by_page else len(items)))

    def _go_to(self, position: Any) -> Data | None:
        self.resume = {self._argument: position}
        self._args = self._args | self.resume
        self.request = self._draft(self._args)
        return None

    def _follow(self, link: str) -> Data | None:
        url = _within_origin(self.request.url, link)
        if not url or (url == self.request.url and not self.request.query):
            return self.ended(more=True)
        self.request, self.resume = replace(self.request, url=url, query=[]), None
        return None

    def _last_id(self, page: Page, items: list[Any]) -> Any:
        """Only for the arguments that are known to take one: any other cursor is opaque."""
        if self._paging.next or (page.says_none_follows and not self.promised):
            return None
        takes_id = self._argument in _TAKE_AN_ID or (self._argument == "after" and self.promised)
        return items[-1].get("id") if takes_id and items and isinstance(items[-1], dict) else None

    def _remains_after_a_repeat(self, link: str | None) -> bool:
        """Past the end, some servers repeat the last page or the first. Others stay on one."""
        if self.promised or link or self._is_short:
            return True
        heeded = self._paging.by == "page" and self.pages > 1
        return not (heeded or self._total == len(self.items))

    def _remains_with_no_way_on(self, page: Page, items: list[Any]) -> bool | None:
        """Many services end a list by leaving `next` out, which is also how a wrong path looks."""
        if self.promised:
            return True
        if page.says_none_follows:
            # Until the path has led somewhere, it may be that of some other empty field.
            doubted = self.pages == 1 and (page.points_on or self._is_short)
            return None if doubted else False
        if self._is_short:
            return True
        if self.pages > 1:  # the way on was found before, so its absence is the service's word
            return False
        asked = [*self._args.items(), *parse_qsl(self.request.url.partition("?")[2])]
        if self._from_the_start and page.stated_total == len(items) and not page.points_on:
            return False
        if page.points_on or page.is_filled_by(len(items), asked):
            return True
        is_a_page = page.has_its_list or (self._from_the_start and page.is_bare)
        if is_a_page and self._paging.next in _LEFT_OUT_AT_THE_END:
            return False
        # No path can be wrong where there is nothing to find, or where only the header is read.
        by_header = self._paging.by == "link" and not self._paging.next
        return False if is_a_page and page.is_bare and (by_header or not items) else None

    @property
    def _is_short(self) -> bool:
        return self._from_the_start and (self._total or 0) > len(self.items)


def _is_blank(page: Page, answer: Answer) -> bool:
    """No page at all. A 204 is one, and says that it is empty."""
    if answer.status == 202:
        return not page.has_its_list
    return not answer.body and answer.status != 204


def _overlap(before: list[Any], items: list[Any]) -> int:
    """How many records a page repeats from the end of the last, as when the list has grown."""
    if not (items and isinstance(items[0], dict) and "id" in items[0] and items[0] in before):
        return 0
    repeated = before[before.index(items[0]) :]
    return len(repeated) if items[: len(repeated)] == repeated else 0


def _is_url(position: str, *, expected: bool) -> bool:
    """A cursor in base64 may have slashes too, but no question mark."""
    return bool(re.match(r".*[/?]" if expected else r"https?://|/.*\?", position))


def _within_origin(current: str, link: str) -> str | None:
    """The link as a whole URL, unless it leads to another server, which gets no request."""
    here = httpx2.URL(current)
    try:
        there = here.join(link)
    except (httpx2.InvalidURL, ValueError):
        return None
    same = (there.scheme, there.netloc) == (here.scheme, here.netloc)
    return str(there.copy_with(fragment=None)) if same else None
