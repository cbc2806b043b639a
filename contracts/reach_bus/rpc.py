"""The asking side: requests go out in frames and are resent until a core answers."""

import asyncio
import itertools
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, TypeVar

from aio_pika.abc import AbstractChannel
from aiormq.abc import DeliveredMessage

from reach_bus import frames
from reach_bus.coalescer import Coalescer
from reach_bus.heavy_line import HeavyLine
from reach_bus.link import ALARM, Link
from reach_bus.topology import REQUESTS_EXCHANGE, TRACKS, Broker, private_queue
from reach_contracts.errors import Pending, ReachError
from reach_contracts.events import StepRef
from reach_contracts.names import new_id
from reach_contracts.payloads import HEAVY_BYTES, decode
from reach_contracts.requests import Request, Track
from reach_contracts.requests.base import reply_reader

ReplyT = TypeVar("ReplyT")

_SWEEP_SECONDS = 0.25
_RESEND_SECONDS = 2.0
# A request that a core holds is resent only in case that core has died.
_RENEW_SECONDS = 5.0
# Unanswered bulk requests; more would only queue in the broker until they are resent.
_BULK_WINDOW = 1024


@dataclass(slots=True, eq=False)
class _Asked:
    track: Track
    line: bytes
    read_reply: Callable[[bytes], Any]
    reply: asyncio.Future[Any]
    patience: float
    on_pending: Callable[[Pending], None] | None
    resend_at: float = float("inf")
    give_up_at: float = float("inf")
    trouble: str | None = None

    @property
    def is_heavy(self) -> bool:
        return len(self.line) > HEAVY_BYTES


class Rpc:
    def __init__(
        self,
        url: str,
        on_step: Callable[[StepRef, bytes], None] | None = None,
        *,
        on_news: Callable[[bytes], None] | None = None,
        quiet: bool = False,
    ) -> None:
        self.session = self.mailbox = new_id()
        self._has_listened = False
        self._on_step = on_step
        self._on_news = on_news
        self._ids = itertools.count()
        self._asked: dict[int, _Asked] = {}
        self._bulk_in_flight = 0
        self._bulk_waiting: deque[_Asked] = deque()
        self._heavy = {track: HeavyLine(self._transmit) for track in TRACKS}
        self._outgoing = {track: Coalescer[bytes](partial(self._send, track)) for track in TRACKS}
        self._link = Link(Broker(url), self._listen, quiet=quiet)
        self._sweeper = asyncio.create_task(self._sweep())

    @property
    def connected(self) -> bool:
        return self._link.channel is not None

    def ask(
        self,
        request: Request[ReplyT],
        patience: float,
        on_pending: Callable[[Pending], None] | None = None,
        token: str | None = None,
    ) -> asyncio.Future[ReplyT]:
        """Fails if `patience` seconds pass with no word from a core. Cancel it to stop asking."""
        request_id = next(self._ids)
        line = frames.request_line(request_id, request, token)
        reply = asyncio.get_running_loop().create_future()
        asked = _Asked(
            request.track, line, reply_reader(type(request)), reply, patience, on_pending
        )
        self._asked[request_id] = asked
        if asked.is_heavy:
            reply.add_done_callback(lambda _: self._heavy[asked.track].leave(asked))
        if asked.track == "bulk":
            self._bulk_waiting.append(asked)
            self._admit_bulk()
        else:
            self._start(asked)
        return reply

    def tell(self, request: Request[Any], token: str | None = None) -> None:
        """Ask, for a while, without caring for the answer."""
        self.ask(request, 30, token=token).add_done_callback(
            lambda reply: reply.cancelled() or reply.exception()
        )

    async def close(self) -> None:
        self._sweeper.cancel()
        for asked in self._asked.values():
            asked.reply.cancel()
        for coalescer in self._outgoing.values():
            coalescer.cancel()
        await self._link.close()

    def _admit_bulk(self) -> None:
        while self._bulk_waiting and self._bulk_in_flight < _BULK_WINDOW:
            if not (asked := self._bulk_waiting.popleft()).reply.done():
                self._bulk_in_flight += 1
                asked.reply.add_done_callback(self._release_bulk)
                self._start(asked)

    def _release_bulk(self, _: object) -> None:
        self._bulk_in_flight -= 1
        self._admit_bulk()

    def _start(self, asked: _Asked) -> None:
        asked.give_up_at = time.monotonic() + asked.patience
        self._enqueue(asked)

    def _enqueue(self, asked: _Asked) -> None:
        if asked.is_heavy:
            asked.resend_at = float("inf")
            self._heavy[asked.track].join(asked, len(asked.line))
        else:
            self._transmit(asked)

    def _transmit(self, asked: _Asked) -> None:
        if not asked.reply.done():
            asked.resend_at = time.monotonic() + _RESEND_SECONDS
            self._outgoing[asked.track].add(asked.line, len(asked.line))

    async def _send(self, track: Track, lines: list[bytes]) -> None:
        await self._link.publish(
            REQUESTS_EXCHANGE,
            track,
            frames.pack(lines),
            content_type=frames.CONTENT_TYPE,
            user_id=self._link.broker.username,
            correlation_id=self.mailbox,
            # By then it has been resent, or its sender has given up.
            expiration=str(int(_RESEND_SECONDS * 1000)),
        )

    async def _listen(self, channel: AbstractChannel) -> None:
        # Our last connection may still own its queue. A new name also tells a core that what it
        # sent there is lost.
        if self._has_listened:
            self.mailbox = new_id()
        self._has_listened = True
        queue = await channel.declare_queue(
            private_queue(self._link.broker.username, self.mailbox),
            exclusive=True,
            arguments={"x-queue-type": "classic", "x-message-ttl": 60_000},
        )
        underlay = await channel.get_underlay_channel()
        await underlay.basic_consume(queue.name, self._receive, no_ack=True)
        asyncio.get_running_loop().call_soon(self._resend_all)

    def _resend_all(self) -> None:
        for asked in self._asked.values():
            if asked.resend_at < float("inf") and not asked.reply.done():
                self._enqueue(asked)

    async def _receive(self, message: DeliveredMessage) -> None:
        for line in frames.unpack(message.body):
            head, kind, body = line.split(b"\t", 2)
            if kind == b"step":
                if self._on_step:
                    self._on_step(frames.read_step(head), body)
            elif kind == b"news":
                if self._on_news:
                    self._on_news(body)
            elif (asked := self._asked.get(request_id := int(head))) and not asked.reply.done():
                if kind == b"pending":
                    self._hold_on(asked, Pending.model_validate_json(body))
                else:
                    del self._asked[request_id]
                    self._heard(asked)
                    _resolve(asked, kind, body)

    def _heard(self, asked: _Asked) -> None:
        """A line that moves costs those in it no patience."""
        if asked.is_heavy:
            now, line = time.monotonic(), self._heavy[asked.track]
            for behind in line.waiting:
                behind.give_up_at = max(behind.give_up_at, now + behind.patience)
            line.leave(asked)

    def _hold_on(self, asked: _Asked, pending: Pending) -> None:
        asked.trouble = None if pending.healthy else pending.reason
        if pending.healthy:
            self._heard(asked)
            mebibytes = len(asked.line) >> 20  # each makes a renewal dearer, and so rarer
            asked.resend_at = time.monotonic() + _RENEW_SECONDS + mebibytes
            asked.give_up_at = asked.resend_at + asked.patience
            if asked.on_pending:
                asked.on_pending(pending)

    async def _sweep(self) -> None:
        while True:
            await asyncio.sleep(_SWEEP_SECONDS)
            now = time.monotonic()
            # A blocked broker stalls the last send; resending would only pile up behind it.
            open_tracks = {track for track in TRACKS if self._outgoing[track].idle}
            for request_id, asked in list(self._asked.items()):
                if asked.reply.done():
                    del self._asked[request_id]
                elif now >= asked.give_up_at:
                    self._give_up(asked)
                elif now >= asked.resend_at and asked.track in open_tracks:
                    self._enqueue(asked)

    def _give_up(self, asked: _Asked) -> None:
        cause = asked.trouble or "no reach core answered; start one with `reach up` or `reach core`"
        trouble, address = self._link.trouble, self._link.broker.address
        if trouble == ALARM:
            cause = f"RabbitMQ at {address} is up, but {ALARM}; free memory or disk space there"
        elif trouble:
            cause = (
                f"RabbitMQ at {address} refused the login; check REACH_AMQP_URL"
                if self._link.login_refused
                else f"cannot reach RabbitMQ at {address} ({trouble}); "
                "start it with `reach up`, or check REACH_AMQP_URL"
            )
        doomed = [asked, *self._bulk_waiting] if asked.track == "bulk" else [asked]
        if asked.track == "bulk":
            self._bulk_waiting.clear()
        for each in doomed:
            if not each.reply.done():
                each.reply.set_exception(ReachError("unavailable", cause, retryable=True))


def _resolve(asked: _Asked, kind: bytes, body: bytes) -> None:
    try:
        if kind == b"ok":
            asked.reply.set_result(asked.read_reply(body))
        else:
            asked.reply.set_exception(ReachError(**decode(body)))
    except ValueError as error:
        message = f"the core's answer cannot be read; run the same version on both sides: {error}"
        asked.reply.set_exception(ReachError("internal", message))
