"""With 100,000 timers pending: how late due ones fire, and whether the relay keeps its speed."""

import asyncio
import statistics

from rich.console import Console
from rich.table import Table

from benchmarks import relay
from reach_coordinator.testing import Stack, eventually

PENDING, RELAYED = 100_000, 5_000
PROBES_PER_SECOND, PROBE_SECONDS = 100, 2
WAITING = """
[workflows.{name}]
start = "waiting"
states = {{ waiting = ["late"], late = [] }}
timeouts.waiting = {{ after = "{seconds}s", to = "late" }}
"""
# From the start of the transaction that set the timer to the log entry of its firing.
LATENESS = """
SELECT extract(epoch FROM e.at - t.created_at)::float - $2
FROM tasks t JOIN events e ON task_id = id
WHERE id = ANY($1) AND e.type = 'probe.late'
"""
COPY_THE_SLEEPER = """
WITH copies AS (
    INSERT INTO tasks
    SELECT copy.* FROM tasks t, generate_series(1, $1) n, json_populate_record(
        t, json_build_object('id', left(t.id, 13) || left(md5(n::text), 19))
    ) copy
    RETURNING id
)
INSERT INTO timers SELECT id, due_at + random() * interval '1 day', kind, data FROM copies, timers
"""


def project():
    files = relay.project(concurrency=256)
    files["reach.toml"] += WAITING.format(name="sleeper", seconds=86400)
    files["reach.toml"] += WAITING.format(name="probe", seconds=PROBE_SECONDS)
    return files


async def set_timers(stack):
    await stack.reach.submit("sleeper", {})
    await stack.sql(COPY_THE_SLEEPER, PENDING - 1)
    assert await stack.sql("SELECT FROM timers HAVING count(*) = $1", PENDING)


async def lateness(stack, until):
    """Of each timer that is set, at a steady rate, until a job ends."""
    job, submits = asyncio.ensure_future(until), []
    while not job.done():
        submits.append(asyncio.ensure_future(stack.reach.submit("probe", {})))
        await asyncio.sleep(1 / PROBES_PER_SECOND)
    await job
    ids = [task.id for task in await asyncio.gather(*submits)]

    async def all_fired():
        rows = await stack.sql(LATENESS, ids, PROBE_SECONDS)
        return len(rows) == len(ids) and sorted(seconds for (seconds,) in rows)

    return await eventually(all_fired, every=0.5)


async def relay_rate(stack):
    return await relay.throughput(stack.reach, RELAYED, 1000)


async def run(services, folder, rounds=3):
    """Two like stacks take turns, so that both meet the same noise."""
    async with (
        Stack(services, folder / "empty", project(), cores=2) as empty,
        Stack(services, folder / "full", project(), cores=2) as full,
    ):
        await set_timers(full)
        await measure(empty, full, rounds)


async def measure(empty, full, rounds):
    rates = [(await relay_rate(empty), await relay_rate(full)) for _ in range(rounds)]
    speeds = Table("timers pending", "tasks a second", "range", title="Relay")
    for pending, each in zip((0, PENDING), zip(*rates, strict=True), strict=True):
        spread = f"{min(each):,.0f}-{max(each):,.0f}"
        speeds.add_row(f"{pending:,}", f"{statistics.median(each):,.0f}", spread)
    Console(width=110).print(speeds)
    delays = Table("cores", "timers", "p50 ms", "p99 ms", "max ms", title="Lateness of due timers")
    for load, job in (
        ("idle", lambda: asyncio.sleep(3)),
        ("relaying", lambda: relay.throughput(full.reach, 2 * RELAYED, 1000)),
    ):
        late = await lateness(full, job())
        points = (late[int(share * (len(late) - 1))] for share in (0.5, 0.99, 1))
        delays.add_row(load, str(len(late)), *(f"{seconds * 1000:.0f}" for seconds in points))
    Console(width=110).print(delays)
