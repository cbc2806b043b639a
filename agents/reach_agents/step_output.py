"""What one run of a step shows, on its way to the core."""

import asyncio
import math
import threading
from collections import Counter, deque
from collections.abc import Callable
from typing import Any

import structlog

from reach_contracts.errors import ReachError
from reach_contracts.events import StepRef
from reach_contracts.output import BYTES_AROUND_AN_ITEM, MAX_OUTPUT_BYTES, MAX_PROGRESS_BYTES
from reach_contracts.payloads import Data, encode, fingerprint
from reach_contracts.requests.streaming import MAX_REPORTS, Progress, Report, Show

log = structlog.get_logger()
_BATCH_BYTES = 512 << 10


class StepOutput:
    """One request is under way at a time, which keeps the order. Any thread may add to it."""

    def __init__(
        self,
        ask: Callable[[Show, float], asyncio.Future[Any]],
        step: StepRef,
        loop: asyncio.AbstractEventLoop,
    ) -> None:
        self._ask = ask
        self._step = step
        self._loop = loop
        self._lock = threading.Lock()
        self._unsent: deque[tuple[Report, int]] = deque()
        self._made: Counter[str] = Counter()
        self._room = MAX_OUTPUT_BYTES
        self._sending: asyncio.Task[None] | None = None

    def progress(self, data: Data, name: str | None) -> None:
        if self._room <= 0:  # the core has been sent enough to say that the output is truncated
            return
        size = len(encode(data, "the progress", MAX_PROGRESS_BYTES).encode())
        with self._lock:
            self._room -= size + BYTES_AROUND_AN_ITEM
            occurrence = self._made[same := fingerprint(name or data)]
            self._made[same] += 1
        self.add(Progress(kind="progress", data=data, name=name, occurrence=occurrence), size)

    def add(self, report: Report, size: int = 0) -> None:
        self._unsent.append((report, size))
        self._loop.call_soon_threadsafe(self._start)

    async def sent(self) -> None:
        self._start()
        if self._sending:
            await asyncio.shield(self._sending)

    def _start(self) -> None:
        if self._unsent and not self._sending:
            self._sending = self._loop.create_task(self._send())

    async def _send(self) -> None:
        try:
            while self._unsent:
                if await self._show(self._next_batch()) != "stored":
                    self._room = 0
                    self._unsent.clear()
        finally:
            self._sending = None

    def _next_batch(self) -> Show:
        reports: list[Report] = []
        room = _BATCH_BYTES
        while self._unsent and room > 0 and len(reports) < MAX_REPORTS:
            report, size = self._unsent.popleft()
            reports.append(report)
            room -= size
        return Show(step=self._step, reports=reports)

    async def _show(self, request: Show) -> object:
        while True:
            try:
                return await self._ask(request, math.inf)
            except ReachError as error:
                if not error.retryable:
                    log.warning("the step's output was refused", error=error.message)
                    return None
            await asyncio.sleep(0.2)
