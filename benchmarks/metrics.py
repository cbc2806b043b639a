"""What metrics cost: a scrape of a large installation, and the counting in the writer."""

import time
import timeit
from datetime import UTC, datetime

import httpx2

from benchmarks import relay
from benchmarks.figures import Figure
from reach_coordinator.testing import Stack
from reach_core.domain.rows import Entry
from reach_core.domain.unit import Unit
from reach_core.telemetry.metrics import Tally

TASKS = 1_000_000
COPY_TASK = """
INSERT INTO tasks SELECT copy.* FROM tasks t, generate_series(1, $1::int) n,
LATERAL json_populate_record(t, json_build_object('id', lpad(to_hex(n), 32, '0'))) copy
"""
OWE_STEPS = """
INSERT INTO steps (task_id, agent, seq, type, priority, status, failures, crashes, runs, depth,
                   simulated)
SELECT id, 'parse', 2, 'relay.new', 2, 'ready', 0, 0, 0, 0, false FROM tasks LIMIT $1
"""


async def costs(bench):
    move = Entry("id", 1, "move", "relay.parsed", "parse", None, "new", False, "{}", None)
    unit, tally = Unit(datetime.now(UTC), None, "core", entries=[move] * 200), Tally(None)
    runs = timeit.repeat(lambda: tally.count(unit), number=100, repeat=5)
    yield Figure("Counting a transition", [run / 20_000 * 1e9 for run in runs], "ns")

    async with Stack(bench.services, bench.folder, relay.project(64), agents=False) as stack:
        await stack.reach.submit("relay", {})
        await stack.sql(COPY_TASK, TASKS)
        url, token = await stack.start_server(), await stack.reach.create_token("bench", "viewer")
        async with httpx2.AsyncClient(headers={"Authorization": f"Bearer {token}"}) as http:

            async def scrape():
                began = time.perf_counter()
                (await http.get(f"{url}/metrics", timeout=30)).raise_for_status()
                return (time.perf_counter() - began) * 1000

            yield Figure("Scrape, a million tasks", [await scrape() for _ in range(9)], "ms")
            await stack.sql(OWE_STEPS, TASKS)
            yield Figure("  all of them in the backlog", [await scrape() for _ in range(9)], "ms")
