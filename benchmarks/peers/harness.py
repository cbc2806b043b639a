"""What the peers share: addresses, the payload, tables and timing.

The relay: a task passes three no-op stages. Each stage's completion is stored durably
before the next starts. Throughput runs from the first submit to the last completion.
"""

import contextlib
import json
import os
import socket
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator

PG = os.environ.get("PG_URL", "")
AMQP = os.environ.get("AMQP_URL", "")
TASKS = int(os.environ.get("TASKS", "2000"))
PROBES = int(os.environ.get("PROBES", "100"))
STAGES = ("parse", "fulfil", "ship")
PAYLOAD = {"text": "2 blue mugs and a kettle to Leeds by Friday. " * 5, "customer": "c-1042"}

TABLES = """
DROP TABLE IF EXISTS relay_task, relay_history;
CREATE TABLE relay_task (id uuid PRIMARY KEY, stage int NOT NULL, data jsonb NOT NULL);
CREATE TABLE relay_history (
    seq bigserial PRIMARY KEY, task uuid NOT NULL, stage int NOT NULL,
    at timestamptz NOT NULL DEFAULT now(), data jsonb NOT NULL);
CREATE INDEX ON relay_history (task);
"""
ADVANCE = """
WITH moved AS (
    INSERT INTO relay_task AS t VALUES ({0}, {1}, {2})
    ON CONFLICT (id) DO UPDATE SET stage = excluded.stage WHERE t.stage = excluded.stage - 1
    RETURNING id, stage, data)
INSERT INTO relay_history (task, stage, data) SELECT * FROM moved
"""
DONE = "SELECT count(*) FROM relay_task WHERE stage = 3"


def port_of(server: str) -> int:
    """A free port on loopback, which the processes that this one starts inherit."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(os.environ.setdefault(f"PEER_{server}_PORT", str(probe.getsockname()[1])))


def wait_for(port: int, seconds: float = 60) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with contextlib.suppress(ConnectionError), socket.create_connection(("127.0.0.1", port)):
            return
        time.sleep(0.1)
    sys.exit(f"nothing listens on port {port} after {seconds} s")


@contextlib.contextmanager
def workers(*commands: list[str], warmup: float = 5) -> Iterator[None]:
    """Each command is a module and its arguments."""
    running = [subprocess.Popen([sys.executable, "-m", *command]) for command in commands]
    try:
        time.sleep(warmup)
        yield
    finally:
        for process in running:
            process.kill()
            process.wait()


def report(name: str, seconds: float, latencies: list[float]) -> None:
    print(
        json.dumps(
            {
                "system": name,
                "tasks": TASKS,
                "tasks_per_s": round(TASKS / seconds, 1),
                "idle_p50_ms": round(statistics.median(latencies) * 1000, 1),
            }
        )
    )
