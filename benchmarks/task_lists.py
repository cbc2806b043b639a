"""`python -m benchmarks.task_lists [TASKS]`: counting and finding among a million tasks."""

import asyncio
import statistics
import sys
import tempfile
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

from reach_coordinator.local.services import Services
from reach_coordinator.testing import Stack

TASKS = int(sys.argv[1]) if sys.argv[1:] else 1_000_000
PROJECT = """
[workflows.order]
start = "open"
states = { open = ["shipped", "failed"], shipped = [], failed = [] }
waits = { open = "order.go" }
fields = ["customer", "region"]
"""
# One a second up to now. The oldest three are failed, and the next three still open.
# The older half go to Leeds and the newer to 上海. Odd ones are north, and even ones are mugs.
FILL = """
WITH made AS (
    SELECT n, now() - ($1 - n) * interval '1 second' AS at,
           CASE WHEN n <= 3 THEN 'failed' WHEN n <= 6 THEN 'open' ELSE 'shipped' END AS state
    FROM generate_series(1, $1::int) n
), copies AS (
    INSERT INTO tasks
    SELECT copy.* FROM made, tasks t, json_populate_record(t, json_build_object(
        'id', to_hex((extract(epoch FROM at) * 1e6)::bigint) || left(md5(n::text), 19),
        'key', 'order-' || n, 'state', made.state, 'final', made.state <> 'open', 'created_at', at,
        'acts_for', json_build_object('id', CASE WHEN n % 10 = 0 THEN 'u' || n ELSE 'many' END),
        'input', json_build_object(
            'customer', 'c' || n % 50000,
            'region', (ARRAY['south', 'north'])[n % 2 + 1],
            'text', format(
                'Please send %s blue %s and a kettle by Friday, to %s High Street, %s. Thank you',
                n % 9, (ARRAY['mugs', 'jugs'])[n % 2 + 1], n % 200,
                CASE WHEN n < $1 / 2 THEN 'Leeds' ELSE '上海市浦东新区' END
            )
        )
    )) copy
    RETURNING id, key, state
), named AS (
    INSERT INTO names SELECT key, 'order', false, id FROM copies
)
INSERT INTO events (position, at, task_id, seq, kind, type, agent, test, data)
SELECT position + row_number() OVER (), now(), id, 1, 'move', 'order.' || state, 'x', false, '{}'
FROM copies, head
"""
# The public topics are spared the million; the census and the index are not.
ANNOUNCE = """
WITH spared AS (UPDATE public_cursor SET position = position + $1)
UPDATE head SET position = position + $1
"""


async def measure(services, folder):
    async with Stack(services, folder, {"reach.toml": PROJECT}) as stack:
        reach = stack.reach
        first = await reach.submit("order", {"text": "2 blue mugs and a kettle to Leeds " * 8})
        await stack.sql(FILL, TASKS)
        began = time.monotonic()
        await stack.sql(ANNOUNCE, TASKS)
        assert sum(each.tasks for each in await reach.counts()) == TASKS + 1
        print(f"the census took {(time.monotonic() - began) / TASKS * 1e6:.1f} µs for each task")
        began = time.monotonic()
        await reach.tasks(where={"region": "north"})
        print(f"the index took {(time.monotonic() - began) / TASKS * 1e6:.1f} µs for each task")

        now = datetime.now(UTC)
        [middle] = await reach.tasks(key=f"order-{TASKS // 2}")
        filters = {
            "no filter": {},
            "a common state": {"workflow": "order", "state": "shipped"},
            "a rare final state": {"state": "failed"},
            "a rare open state": {"state": "open"},
            "a page in the middle": {"state": "shipped", "before": middle.id},
            "a key": {"key": "order-17"},
            "a parent": {"parent_id": first.id},
            "until long ago": {"until": now - timedelta(seconds=TASKS - 200)},
            "since, with no match": {"since": now + timedelta(days=1)},
            "a common user": {"user": "many"},
            "a rare user": {"user": "u10"},
            "an absent user": {"user": "nobody"},
            "unfinished": {"unfinished": True},
            "real": {"test": False},
            "tests, with no match": {"test": True},
            "a common field": {"where": {"region": "north"}},
            "a rare field": {"where": {"customer": "c17"}},
            "an absent field": {"where": {"customer": "acme"}},
            "a common word": {"search": "kettle"},
            "a word of the older half": {"search": "leeds"},
            "a Chinese word": {"search": "上海"},
            "a rare word": {"search": "order-1042"},
            "an absent word": {"search": "teapot"},
            "common, but never both": {"search": "mugs", "where": {"region": "north"}},
            "five words, never all": {"search": "blue mugs jugs kettle friday"},
            "common and rare": {"search": "kettle", "user": "many", "state": "failed"},
            "a word, in the middle": {"search": "kettle", "before": middle.id},
            "a word, long ago": {"search": "kettle", "until": now - timedelta(seconds=TASKS - 200)},
        }
        for statistics_are in ("stale", "fresh"):
            print(f"with {statistics_are} statistics, median and worst of five")
            await report("counts", reach.counts)
            for name, given in filters.items():
                await report(name, reach.tasks, **given)
            await stack.sql("ANALYZE")


async def report(name, ask, **given):
    times = []
    for _ in range(5):
        began = time.monotonic()
        rows = await ask(**given)
        times.append((time.monotonic() - began) * 1000)
    print(f"  {name:26}{statistics.median(times):6.0f} ms{max(times):6.0f} ms{len(rows):4} rows")


async def main():
    with tempfile.TemporaryDirectory() as folder:
        async with Services(Path(folder)) as services:
            await measure(services, Path(folder, "listing"))


if __name__ == "__main__":
    asyncio.run(main())
