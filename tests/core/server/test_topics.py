"""The core decides who is owed an event, and must read a pattern just as RabbitMQ does."""

import random

import aio_pika

from reach_contracts.names import matches_topic, new_id

WORDS = ["a", "b", "A", "ab", "a-b", "订单"]


def dotted(rng, words, count):
    return sorted({".".join(rng.choices(words, k=rng.randint(1, 5))) for _ in range(count)})


async def test_patterns_match_what_the_broker_would_deliver(services):
    rng = random.Random(1)
    patterns = dotted(rng, [*WORDS, *"***###"], 80)
    types = dotted(rng, [*WORDS, *"aaabbb"], 150)
    async with await aio_pika.connect(services.amqp_url) as connection:
        channel = await connection.channel()
        exchange = await channel.declare_exchange(new_id(), "topic", auto_delete=True)
        queues = {pattern: await channel.declare_queue(exclusive=True) for pattern in patterns}
        for pattern, queue in queues.items():
            await queue.bind(exchange, pattern)
        for type in types:
            await exchange.publish(aio_pika.Message(b""), type, mandatory=False)
        delivered = set()
        for pattern, queue in queues.items():
            while message := await queue.get(no_ack=True, fail=False):
                delivered.add((pattern, message.routing_key))
    assert delivered == {(p, t) for p in patterns for t in types if matches_topic([p], t)}
    assert 500 < len(delivered) < len(patterns) * len(types) / 2
