"""The answering side: a core takes frames from the tracks and sends to private queues."""

import asyncio
import contextlib
import re
from collections.abc import Awaitable, Callable
from functools import partial
from typing import NamedTuple

import structlog
from aio_pika import ExchangeType
from aio_pika.abc import AbstractChannel
from aio_pika.exceptions import ChannelPreconditionFailed
from aiormq.abc import DeliveredMessage
from pamqp.common import FieldTable

from reach_bus import frames
from reach_bus.coalescer import Coalescer
from reach_bus.link import BROKER_ERRORS, Link
from reach_bus.management import Management
from reach_bus.topology import (
    REQUESTS_EXCHANGE,
    SET_ASIDE_QUEUE,
    TRACKS,
    private_queue,
    track_queue,
)
from reach_contracts.requests import Track

log = structlog.get_logger()

_SESSION = re.compile("[0-9a-f]{32}")
# Few, so that a stalled core holds little and a busy one leaves frames to the others.
_PREFETCH = 8
# Senders have resent long before. A message whose properties cannot be decoded breaks the
# connection of each core that gets it, and only its expiry ends that.
_TRACK_LIMITS = {"x-max-length-bytes": 256 << 20, "x-message-ttl": 5000}


class Frame(NamedTuple):
    track: Track
    username: str  # validated by the broker
    queue: str
    requests: list[frames.RawRequest]


class Server:
    """A frame is acknowledged when `handle` returns."""

    def __init__(
        self,
        management: Management,
        handle: Callable[[Frame], Awaitable[None]],
        on_connect: Callable[[], None],
    ) -> None:
        self._management = management
        self._handle = handle
        self._on_connect = on_connect
        self._outgoing: dict[str, Coalescer[bytes]] = {}
        self._consumers: list[Callable[[], Awaitable[object]]] = []
        self._link = Link(management.broker, self._listen)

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
        await channel.declare_exchange(REQUESTS_EXCHANGE, ExchangeType.TOPIC, durable=True)
        replicated = await self._management.is_cluster()
        await self._declare(SET_ASIDE_QUEUE, {"x-max-length": 1000}, replicated)
        underlay = await channel.get_underlay_channel()
        self._consumers = []
        for track in TRACKS:
            await self._declare(queue := track_queue(track), _TRACK_LIMITS, replicated)
            await underlay.queue_bind(queue, REQUESTS_EXCHANGE, track)
            await underlay.basic_consume(queue, partial(self._receive, track), consumer_tag=track)
            self._consumers.append(partial(underlay.basic_cancel, track))
        self._on_connect()

    async def _declare(self, queue: str, limits: dict[str, int], replicated: bool) -> None:
        """A classic queue is faster, but is lost with its node and cannot be made again elsewhere.

        One from before the broker became a cluster is replaced. A quorum queue is always kept.
        """
        arguments: FieldTable = {"x-queue-type": "quorum" if replicated else "classic", **limits}
        try:
            async with self._link.connection.channel() as channel:  # a refusal closes it
                await channel.declare_queue(queue, durable=True, arguments=arguments)
        except ChannelPreconditionFailed:
            if replicated:
                async with self._link.connection.channel() as channel:
                    await channel.queue_delete(queue)
                    await channel.declare_queue(queue, durable=True, arguments=arguments)

    async def _receive(self, track: Track, message: DeliveredMessage) -> None:
        try:
            if frame := await self._read(track, message):
                await self._handle(frame)
        except Exception as error:  # aiormq would tell only its own logger
            log.error("a frame could not be handled", exc_info=error)
        with contextlib.suppress(Exception):  # if the channel has closed, it is delivered again
            await message.channel.basic_ack(message.delivery_tag or 0, wait=False)

    async def _read(self, track: Track, message: DeliveredMessage) -> Frame | None:
        properties = message.header.properties
        username, session = properties.user_id, properties.correlation_id
        # The broker checks `user_id` only when it is there.
        if not username or not session or not _SESSION.fullmatch(session):
            await self._set_aside(message.body, username, "no user_id or no session")
            return None
        if frames.too_large(message.body):
            most = f"{frames.MAX_FRAME_BYTES:,} bytes or {frames.MAX_FRAME_LINES:,} lines"
            await self._set_aside(message.body, username, f"the frame has over {most}; split it")
            return None
        requests, unreadable, reason = [], [], ""
        for line in frames.unpack(message.body):
            try:
                requests.append(frames.read_request(line))
            except ValueError as error:
                unreadable.append(line)
                reason = str(error)
        if unreadable:
            await self._set_aside(frames.pack(unreadable), username, reason)
        # Derived from the identity, because `reply_to` could name anyone's queue.
        return Frame(track, username, private_queue(username, session), requests)

    async def _set_aside(self, body: bytes, sender: str | None, reason: str) -> None:
        log.warning("message set aside", queue=SET_ASIDE_QUEUE, sender=sender, reason=reason)
        headers = {"sender": sender or "", "reason": reason}
        await self._link.publish("", SET_ASIDE_QUEUE, body[:65536], headers=headers)
