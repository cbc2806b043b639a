"""One connection to the broker that comes back by itself."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable

import aio_pika
import structlog
from aio_pika.abc import AbstractChannel
from aio_pika.exceptions import AMQPError, ChannelInvalidStateError
from aiormq import spec
from yarl import URL

from reach_bus.topology import Broker

log = structlog.get_logger()

BROKER_ERRORS = (AMQPError, ChannelInvalidStateError, OSError, RuntimeError)
NO_VHOST = "this user has no access to a vhost"
# Short, so that a half-open connection is noticed in seconds and not in minutes.
_HEARTBEAT_SECONDS = 5
_CONNECT_SECONDS = 10
_RETRY_SECONDS = 0.25


class Link:
    """Calls `prepare` on a fresh channel after every connect, so an empty broker is rebuilt.

    Messages sent while it is down are dropped: senders resend and leases run out.
    """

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
        self._prepare = prepare
        self._confirms = confirms
        self._quiet = quiet
        self._keeper = asyncio.create_task(self._keep())

    async def close(self) -> None:
        self._keeper.cancel()
        await asyncio.wait([self._keeper])

    async def publish(self, exchange: str, key: str, body: bytes, **properties: object) -> bool:
        """Whether the message left; with `confirms`, whether the broker took it."""
        if self.channel is None:
            return False
        try:
            channel = await self.channel.get_underlay_channel()
            await channel.basic_publish(
                body,
                exchange=exchange,
                routing_key=key,
                properties=spec.Basic.Properties(**properties),  # type: ignore[arg-type]
            )
        except BROKER_ERRORS:
            return False
        except asyncio.CancelledError:
            _reraise_if_ours()
            return False
        return True

    async def _keep(self) -> None:
        while True:
            try:
                await self._serve()
            except Exception as error:
                self._report(error)
            except asyncio.CancelledError:
                _reraise_if_ours()
            await asyncio.sleep(_RETRY_SECONDS)

    async def _serve(self) -> None:
        url = URL(self.broker.url)
        url = url.with_query({"heartbeat": _HEARTBEAT_SECONDS, **url.query})
        connection = await aio_pika.connect(url, timeout=_CONNECT_SECONDS)
        try:
            lost = asyncio.Event()
            async with asyncio.timeout(_CONNECT_SECONDS):
                channel = await connection.channel(publisher_confirms=self._confirms)
                channel.close_callbacks.add(lambda *_: lost.set())
                underlay = await channel.get_underlay_channel()
                underlay.on_consumer_cancel_callbacks.add(lambda *_: lost.set())
                await self._prepare(channel)
            if self.trouble and not self._quiet:
                log.info("broker is back", address=self.broker.address)
            self.channel, self.trouble = channel, None
            await lost.wait()
            raise ConnectionError("the connection was lost")
        finally:
            self.channel = None
            with contextlib.suppress(*BROKER_ERRORS):
                await asyncio.wait_for(connection.close(), 1)

    def _report(self, error: Exception) -> None:
        trouble = str(error) or type(error).__name__
        if "Connection.OpenOk" in trouble:
            trouble = f"{NO_VHOST} {self.broker.vhost!r}"
        if self.trouble is None and not self._quiet:
            log.warning("broker unavailable; retrying", address=self.broker.address, error=trouble)
        self.trouble = trouble


def _reraise_if_ours() -> None:
    """aiormq cancels whatever awaits a closing channel; that is not a request for us to stop."""
    if (task := asyncio.current_task()) and task.cancelling():
        raise asyncio.CancelledError
