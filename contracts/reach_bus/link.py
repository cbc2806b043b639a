"""One connection to the broker that comes back by itself."""

import asyncio
import contextlib
import math
import random
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Iterable
from typing import Any, SupportsIndex, cast

import aio_pika
from aio_pika.abc import AbstractChannel, AbstractConnection
from aio_pika.exceptions import AMQPError, ChannelInvalidStateError
from aiormq import spec
from aiormq.connection import (
    TCPTransportFactory,
    TLSTransportFactory,
    TransportFactory,
    parse_heartbeat,
)
from aiormq.exceptions import ChannelAccessRefused, InvalidFrameError, ProbableAuthenticationError
from yarl import URL

from reach_bus.topology import Broker

BROKER_ERRORS = (AMQPError, ChannelInvalidStateError, OSError, RuntimeError)
_LOGIN_REFUSALS = (ProbableAuthenticationError, ChannelAccessRefused)
ALARM = "a memory or disk alarm has stopped it from taking messages"
_LOST = "the connection was lost"
# A broker sends something at least this often. Twice this in silence ends a connection, as AMQP
# advises; aiormq would wait 9 s. A false alarm costs only a reconnect, since senders resend.
_HEARTBEAT_SECONDS = 2
_LISTEN_SECONDS = 0.25
_CONNECT_SECONDS = 5
_PREPARE_SECONDS = 20
_RETRY_SECONDS = 0.25


class Link:
    """Calls `prepare` on a fresh channel after every connect, so an empty broker is rebuilt.

    Of several nodes it uses one, and moves to the next when that fails.
    Messages sent while it is down are dropped: senders resend and leases run out.
    """

    connection: AbstractConnection  # the latest, for `prepare` to open more channels on

    def __init__(
        self,
        broker: Broker,
        prepare: Callable[[AbstractChannel], Awaitable[None]],
        *,
        confirms: bool = False,
        quiet: bool = False,
    ) -> None:
        self.broker = broker
        self.channel: AbstractChannel | None = None
        self.trouble: str | None = None
        self.login_refused = self.vhost_refused = False  # why the latest connects failed
        self._prepare = prepare
        self._confirms = confirms
        self._quiet = quiet
        self._keeper = asyncio.create_task(self._keep())

    async def close(self) -> None:
        self._keeper.cancel()
        await asyncio.wait([self._keeper])

    async def publish(self, exchange: str, key: str, body: bytes, **properties: object) -> bool:
        """Whether the message left; with `confirms`, whether the broker took it."""
        if (channel := self.channel) is None:
            return False
        try:
            underlay = await channel.get_underlay_channel()
            await underlay.basic_publish(
                body,
                exchange=exchange,
                routing_key=key,
                properties=spec.Basic.Properties(**properties),  # type: ignore[arg-type]
            )
        except BROKER_ERRORS:
            return False
        except (Exception, asyncio.CancelledError):
            _reraise_if_ours()
            # When the socket just ends, aiormq fails what is in flight with a bare `Exception`.
            if not channel.is_closed:
                raise
            return False
        return True

    async def _keep(self) -> None:
        urls = self.broker.node_urls
        nodes = deque(random.sample(urls, len(urls)))  # spreads processes over a cluster
        failures: list[BaseException] = []
        while True:
            try:
                await self._serve(URL(nodes[0]))
                failures = [ConnectionError(_LOST)]
            except (Exception, asyncio.CancelledError) as error:
                failures.append(error)
            _reraise_if_ours()
            nodes.rotate(-1)
            if len(failures) >= len(nodes):
                self.login_refused = any(isinstance(each, _LOGIN_REFUSALS) for each in failures)
                self.vhost_refused = any(map(_refuses_the_vhost, failures))
                self._report("; ".join(dict.fromkeys(map(self._describe, failures))))
                failures = []
                await asyncio.sleep(_RETRY_SECONDS)

    async def _serve(self, url: URL) -> None:
        """Returns when a connection that was in use is lost."""
        async with _connected(url) as connection:
            lost = asyncio.Event()
            async with asyncio.timeout(_PREPARE_SECONDS):
                channel = await connection.channel(publisher_confirms=self._confirms)
                channel.close_callbacks.add(lambda *_: lost.set())
                underlay = await channel.get_underlay_channel()
                underlay.on_consumer_cancel_callbacks.add(lambda *_: lost.set())
                self.connection = connection
                await self._prepare(channel)
            self.channel = channel
            try:
                self._report(None)
                while not await _within(1, lost.wait()):
                    _reraise_if_ours()
                    # aiormq tells of a blocked connection only by not being ready.
                    self._report(None if await _within(0, underlay.connection.ready()) else ALARM)
            finally:
                self.channel = None

    def _describe(self, error: BaseException) -> str:
        if _refuses_the_vhost(error):
            return f"this user has no access to a vhost {self.broker.vhost!r}"
        if isinstance(error, TimeoutError):
            return "it did not answer in time"
        return _LOST if _only_says_that_it_ended(error) else str(error) or type(error).__name__

    def _report(self, trouble: str | None) -> None:
        if not self._quiet and bool(trouble) != bool(self.trouble):
            import structlog  # here, or every command would wait for it to load

            log = structlog.get_logger(address=self.broker.address)
            if trouble:
                log.warning("broker unavailable; retrying", error=trouble)
            else:
                log.info("broker is back")
        self.trouble = trouble


class _Socket(TransportFactory):
    """aiormq closes a socket only once its buffer is sent, which a stalled peer never allows."""

    _writer: asyncio.StreamWriter | None = None
    _silence = 0.0

    async def create(
        self, url: URL, **options: Any
    ) -> tuple[asyncio.StreamReader, asyncio.StreamWriter]:
        factory = TLSTransportFactory() if url.scheme == "amqps" else TCPTransportFactory()
        reader, self._writer = await factory.create(url, **options)
        feed = reader.feed_data

        def hear(data: Iterable[SupportsIndex]) -> None:
            self._silence = 0  # by bytes, so that a long frame on a slow line counts
            feed(data)

        reader.feed_data = hear  # type: ignore[method-assign]
        return reader, self._writer

    async def abort_after_silence(self, seconds: float) -> None:
        """Counts naps and not the clock, so time in which we were busy or paused is no silence."""
        assert self._writer
        transport = cast(asyncio.Transport, self._writer.transport)
        while self._silence < seconds and not transport.is_closing():
            # Reading stops while we are behind with what has come.
            self._silence += _LISTEN_SECONDS if transport.is_reading() else 0
            await asyncio.sleep(_LISTEN_SECONDS)
        self.abort()

    def abort(self) -> None:
        if self._writer:
            self._writer.transport.abort()


@contextlib.asynccontextmanager
async def _connected(url: URL) -> AsyncIterator[AbstractConnection]:
    # Not `aio_pika.connect`, which leaves a connection that failed for the collector to close.
    url = url.with_query({"heartbeat": _HEARTBEAT_SECONDS, **url.query})
    connection = aio_pika.Connection(url)
    socket = connection.kwargs["transport_factory"] = _Socket()
    patience = 2 * parse_heartbeat(url.query["heartbeat"]) or math.inf
    watch = None
    try:
        async with asyncio.timeout(_CONNECT_SECONDS):
            await connection.connect()
        watch = asyncio.create_task(socket.abort_after_silence(patience))
        yield connection
    finally:
        if watch:
            watch.cancel()
        deadline = asyncio.get_running_loop().call_later(1, socket.abort)
        try:
            with contextlib.suppress(Exception):
                await connection.close()
        finally:
            deadline.cancel()
            socket.abort()
            await connection.close()  # marks it closed, if the first was cut short


def _refuses_the_vhost(error: BaseException) -> bool:
    # aiormq drops the broker's code here, and raises the same type for a server that is not AMQP.
    return isinstance(error, InvalidFrameError) and "Connection.OpenOk" in str(error)


def _only_says_that_it_ended(error: BaseException) -> bool:
    """aiormq has several ways to, depending on what it was doing when the socket closed."""
    endings = (StopAsyncIteration, asyncio.CancelledError, ChannelInvalidStateError)
    is_bare = type(error) is Exception and not error.args
    return is_bare or isinstance(error, endings) or isinstance(error.__cause__, StopAsyncIteration)


async def _within(seconds: float, event: Awaitable[object]) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event
            return True
    return False


def _reraise_if_ours() -> None:
    """aiormq cancels what awaits a closing channel, and can turn our own cancel into an error."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
