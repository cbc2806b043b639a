"""`make bench`: ours and the peers, one after another, on the same fresh services."""

import argparse
import sys
import tempfile
from pathlib import Path

import uvloop

from benchmarks import (
    bulk,
    calls,
    customers,
    fair_steps,
    figures,
    gateway,
    interfaces,
    invoices,
    limits,
    mcp_calls,
    metrics,
    million,
    relay,
    startup,
    strain,
    streams,
    timers,
    turns,
)
from reach_coordinator.local.services import Services

TABLE = {
    "turns": turns.against_peers,
    "relay": relay.against_peers,
    "calls": calls.against_peers,
    "gateway": gateway.against_litellm,
    "mcp": mcp_calls.against_a_bare_server,
    "strain": strain.under_strain,
    "interfaces": interfaces.over_http,
    "streams": streams.streamed,
    "bulk": bulk.in_bulk,
    "orders": invoices.orders,
    "startup": startup.waits,
    "metrics": metrics.costs,
    "fair_steps": fair_steps.behind_a_backlog,
    "million": million.with_a_million,
}
# Each prints a report of its own, and runs only when named.
REPORTS = {
    "limits": lambda bench: limits.run(bench.services, bench.folder, bench.plot),
    "customers": lambda bench: customers.run(bench.services, bench.folder),
    "timers": lambda bench: timers.run(bench.services, bench.folder, bench.rounds),
}


async def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=[*TABLE, *REPORTS], action="append")
    parser.add_argument(
        "--data",
        dest="invoices",
        metavar="FOLDER",
        type=invoices.find,
        help=f"outside data: a folder with {invoices.FILE} at any depth",
    )
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--plot", type=Path, help="where to draw the waiting times of `limits`")
    bench, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as folder:
        async with Services(Path(folder)) as bench.services:
            for name in bench.only or TABLE:
                print(f"Measuring {name}", file=sys.stderr)
                bench.folder = Path(folder, name)
                if name in REPORTS:
                    await REPORTS[name](bench)
                else:
                    rows += [row async for row in TABLE[name](bench)]
    if rows:
        figures.show(rows)


if __name__ == "__main__":
    uvloop.run(main())
