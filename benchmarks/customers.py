"""What waiting customers cost everyone else, and how soon one gets its turn behind another."""

import asyncio
import contextlib
import itertools
import time

import psutil
from rich.console import Console
from rich.table import Table

from reach_coordinator.testing import Stack, eventually
from tests.support.receiver import Receiver

CROWDS, BACKLOG, RATE = (0, 1000, 100_000), 10_000, 200
CONFIG = """
[workflows.job]
start = "new"
states = {{ new = ["done"], done = [] }}

[agents.worker]
run = "caller:agent"
concurrency = 2000
may_subscribe = ["job.new"]
may_enter = ["job.done"]
may_call = ["*"]

[limits.crowded]
{limit}
queue = 1_000_000

[tools.limited]
kind = "http"
url = "{url}/limited"
effect = "read"
limits = ["crowded"]

[tools.unrelated]
kind = "http"
url = "{url}/unrelated"
effect = "read"
"""
CALLER = """
from reach_agents import Agent

agent = Agent("worker")

@agent.on("job.new")
async def run(event, ctx):
    for number in range(event.data["calls"]):
        await ctx.call("limited", {"shop": event.data["shop"], "number": number})
    ctx.transition("done")
"""


@contextlib.asynccontextmanager
async def project(services, folder, limit, cores=1):
    async with Receiver() as receiver:
        files = {"reach.toml": CONFIG.format(limit=limit, url=receiver.url), "caller.py": CALLER}
        async with Stack(services, folder, files, cores=cores) as stack:
            yield stack, receiver


async def submit(stack, shops, calls):
    shops = iter(shops)
    while batch := list(itertools.islice(shops, 1000)):
        await asyncio.gather(
            *(stack.reach.submit("job", {"shop": s, "calls": calls}) for s in batch)
        )


async def until_waiting(stack, count):
    async def all_parked():
        [(parked,)] = await stack.sql("SELECT count(*) FROM steps WHERE status = 'parked'")
        return parked >= count

    await eventually(all_parked, within=1800, every=2)


async def cpu_of(stack, act, times):
    """Milliseconds for each time: the core's, and PostgreSQL's."""
    backends = "SELECT pid FROM pg_stat_activity WHERE datname = current_database()"

    async def used():
        spent = {}
        for pid in [stack.running("core")[0].pid, *(row[0] for row in await stack.sql(backends))]:
            with contextlib.suppress(psutil.NoSuchProcess):
                spent[pid] = sum(psutil.Process(pid).cpu_times()[:2])
        return spent

    before = await used()
    for _ in range(times):
        await act()
    core, *postgres = (spent - before.get(pid, 0) for pid, spent in (await used()).items())
    return f"{core * 1000 / times:.1f} + {sum(postgres) * 1000 / times:.1f}"


async def crowds(services, folder, key):
    """A task of each customer is parked on a call that waits for an hour."""
    table = Table(f"waiting at `{key}`", title="ms of CPU: core + PostgreSQL", box=None)
    async with project(services, folder, f'rate = "1/h"\n{key} = "args.shop"') as (stack, _):
        reach = stack.reach
        acts = {
            "idle second": (lambda: asyncio.sleep(1), 10),
            "unrelated call": (lambda: reach.call("unrelated", agent="worker"), 300),
            "limits": (reach.limits, 100),
            "status": (reach.status, 100),
        }
        for name in acts:
            table.add_column(name)
        for done, count in itertools.pairwise((0, *CROWDS)):
            await submit(stack, range(done, count), calls=2)
            await until_waiting(stack, count)
            await asyncio.sleep(5)
            table.add_row(f"{count:,}", *[await cpu_of(stack, *act) for act in acts.values()])
    Console().print(table)


async def turns(services, folder):
    """Twenty customers come one by one, each with one task, behind another's backlog."""
    limit = 'rate = "1/h"\nburst = 10\nfair_by = "args.shop"'
    async with project(services, folder, limit, cores=2) as (stack, receiver):
        await submit(stack, ["big"] * BACKLOG, calls=1)
        await until_waiting(stack, BACKLOG - 10)
        text = (stack.folder / "reach.toml").read_text()
        stack.write({"reach.toml": text.replace("1/h", f"{RATE}/s")})
        await stack.apply()
        await asyncio.sleep(1)
        began = time.monotonic()
        for number in range(20):
            await stack.run("job", {"shop": f"small{number}", "calls": 1})
            await asyncio.sleep(0.5)
        used = sum(hit.at > began for hit in receiver.hits) / (time.monotonic() - began) / RATE
        ahead = await stack.sql(
            """
            SELECT (SELECT count(*) FROM calls
                    WHERE started_at > small.created_at AND started_at < small.started_at)
            FROM calls small WHERE args ->> 'shop' <> 'big' ORDER BY 1
            """
        )
    print(
        f"Behind {BACKLOG:,} calls at {RATE}/s, a new customer's call went after {ahead[10][0]} "
        f"others (at most {ahead[-1][0]}), with {used:.1%} of the rate used."
    )


async def run(services, folder):
    await turns(services, folder / "turns")
    for key in ("per", "fair_by"):
        await crowds(services, folder / key, key)
