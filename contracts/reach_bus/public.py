"""The topic exchanges on which plain AMQP consumers can hear every event."""

import asyncio
from collections.abc import Iterable
from itertools import groupby

from aio_pika import DeliveryMode, ExchangeType
from aio_pika.abc import AbstractChannel

from reach_bus.link import Link
from reach_bus.topology import EVENTS_EXCHANGE, TEST_EVENTS_EXCHANGE, Broker

_CONFIRM_SECONDS = 3


class PublicTopics:
    def __init__(self, broker: Broker) -> None:
        self._link = Link(broker, _declare, confirms=True, quiet=True)

    async def publish(self, events: Iterable[tuple[bool, str, bytes]]) -> bool:
        """Send `(test, type, JSON)` events, a batch for each type. True if all were confirmed."""
        by_topic = groupby(sorted(events, key=_topic), key=_topic)
        sends = [
            self._link.publish(
                TEST_EVENTS_EXCHANGE if test else EVENTS_EXCHANGE,
                event_type,
                b"[%b]" % b",".join(text for _, _, text in batch),
                content_type="application/cloudevents-batch+json",
                delivery_mode=DeliveryMode.PERSISTENT,
            )
            for (test, event_type), batch in by_topic
        ]
        try:
            return all(await asyncio.wait_for(asyncio.gather(*sends), _CONFIRM_SECONDS))
        except TimeoutError:
            return False

    async def close(self) -> None:
        await self._link.close()


def _topic(event: tuple[bool, str, bytes]) -> tuple[bool, str]:
    return event[:2]


async def _declare(channel: AbstractChannel) -> None:
    for name in (EVENTS_EXCHANGE, TEST_EVENTS_EXCHANGE):
        await channel.declare_exchange(name, ExchangeType.TOPIC, durable=True)
