"""A sender that writes its own frames, and so skips every check of the SDK."""

import asyncio
import contextlib
import itertools
import json
from collections import defaultdict

import aio_pika

from reach_bus.topology import REQUESTS_EXCHANGE, Broker, private_queue
from reach_contracts.names import new_id


class Wire:
    def __init__(self, url):
        self._url = url
        self._username, self.session = Broker(url).username, new_id()
        self._ids = itertools.count(1)
        self._replies = defaultdict(asyncio.Future)
        self.queue_name = private_queue(self._username, self.session)

    @classmethod
    @contextlib.asynccontextmanager
    async def open(cls, url, *, reading=True):
        wire = cls(url)
        async with await aio_pika.connect(url) as connection:
            wire.channel = await connection.channel()
            queue = await wire.channel.declare_queue(wire.queue_name, durable=True)
            if reading:
                await queue.consume(wire._receive, no_ack=True)
            yield wire

    def line(self, op, body, token=None):
        """A request's id and its line. `body` is a value, or the bytes to put in its place."""
        request_id = next(self._ids)
        head = f"{request_id}\t{op}\t{json.dumps(token) if token else ''}\t".encode()
        return request_id, head + (body if isinstance(body, bytes) else json.dumps(body).encode())

    async def send(self, frame):
        exchange = await self.channel.get_exchange(REQUESTS_EXCHANGE, ensure=False)
        message = aio_pika.Message(frame, user_id=self._username, correlation_id=self.session)
        await exchange.publish(message, "work")

    async def ask(self, op, body, token=None):
        [reply] = await self.ask_all([(op, body, token)])
        return reply

    async def ask_all(self, requests):
        """In one frame. Each reply is the first that comes: `ok`, `error` or `pending`."""
        lines = dict(self.line(*request) for request in requests)
        await self.send(b"\n".join(lines.values()))
        return await asyncio.wait_for(asyncio.gather(*(self._replies[id] for id in lines)), 30)

    async def _receive(self, message):
        for line in message.body.decode().split("\n"):
            id, kind, body = line.split("\t")
            if kind != "step" and not (waiting := self._replies[int(id)]).done():
                waiting.set_result({kind: json.loads(body)})


def code(reply):
    return reply["error"]["code"] if "error" in reply else "ok" if "ok" in reply else "pending"
