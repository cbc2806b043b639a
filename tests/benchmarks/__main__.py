"""`make bench`: ours and the peers, one after another, on the same fresh services."""

import argparse
import asyncio
import json
import os
import statistics
import sys
import tempfile
from pathlib import Path

import uvloop
from rich.console import Console
from rich.table import Table

from reach_coordinator.local.services import Services
from tests.benchmarks import calls, invoices, limits, relay, timers


async def peer(services, script, tasks):
    """The JSON lines that a peer's script prints."""
    process = await asyncio.create_subprocess_exec(
        sys.executable,
        script,
        env=os.environ
        | {"PG_URL": services.database_url, "AMQP_URL": services.amqp_url, "TASKS": str(tasks)},
        stdout=asyncio.subprocess.PIPE,
    )
    output, _ = await process.communicate()
    if process.returncode:
        sys.exit(f"{script} failed")
    return [json.loads(line) for line in output.splitlines()]


async def relay_round(services, folder, peers):
    results = {}
    if peers:
        [results["FastStream + asyncpg (peer)"]] = await peer(
            services, peers / "relay_faststream.py", 4000
        )
    results["Agent-Reach, concurrency 256, two cores"] = await relay.measure(
        services, folder, tasks=20_000, concurrency=256, cores=2
    )
    results["Agent-Reach, default settings"] = await relay.measure(
        services, folder, tasks=20_000, concurrency=64, cores=1
    )
    return results


async def calls_round(services, folder, peers):
    lines = await peer(services, peers / "calls.py", 3000) if peers else []
    results = {f"{line['system']}, ungoverned (peer)": line for line in lines}
    for effect in ("read", "write"):
        results[f"Agent-Reach, {effect}s"] = await calls.measure(
            services, folder, calls=20_000, effect=effect
        )
    return results


def report(title, rate, rounds):
    """Medians over the rounds, with each system's rate against the fastest peer's."""
    rates = {system: [each[system][rate] for each in rounds] for system in rounds[0]}
    peers = [statistics.median(each) for system, each in rates.items() if "(peer)" in system]
    table = Table("system", "a second", "range", "x peer", "idle p50 ms", title=title)
    for system, each in rates.items():
        median = statistics.median(each)
        idle = statistics.median(one[system]["idle_p50_ms"] for one in rounds)
        ratio = f"{median / max(peers):.1f}" if peers else "-"
        spread = f"{min(each):,.0f}-{max(each):,.0f}"
        table.add_row(system, f"{median:,.0f}", spread, ratio, f"{idle:.1f}")
    Console(width=110).print(table)


BENCHMARKS = {
    "relay": ("Relay: tasks", "tasks_per_s", relay_round),
    "calls": ("Calls from 50 callers", "calls_per_s", calls_round),
}
NAMES = [*BENCHMARKS, "limits", "timers", "orders"]


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=NAMES, action="append")
    parser.add_argument("--peers", type=Path, default=Path("../shared/peers"))
    parser.add_argument("--invoices", type=Path, default=Path("../shared/data/shop-files"))
    parser.add_argument("--rounds", type=int, default=3)
    parser.add_argument("--plot", type=Path, help="where to draw the waiting times of `limits`")
    options = parser.parse_args()
    peers = options.peers if options.peers.is_dir() else None
    if not peers:
        print(f"No peers in {options.peers}; measuring Agent-Reach alone.", file=sys.stderr)
    with tempfile.TemporaryDirectory() as folder:
        async with Services(Path(folder)) as services:
            for name in options.only or NAMES:
                project = Path(folder, name)
                if name == "limits":
                    await limits.run(services, project, options.plot)
                    continue
                if name == "timers":
                    await timers.run(services, project, options.rounds)
                    continue
                if name == "orders":
                    await invoices.run(services, project, options.invoices)
                    continue
                title, rate, one_round = BENCHMARKS[name]
                rounds = [await one_round(services, project, peers) for _ in range(options.rounds)]
                report(title, rate, rounds)


uvloop.run(main())
