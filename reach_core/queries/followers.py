"""Readers of tasks' output. Each is sent a few seconds' worth, and must then ask for more."""

import asyncio
import time
from collections.abc import Callable, Iterable

import structlog

from reach_bus.coalescer import Coalescer
from reach_contracts.errors import Pending
from reach_contracts.output import BYTES_AROUND_AN_ITEM, ENDED
from reach_contracts.payloads import Data
from reach_contracts.requests.streaming import ReadOutput
from reach_core.db.pool import OUTAGES, Pool
from reach_core.domain.callers import Caller
from reach_core.domain.output.ledger import OutputRow
from reach_core.domain.output.places import Place, Tail
from reach_core.domain.unit import LATER, no_such_task
from reach_runtime.statements import statements_beside

log = structlog.get_logger()
SQL = statements_beside(__file__)
_HOLD_SECONDS = 4  # less than a sender waits before it renews a request
_PAGE_BYTES = 128 << 10
_TAIL_SECONDS = 2  # by then it is stored


class _Follower:
    def __init__(self, request: ReadOutput, caller: Caller) -> None:
        self.task_id = request.task_id
        self.caller = caller
        self.place = Place(request.after)
        self.sent = request.after  # the cursor that its reader will be at
        self.room = _PAGE_BYTES
        self.root_id: str | None = None
        self.due = False  # a read for it is queued
        self.timer: asyncio.TimerHandle | None = None  # until it is let go


class Followers:
    def __init__(self, pool: Pool, describe_outage: Callable[[Exception], str]) -> None:
        self._pool = pool
        self._describe_outage = describe_outage
        self._by_task: dict[str, set[_Follower]] = {}
        self._by_family: dict[str, set[_Follower]] = {}
        self._tails: dict[str, dict[int, tuple[Tail, float]]] = {}  # the last of each strand
        self._reads = Coalescer(self._read, (256,))

    def add(self, request: ReadOutput, caller: Caller) -> object:
        follower = _Follower(request, caller)
        self._by_task.setdefault(request.task_id, set()).add(follower)
        follower.timer = asyncio.get_running_loop().call_later(
            _HOLD_SECONDS, self._time_is_up, follower
        )
        self._wake([follower])
        return LATER

    def hear(self, tail: Tail) -> None:
        self._tails.setdefault(tail.root_id, {})[tail.strand] = tail, time.monotonic()
        for task_id in tail.lineage:
            for follower in list(self._by_task.get(task_id, ())):
                if follower.root_id and (item := follower.place.hear(tail)):
                    follower.room -= len(item["text"]) + len(item["cursor"]) + BYTES_AROUND_AN_ITEM
                    self._send(follower, [item], last=follower.room <= 0)

    def stored(self, root_ids: list[str]) -> None:
        for root_id in root_ids:
            self._wake(self._by_family.get(root_id, ()))

    def came_to_rest(self, task_ids: list[str]) -> None:
        for task_id in task_ids if self._by_task else ():
            self._wake(self._by_task.get(task_id, ()))

    async def forget_old_tails(self) -> None:
        cutoff = time.monotonic() - _TAIL_SECONDS
        self._tails = {
            root_id: recent
            for root_id, tails in self._tails.items()
            if (recent := {strand: each for strand, each in tails.items() if each[1] > cutoff})
        }

    def _wake(self, followers: Iterable[_Follower]) -> None:
        for follower in followers:
            if not follower.due:
                follower.due = True
                self._reads.add(follower)

    async def _read(self, followers: list[_Follower]) -> None:
        for follower in followers:
            follower.due = False
        asked = [each.task_id for each in followers], [each.place.position for each in followers]
        try:
            pages = await self._pool.fetch(SQL["pages"], *asked, _PAGE_BYTES)
        except Exception as error:
            if not isinstance(error, OUTAGES):
                log.error("output could not be read", exc_info=error)
            for follower in followers:  # each will ask again
                self._let_go(follower)
                follower.caller.reply(Pending(reason=self._describe_outage(error), healthy=False))
            return
        for follower, (root_id, final, state, head, rows) in zip(followers, pages, strict=True):
            if not follower.timer:
                continue
            if not root_id:
                self._let_go(follower)
                follower.caller.reply(no_such_task(follower.task_id).failure)
            else:
                read = [OutputRow(*row) for row in rows]
                self._turn_page(follower, root_id, read, head or 0, state if final else None)

    def _turn_page(
        self, follower: _Follower, root_id: str, rows: list[OutputRow], head: int, end: str | None
    ) -> None:
        place, first = follower.place, not follower.root_id
        items = [item for row in rows if (item := place.read(row))]
        follower.room -= (size := sum(row.size for row in rows))
        if size >= _PAGE_BYTES:
            self._send(follower, items, last=True)
            return
        place.position = max(place.position, head)  # past the rows of the rest of its family
        for tail, _ in self._tails.get(root_id, {}).values():
            if follower.task_id in tail.lineage and (item := place.hear(tail)):
                items.append(item)
        if end is not None:
            ending = {"kind": "end", "task_id": follower.task_id, "state": end}
            items.append(ending | {"cursor": place.cursor + ENDED})
        elif first:
            follower.root_id = root_id
            self._by_family.setdefault(root_id, set()).add(follower)
            self._wake([follower])  # it could not be told of rows stored during this read
        if items or first:
            self._send(follower, items, last=end is not None or follower.room <= 0)

    def _time_is_up(self, follower: _Follower) -> None:
        if follower.root_id:
            self._send(follower, [], last=True)
        else:  # PostgreSQL is slow to answer; even an empty page would say that the task exists
            self._let_go(follower)

    def _send(self, follower: _Follower, items: list[Data], *, last: bool) -> None:
        page = {"after": follower.sent, "cursor": (cursor := follower.place.cursor), "items": items}
        follower.sent = cursor
        if last:
            self._let_go(follower)
        follower.caller.reply(page if last else Pending(reason="output", part=page))

    def _let_go(self, follower: _Follower) -> None:
        if follower.timer:
            follower.timer.cancel()
        follower.timer = None
        for index, key in ((self._by_task, follower.task_id), (self._by_family, follower.root_id)):
            if key in index:
                index[key].discard(follower)
                if not index[key]:
                    del index[key]
