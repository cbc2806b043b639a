"""The answering side: a core takes frames from the lanes and sends to private queues."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

import structlog
from aio_pika import ExchangeType
from aio_pika.abc import AbstractChannel, AbstractIncomingMessage

from reach_bus import frames
from reach_bus.batching import Coalescer
from reach_bus.link import BROKER_ERRORS, Link
from reach_bus.topology import (
    LANES,
    REQUESTS_EXCHANGE,
    SET_ASIDE_QUEUE,
    Broker,
    lane_queue,
    private_queue,
)
from reach_contracts.requests import Lane

log = structlog.get_logger()

_SESSION = re.compile("[0-9a-f]{32}")
# Few, so that a stalled core holds little and a busy one leaves frames to the others.
_PREFETCH = 8


class Incoming(NamedTuple):
    username: str  # validated by the broker
    queue: str
    request_id: int
    op: str
    body: object
    token: str | None
    size: int


class Server:
    """`handle` gets each frame's requests; the frame is acknowledged when it returns."""

    def __init__(
        self,
        broker: Broker,
        handle: Callable[[Lane, list[Incoming]], Awaitable[None]],
        on_connect: Callable[[], None],
    ) -> None:
        self._handle = handle
        self._on_connect = on_connect
        self._outgoing: dict[str, Coalescer[bytes]] = {}
        self._consumers: list[Callable[[], Awaitable[object]]] = []
        self._link = Link(broker, self._listen)

    @property
    def connected(self) -> bool:
        return self._link.channel is not None

    def send(self, queue: str, line: bytes) -> None:
        if queue not in self._outgoing:
            self._forget_idle_queues()
            self._outgoing[queue] = Coalescer(partial(self._publish, queue))
        self._outgoing[queue].add(line, len(line))

    async def stop_listening(self) -> None:
        with contextlib.suppress(*BROKER_ERRORS):
            async with asyncio.timeout(1):
                for cancel in self._consumers:
                    await cancel()

    async def close(self) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(1):
                for coalescer in list(self._outgoing.values()):
                    await coalescer.drained()
        await self._link.close()

    def _forget_idle_queues(self) -> None:
        if len(self._outgoing) >= 1024:
            self._outgoing = {name: out for name, out in self._outgoing.items() if not out.idle}

    async def _publish(self, queue: str, lines: list[bytes]) -> None:
        await self._link.publish("", queue, frames.pack(lines), content_type=frames.CONTENT_TYPE)

    async def _listen(self, channel: AbstractChannel) -> None:
        await channel.set_qos(prefetch_count=_PREFETCH)
        exchange = await channel.declare_exchange(
            REQUESTS_EXCHANGE, ExchangeType.TOPIC, durable=True
        )
        await channel.declare_queue(
            SET_ASIDE_QUEUE,
            durable=True,
            arguments={"x-queue-type": "classic", "x-max-length": 1000},
        )
        self._consumers = []
        for lane in LANES:
            queue = await channel.declare_queue(
                lane_queue(lane),
                durable=True,
                arguments={"x-queue-type": "classic", "x-max-length-bytes": 256 << 20},
            )
            await queue.bind(exchange, lane)
            tag = await queue.consume(partial(self._receive, lane))
            self._consumers.append(partial(queue.cancel, tag))
        self._on_connect()

    async def _receive(self, lane: Lane, message: AbstractIncomingMessage) -> None:
        try:
            await self._handle(lane, await self._read(message))
        finally:
            with contextlib.suppress(*BROKER_ERRORS):
                await message.ack()

    async def _read(self, message: AbstractIncomingMessage) -> list[Incoming]:
        username, session = message.user_id, message.correlation_id
        # The broker checks `user_id` only when it is there.
        if not username or not session or not _SESSION.fullmatch(session):
            await self._set_aside(message.body, username, "no user_id or no session")
            return []
        if frames.too_large(message.body):
            most = f"{frames.MAX_FRAME_BYTES:,} bytes or {frames.MAX_FRAME_LINES:,} lines"
            await self._set_aside(message.body, username, f"the frame has over {most}; split it")
            return []
        # Derived from the identity, because `reply_to` could name anyone's queue.
        queue = private_queue(username, session)
        requests, unreadable, reason = [], [], ""
        for line in frames.unpack(message.body):
            try:
                requests.append(Incoming(username, queue, *frames.read_request(line), len(line)))
            except ValueError as error:
                unreadable.append(line)
                reason = str(error)
        if unreadable:
            await self._set_aside(frames.pack(unreadable), username, reason)
        return requests

    async def _set_aside(self, body: bytes, sender: str | None, reason: str) -> None:
        log.warning("message set aside", queue=SET_ASIDE_QUEUE, sender=sender, reason=reason)
        headers = {"sender": sender or "", "reason": reason}
        await self._link.publish("", SET_ASIDE_QUEUE, body[:65536], headers=headers)
