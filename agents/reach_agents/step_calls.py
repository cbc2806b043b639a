"""The calls of one run of a step, and when that run should park."""

import asyncio
import math
from collections.abc import Callable
from typing import Any, Protocol, TypeVar

from reach_agents.step_output import StepOutput
from reach_contracts.calls import CallResult
from reach_contracts.errors import Pending, ReachError, ToolError
from reach_contracts.events import Delivery
from reach_contracts.output import Streaming
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.requests import Request
from reach_contracts.requests.streaming import WholeReply
from reach_contracts.requests.working import Call, Withdraw

ReplyT = TypeVar("ReplyT")


class Core(Protocol):
    """Whoever answers a step's requests: the core over the bus, or a journal in a check."""

    def ask(
        self,
        request: Request[ReplyT],
        patience: float,
        on_pending: Callable[[Pending], None] | None = None,
    ) -> asyncio.Future[ReplyT]: ...

    def tell(self, request: Request[Any]) -> None: ...


def _nothing() -> None:
    pass


class StepCalls:
    """Calls `interrupt` once all calls in flight face a long wait, or the step was taken away."""

    def __init__(self, rpc: Core, delivery: Delivery, interrupt: Callable[[], object]) -> None:
        self.parked_on: list[str] = []
        self._rpc = rpc
        self._delivery = delivery
        self._interrupt = interrupt
        self._made: dict[str, int] = {}
        # For each call in flight: its id, once it is known to wait long.
        self._in_flight: dict[asyncio.Future[CallResult], str | None] = {}
        self._closed = False
        self._loop = asyncio.get_running_loop()
        self._output: StepOutput | None = None

    @property
    def output(self) -> StepOutput:
        self._output = self._output or StepOutput(self._rpc.ask, self._delivery.step, self._loop)
        return self._output

    def progress(self, data: Data) -> None:
        if not self._closed:
            # Up to its first call a replay does all in the same order, whatever the data is.
            self.output.progress(data, None if self._made else "#opening")

    async def output_sent(self) -> None:
        if self._output:
            await self._output.sent()

    async def stream(self, request: Call, streaming: Streaming) -> CallResult:
        """`send`, with the model's text shown after all that this run has shown so far."""
        shown: asyncio.Future[Any] = asyncio.ensure_future(self.output_sent())
        self._in_flight[shown] = None  # or the step could park with this call unsent
        try:
            await shown
        finally:
            del self._in_flight[shown]
        result = await self.send(request.model_copy(update={"stream": streaming}))
        if (reply := WholeReply.of(result, streaming)).text:
            self.output.add(reply, len(reply.text.encode()))
        return result

    def request(
        self,
        tool: str,
        args: Data,
        key: str | None = None,
        name: str | None = None,
        announce: str | None = None,
    ) -> Call:
        same = fingerprint(tool, name or args, key)
        self._made[same] = self._made.get(same, 0) + 1
        return Call(
            tool=tool,
            args=args,
            step=self._delivery.step,
            occurrence=self._made[same] - 1,
            key=key,
            name=name,
            announce=announce,
            priority=self._delivery.task.priority,
        )

    def withdraw(self, request: Call) -> None:
        # Once the run is over, the core decides what becomes of its calls.
        if not self._closed:
            self._rpc.tell(Withdraw(call=request))

    async def send(self, request: Call) -> CallResult:
        if self._closed:
            raise asyncio.CancelledError
        loop = asyncio.get_running_loop()

        timers: list[asyncio.TimerHandle] = []

        def on_pending(pending: Pending) -> None:
            if (delay := pending.park_after) is not None:
                timers.append(loop.call_later(delay, self._waits_long, reply, pending.call_id))
                return
            self._in_flight[reply] = None
            while timers:
                timers.pop().cancel()

        reply = self._rpc.ask(request, math.inf, on_pending)
        self._in_flight[reply] = None
        try:
            return await reply
        except asyncio.CancelledError:
            self.withdraw(request)
            raise
        except ReachError as error:
            if error.code == "late_attempt":
                self._interrupt()
                raise asyncio.CancelledError from None
            raise ToolError(error.code, error.message, retryable=error.retryable) from None
        finally:
            del self._in_flight[reply]
            if any(self._in_flight.values()):
                # Leave the handler a moment to follow this result with its next call.
                loop.call_later(0.05, self._park_if_all_wait)

    def close(self) -> None:
        self._closed = True
        # Ends a reference cycle, so that a run's data is freed at once and not by the collector.
        self._interrupt = _nothing
        for reply in self._in_flight:
            reply.cancel()

    def _waits_long(self, reply: asyncio.Future[CallResult], call_id: str | None) -> None:
        if not reply.done():
            self._in_flight[reply] = call_id
            self._park_if_all_wait()

    def _park_if_all_wait(self) -> None:
        waits = [id for reply, id in self._in_flight.items() if id and not reply.done()]
        if waits and len(waits) == len(self._in_flight) and not self._closed:
            self.parked_on = waits
            self._interrupt()
