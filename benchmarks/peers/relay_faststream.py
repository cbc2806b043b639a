"""FastStream + asyncpg, as a careful team writes it by hand: one statement a stage, no outbox."""

import asyncio
import json
import sys
import time
import uuid

import asyncpg
import uvloop
from faststream.rabbit import Channel, RabbitBroker, RabbitQueue

from benchmarks.peers.harness import (
    ADVANCE,
    AMQP,
    DONE,
    PAYLOAD,
    PG,
    PROBES,
    STAGES,
    TABLES,
    TASKS,
    report,
    workers,
)

SQL = ADVANCE.format("$1", "$2", "$3")
QUEUES = [RabbitQueue(f"relay.{stage}", durable=True) for stage in STAGES]


async def keep_session(_: asyncpg.Connection) -> None:
    """Skip the pool's reset round trip."""


async def connect() -> tuple[RabbitBroker, asyncpg.Pool]:
    broker = RabbitBroker(AMQP, logger=None, default_channel=Channel(prefetch_count=128))
    return broker, await asyncpg.create_pool(PG, min_size=4, max_size=4, reset=keep_session)


async def work(index: int) -> None:
    broker, pool = await connect()

    @broker.subscriber(QUEUES[index])
    async def stage(message: dict) -> None:
        await pool.execute(SQL, message["id"], index + 1, json.dumps(message))
        if index + 1 < len(QUEUES):
            await broker.publish(message, QUEUES[index + 1], persist=True)

    await broker.start()
    await asyncio.Future()


async def main() -> None:
    broker, pool = await connect()
    await pool.execute(TABLES)
    await broker.connect()

    async def submit() -> str:
        message = {"id": str(uuid.uuid4()), **PAYLOAD}
        await pool.execute(SQL, message["id"], 0, json.dumps(message))
        await broker.publish(message, QUEUES[0], persist=True)
        return message["id"]

    with workers(*([__spec__.name, str(index)] for index in range(3))):
        start = time.perf_counter()
        for first in range(0, TASKS, 100):
            await asyncio.gather(*(submit() for _ in range(min(100, TASKS - first))))
        while await pool.fetchval(DONE) < TASKS:
            await asyncio.sleep(0.1)
        seconds, latencies = time.perf_counter() - start, []
        for _ in range(PROBES):
            start = time.perf_counter()
            task = await submit()
            while await pool.fetchval("SELECT stage FROM relay_task WHERE id = $1", task) < 3:
                await asyncio.sleep(0.001)
            latencies.append(time.perf_counter() - start)
    await broker.stop()
    report("faststream+asyncpg", seconds, latencies)


uvloop.run(work(int(sys.argv[1])) if sys.argv[1:] else main())
