"""One limit, three cores and six agents that offer five times its rate, seen from the receiver."""

import asyncio
import bisect
import gc
import math
import time
from collections import Counter
from typing import NamedTuple

from rich.console import Console
from rich.table import Table

from reach_contracts.tasks import PRIORITIES
from reach_coordinator.testing import Stack, eventually
from tests.support.receiver import Receiver

RATE, BURST, SECONDS = 200, 10, 10
AGENTS = [f"agent{number}" for number in range(6)]
# Calls offered each second. By `BACKLOGGED` seconds, over 2,000 low ones wait.
MIXED = {"urgent": 80, "high": 50, "normal": 40, "low": 830}
SATURATED = dict.fromkeys(PRIORITIES, 250)
BACKLOGGED = 3
FAST_RATE = 2500

CONFIG = """
[limits.shared]
rate = "{rate}/s"
burst = {burst}

[tools.remote]
kind = "http"
method = "POST"
url = "{url}/"
idempotent = true
limits = ["shared"]

[tools.local]
kind = "python"
run = "ledger:note"
limits = ["shared"]
"""
AGENT_CONFIG = """
[workflows.{name}]
start = "new"
states = {{ new = ["done"], done = [] }}

[agents.{name}]
run = "offering:agent"
env = {{ AGENT = "{name}" }}
may_subscribe = ["{name}.new"]
may_enter = ["{name}.done"]
may_call = ["remote", "local"]
max_priority = "urgent"
"""
OFFERING = """
import asyncio, os, time
from reach_agents import Agent, Client

agent = Agent(os.environ["AGENT"])

async def offer(reach, plan):
    "Open loop: each call is made at its moment, whatever became of the earlier ones."
    calls = []
    for asked, label, priority in plan:
        await asyncio.sleep(asked - time.monotonic())
        call = reach.call("remote", {"asked": asked, "label": label}, priority=priority)
        calls.append(asyncio.create_task(call))
    await asyncio.gather(*calls)

async def hammer(reach):
    while True:
        await reach.call("local")

@agent.on(os.environ["AGENT"] + ".new")
async def run(event, ctx):
    async with Client() as reach:
        if "plan" in event.data:
            await offer(reach, event.data["plan"])
        else:
            await asyncio.gather(*(hammer(reach) for _ in range(event.data["callers"])))
"""
LEDGER = """
import time

ledger = open("ledger", "a", buffering=1)

async def note() -> None:
    ledger.write(f"{time.monotonic()}\\n")
"""


class Arrival(NamedTuple):
    at: float  # seconds since the first call was offered
    wait: float
    label: str


def project(services, folder, url="http://127.0.0.1", rate=RATE, burst=BURST):
    config = CONFIG.format(url=url, rate=rate, burst=burst)
    config += "".join(AGENT_CONFIG.format(name=name) for name in AGENTS)
    files = {"reach.toml": config, "offering.py": OFFERING, "ledger.py": LEDGER}
    return Stack(services, folder, files, cores=3)


async def overload(services, folder, mix, *, prioritized=True, kill=False):
    """Without `prioritized` the same calls all go as normal, from one queue for each agent."""
    async with Receiver() as receiver, project(services, folder, receiver.url) as stack:
        began = time.monotonic() + 1
        plan = sorted(
            (began + (number + 0.5) / rate, label, label if prioritized else "normal")
            for label, rate in mix.items()
            for number in range(rate * SECONDS)
        )
        for index, name in enumerate(AGENTS):
            await stack.reach.submit(name, {"plan": plan[index :: len(AGENTS)]})
        if kill:
            await asyncio.sleep(began + BACKLOGGED - time.monotonic())
            stack.running("core")[0].kill()
        # One second more, for the last calls that were offered.
        await asyncio.sleep(began + SECONDS + 1 - time.monotonic())
        return [
            Arrival(hit.at - began, hit.at - hit.args["asked"], hit.args["label"])
            for hit in receiver.hits
        ]


async def rush(services, folder):
    """Three seconds' worth at once, on cores that have never sent, with a whole second's burst."""
    async with Receiver() as receiver, project(services, folder, receiver.url, burst=RATE) as stack:
        began = time.monotonic() + 1
        plan = [(began, "normal", "normal")] * (3 * RATE // len(AGENTS))
        for name in AGENTS:
            await stack.reach.submit(name, {"plan": plan})
        await eventually(lambda: len(receiver.hits) >= 3 * RATE)
        return [hit.at for hit in receiver.hits]


async def capacity(services, folder):
    """The moments at which a Python tool was entered, behind a far higher limit."""
    async with project(services, folder, rate=FAST_RATE, burst=FAST_RATE // 10) as stack:
        for name in AGENTS:
            await stack.reach.submit(name, {"callers": 150})
        began = time.monotonic() + 1
        await asyncio.sleep(1 + SECONDS / 2)
        await stack.kill("core")
        moments = sorted(float(line) - began for line in stack.lines("ledger"))
    (folder / "ledger").unlink()
    return moments


def busiest_second(moments):
    """The most in any window of one second, wherever it starts."""
    return max(bisect.bisect_left(moments, at + 1) - index for index, at in enumerate(moments))


def per_second(moments, seconds):
    return sum(0 <= at < seconds for at in moments) / seconds


def urgent_wait(arrivals, fraction):
    """A call that was offered and has not arrived counts as waiting for ever."""
    waits = sorted(a.wait for a in arrivals if a.label == "urgent" and a.at - a.wait >= BACKLOGGED)
    waits += [math.inf] * (MIXED["urgent"] * (SECONDS - BACKLOGGED) - len(waits))
    return waits[math.ceil(fraction * len(waits)) - 1]


def report(runs, cold, fast):
    table = Table(
        "run",
        "busiest second",
        "rate used",
        "urgent p50, p99 ms",
        "/".join(PRIORITIES),
        title=f"A limit of {RATE}/s with a burst of {BURST}, offered five times that",
    )
    for name, arrivals in runs.items():
        moments = [arrival.at for arrival in arrivals]
        served = Counter(arrival.label for arrival in arrivals if arrival.at < SECONDS)
        waits = ", ".join(f"{urgent_wait(arrivals, each) * 1000:,.0f}" for each in (0.5, 0.99))
        table.add_row(
            name,
            str(busiest_second(moments)),
            f"{per_second(moments, SECONDS) / RATE:.1%}",
            "-" if "saturated" in name else waits,
            "/".join(str(served[priority]) for priority in PRIORITIES),
        )
    console = Console(width=110)
    console.print(table)
    console.print(
        f"With a burst of {RATE} on cold cores, the busiest second held {busiest_second(cold)}."
    )
    console.print(
        f"A limit of {FAST_RATE:,}/s granted {per_second(fast, SECONDS / 2):,.0f} a second; "
        f"its busiest second held {busiest_second(fast):,}."
    )


def plot(runs, path):
    from matplotlib.figure import Figure

    colours = dict(zip(PRIORITIES, ("#d55e00", "#e69f00", "#009e73", "#0072b2"), strict=True))
    figure = Figure(figsize=(9, 3.8), layout="constrained")
    panels = figure.subplots(1, 2, sharey=True)
    for panel, name in zip(panels, ("by priority", "first come, first served"), strict=True):
        for label in reversed(PRIORITIES):
            points = [(a.at, a.wait * 1000) for a in runs[name] if a.label == label]
            panel.scatter(*zip(*points, strict=True), s=4, color=colours[label], label=label)
        panel.set(title=name.capitalize(), xlabel="arrival at the receiver (s)", yscale="log")
        panel.grid(alpha=0.3)
        panel.spines[["top", "right"]].set_visible(False)
    panels[0].set_ylabel("waiting time (ms)")
    panels[0].yaxis.set_major_formatter("{x:,.0f}")
    panels[1].legend(markerscale=3, loc="lower right", reverse=True)
    figure.savefig(path, dpi=110)


async def run(services, folder, plot_to=None):
    gc.disable()  # the receiver is in this process, and a pause would bunch its timestamps
    runs = {
        "by priority": await overload(services, folder, MIXED),
        "first come, first served": await overload(services, folder, MIXED, prioritized=False),
        "a core killed": await overload(services, folder, MIXED, kill=True),
        "every class saturated": await overload(services, folder, SATURATED),
    }
    report(runs, await rush(services, folder), await capacity(services, folder))
    gc.enable()
    if plot_to:
        plot(runs, plot_to)
