"""`reach watch`."""

from datetime import datetime
from typing import Annotated

import typer

from reach_agents import Client
from reach_contracts.errors import suggest
from reach_coordinator.cli.options import AsJson, blocking, misuse, read_since
from reach_coordinator.cli.output import follow
from reach_coordinator.cli.terminal import paint, show, show_json, tell
from reach_coordinator.cli.views import clock, move_text


@blocking
async def watch(
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this task, from its beginning.")
    ] = None,
    state: Annotated[
        str | None, typer.Option(help="Only moves into STATE, or WORKFLOW.STATE.")
    ] = None,
    since: Annotated[
        str | None,
        typer.Option(
            metavar="WHEN", help="Start at a time, a duration ago (10m), or after a position."
        ),
    ] = None,
    output: Annotated[
        bool,
        typer.Option(
            "--output", help="The task's progress and text, its children's too, until it is final."
        ),
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Follow transitions as they happen, with no gap or repeat, until Ctrl-C."""
    if output:
        if not task or state or since:
            raise misuse("--output goes with --task ID, and with neither --state nor --since")
        async with Client() as reach:
            await follow(reach, (await reach.task(task)).id, as_json)
        return
    start = None if since is None else read_since(since)
    async with Client() as reach:
        # Asked first, so that it fails if nothing answers: the watch itself outwaits any outage.
        position = await reach.position(start if isinstance(start, datetime) else None)
        if isinstance(start, int):
            if start > position:
                raise misuse(f"--since {start} is past the log's last position, {position}")
            position = start
        after = None if task and start is None else position
        if task:
            await reach.task(task)
        if state:
            known = (await reach.config()).state_events
            states = {*known, *(name for _, name in known.values())}
            if state not in states:
                raise misuse(f"no workflow has a state {state!r}; {suggest(state, states)}")
        tell("Watching; Ctrl-C stops.")
        async for move in reach.watch(task_id=task, state=state, after=after):
            if as_json:
                show_json(move)
            else:
                when = paint(clock(move.at), "dim")
                show(f"{when}  {move.task_id}  {paint(move.workflow)}: {move_text(move)}")
