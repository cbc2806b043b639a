"""With a million finished tasks stored: the relay, the command line and the console."""

import asyncio

import httpx2

from benchmarks import relay
from benchmarks.figures import Figure
from benchmarks.stopwatch import command, seconds_of
from reach_coordinator.testing import Stack

TASKS = 1_000_000
# Copies of one real task and its log, one a second up to now, each with a key. The oldest three
# were cancelled, to be a state that is hard to find.
FILL = """
WITH made AS (
    SELECT n, to_hex((extract(epoch FROM at) * 1e6)::bigint) || left(md5(n::text), 19) AS id, at,
           CASE WHEN n <= 3 THEN 'cancelled' ELSE 'done' END AS state
    FROM generate_series(1, $1::int) n, LATERAL (SELECT now() - ($1 - n) * interval '1s' AS at) t
), copies AS (
    INSERT INTO tasks
    SELECT copy.* FROM made, tasks t, json_populate_record(t, json_build_object(
        'id', made.id, 'key', 'key-' || n, 'state', made.state, 'created_at', at
    )) copy
), named AS (
    INSERT INTO names SELECT 'key-' || n, 'relay', false, id FROM made
), spared AS (
    UPDATE public_cursor SET position = position + 4 * $1
), moved AS (
    UPDATE head SET position = position + 4 * $1
)
INSERT INTO events (position, at, task_id, seq, kind, type, agent, cause, previous, test, data)
SELECT 4 * n + seq, e.at, id, seq, kind, CASE WHEN seq = 4 THEN 'relay.' || state ELSE type END,
       agent, cause, previous, test, data
FROM made, events e
"""


async def with_a_million(bench):
    files = relay.project(256)
    async with (
        Stack(bench.services, bench.folder / "empty", files, cores=2) as empty,
        Stack(bench.services, bench.folder / "full", files, cores=2) as full,
    ):
        await relay.relay_one(full.reach)
        await full.kill("core")  # the fill holds `head` for longer than a core would wait
        await full.sql(FILL, TASKS)
        await full.sql("VACUUM ANALYZE")
        await asyncio.gather(full.start_core(), full.start_core())
        assert sum(each.tasks for each in await full.reach.counts()) == TASKS + 1
        await full.sql("CHECKPOINT")

        shares = []
        for _ in range(bench.rounds):
            few, many = [await relay.throughput(each.reach, 15_000) for each in (empty, full)]
            shares.append(100 * many / few)
        yield Figure("Relay with a million finished tasks, against none", shares, "%", 90, 100)

        [middle] = await full.reach.tasks(key=f"key-{TASKS // 2}")
        login = {"authorization": f"Bearer {await full.reach.create_token('bench', 'viewer')}"}
        async with httpx2.AsyncClient(base_url=await full.start_server(), headers=login) as http:

            def page(path):
                async def fetch():
                    (await http.get(path)).raise_for_status()

                return fetch

            views = {
                "reach tasks list": command(full, "tasks", "list"),
                "reach tasks list, a rare state": command(
                    full, "tasks", "list", "--state=cancelled"
                ),
                "reach tasks show": command(full, "tasks", "show", middle.id),
                "console: the workflow": page("/"),
                "console: tasks in a rare state": page("/tasks?state=cancelled"),
                "console: one task": page(f"/tasks/{middle.id}"),
                "/metrics": page("/metrics"),
            }
            for name, view in views.items():
                yield Figure(f"  {name}", await seconds_of(view), "s", 1, 0.3, ceiling=True)
