"""Celery on RabbitMQ with late acks and confirms; one statement a stage, no outbox."""

import functools
import json
import time
import uuid

import psycopg
from celery import Celery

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

SQL = ADVANCE.format("%s", "%s", "%s")
app = Celery("relay_celery", broker=AMQP)
app.conf.update(
    task_acks_late=True,
    task_ignore_result=True,
    worker_prefetch_multiplier=128,
    worker_enable_remote_control=False,
    broker_transport_options={"confirm_publish": True},
)


@functools.cache
def database() -> psycopg.Connection:
    return psycopg.connect(PG, autocommit=True)


@app.task(name="advance")
def advance(message: dict, stage: int) -> None:
    database().execute(SQL, (message["id"], stage, json.dumps(message)))
    if stage < len(STAGES):
        advance.apply_async((message, stage + 1), queue=f"celery.{STAGES[stage]}")


def submit() -> str:
    message = {"id": str(uuid.uuid4()), **PAYLOAD}
    advance(message, 0)
    return message["id"]


if __name__ == "__main__":
    db = database()
    db.execute(TABLES)
    flags = f"celery -q -A {__spec__.name} worker -P solo -l error"
    flags += " --without-gossip --without-mingle"
    with workers(*([*flags.split(), "-Q", f"celery.{stage}"] for stage in STAGES)):
        start = time.perf_counter()
        for _ in range(TASKS):
            submit()
        while db.execute(DONE).fetchone()[0] < TASKS:
            time.sleep(0.1)
        seconds, latencies = time.perf_counter() - start, []
        for _ in range(PROBES):
            start = time.perf_counter()
            task = submit()
            while (
                db.execute("SELECT stage FROM relay_task WHERE id = %s", (task,)).fetchone()[0] < 3
            ):
                time.sleep(0.001)
            latencies.append(time.perf_counter() - start)
    report("celery+psycopg", seconds, latencies)
