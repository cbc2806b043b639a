"""`reach demo`."""

import asyncio
import os
import shutil
from collections import Counter
from collections.abc import Sequence
from contextlib import chdir
from importlib.metadata import entry_points
from pathlib import Path
from tempfile import TemporaryDirectory
from time import monotonic
from typing import Protocol

import typer

from reach_agents import Client, ReachError, Task, Transition
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.rest import at_rest
from reach_coordinator.cli.scaffold import copy_template
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, shorten, show, show_json, tell
from reach_coordinator.cli.views import clock, move_text, state_colour
from reach_coordinator.local.environment import SERVER_SETTINGS
from reach_coordinator.local.running import supervise

_PATIENCE_SECONDS = 120


class Script(Protocol):
    """A module in the entry point group `reach.demo`."""

    TEMPLATE: str
    WORKFLOW: str

    def orders(self) -> list[tuple[str, str]]: ...

    async def set_up(self, reach: Client) -> None:
        """Load what the orders need."""

    async def play_the_world(self, reach: Client, task: Task) -> None:
        """Send what a task at rest waits for from outside."""

    def outcome(self, task: Task) -> dict[str, str]: ...


@blocking
async def demo(as_json: AsJson = False) -> None:
    """Run the fulfillment pipeline on sample orders, in a stack that is removed afterwards."""
    script = _load_script()
    # Neither the demo's configuration nor its orders may reach a real installation.
    for setting in SERVER_SETTINGS:
        os.environ.pop(setting, None)
        os.environ.pop(f"{setting}_FILE", None)
    with TemporaryDirectory(prefix="reach-demo-") as folder, chdir(folder):
        copy_template(script.TEMPLATE, Path(folder))
        tell("Starting PostgreSQL, RabbitMQ, the core and the agents")
        if not await supervise(Path(folder), 1, lambda: _play(script, as_json)):
            raise typer.Exit(130)
    if not as_json:
        tell("\nAll stopped and removed. Start your own: reach init shop && cd shop && reach up")


def _load_script() -> Script:
    for entry in entry_points(group="reach.demo", name="fulfillment"):
        script: Script = entry.load()
        return script
    raise ReachError(
        "no_demo", "the fulfillment demo is not installed; reinstall reach-coordinator"
    )


async def _play(script: Script, as_json: bool) -> None:
    try:
        async with Client() as reach:
            await script.set_up(reach)
            started = monotonic()
            tasks = await _run_orders(reach, script, as_json)
    except asyncio.CancelledError:
        tell("\nStopping and removing what the demo made")
        raise
    if as_json:
        show_json(*(task.model_dump() | {"outcome": script.outcome(task)} for task in tasks))
    else:
        _show_outcomes(script, tasks, monotonic() - started)


async def _run_orders(reach: Client, script: Script, as_json: bool) -> list[Task]:
    orders, position = script.orders(), await reach.position()
    tell(f"\nSubmitting {len(orders)} orders\n")
    tasks: Sequence[Task] = await asyncio.gather(
        *(reach.submit(script.WORKFLOW, {"text": text}, key=key) for key, text in orders)
    )
    width = max(len(key) for key, _ in orders)
    labels = {task.id: key.ljust(width) for task, (key, _) in zip(tasks, orders, strict=True)}
    texts = {task.id: " ".join(task.data["text"].split()) for task in tasks}
    room = shutil.get_terminal_size().columns - width - len("00:00:00.000    → ")

    def announce(move: Transition) -> None:
        nonlocal position
        if move.position > position and move.task_id in labels:
            position = move.position
            label = paint(labels[move.task_id], "bold")
            news = move_text(move, width=24)
            if not move.from_:
                text = shorten(texts[move.task_id], max(room - len(move.to) - 2, 20))
                news = f"→ {paint(move.to, state_colour(move.to))}  {paint(text)}"
            show(f"{paint(clock(move.at), 'dim')}  {label}  {news}", err=as_json)

    async def narrate() -> None:
        async for move in reach.watch(after=position):
            announce(move)

    narrating = asyncio.create_task(narrate())
    try:
        tasks = [t async for t in at_rest(reach, tasks, settled=True, timeout=_PATIENCE_SECONDS)]
        await asyncio.gather(*(script.play_the_world(reach, task) for task in tasks))
    finally:
        narrating.cancel()
        await asyncio.gather(narrating, return_exceptions=True)
    # The waits may end before the watch has caught up.
    details = await asyncio.gather(*(reach.task(task.id) for task in tasks))
    for move in sorted((m for each in details for m in each.history), key=lambda m: m.position):
        announce(move)
    return [Task(**dict(task)) for task in details]


def _show_outcomes(script: Script, tasks: Sequence[Task], elapsed: float) -> None:
    rows = [script.outcome(task) for task in tasks]
    first, *_, last = rows[0]
    show("")
    show_table(
        rows,
        wrap=rows[0].keys() - {"state"},
        above=first,
        beneath=last,
        colours={"state": [state_colour(task.state) for task in tasks]},
    )
    ends = Counter(task.state for task in tasks).most_common()
    tally = ", ".join(f"{count} {paint(state, state_colour(state))}" for state, count in ends)
    show("", f"{len(tasks)} orders in {elapsed:.1f} s: {tally}")
