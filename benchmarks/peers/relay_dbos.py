"""DBOS: a durable workflow of three steps, run in the caller's process (no broker hop)."""

import time
from concurrent.futures import ThreadPoolExecutor

from dbos import DBOS

from benchmarks.peers.harness import PAYLOAD, PG, PROBES, STAGES, TASKS, report

DBOS(config={"name": "relay", "system_database_url": PG, "log_level": "ERROR"})


@DBOS.step()
def stage(message: dict) -> dict:
    return message


@DBOS.workflow()
def relay(message: dict) -> dict:
    for _ in STAGES:
        message = stage(message)
    return message


def timed(_: int) -> float:
    start = time.perf_counter()
    relay(PAYLOAD)
    return time.perf_counter() - start


DBOS.launch()
latencies = [timed(probe) for probe in range(PROBES)]
begin = time.perf_counter()
with ThreadPoolExecutor(2) as threads:
    list(threads.map(timed, range(TASKS)))
report("dbos", time.perf_counter() - begin, latencies)
DBOS.destroy()
