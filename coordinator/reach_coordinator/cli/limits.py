"""`reach limits` and `reach usage`."""

from typing import Annotated, Literal

import typer

from reach_agents import Client
from reach_contracts.errors import listed
from reach_contracts.usage import LimitStatus
from reach_coordinator.cli.options import AsJson, Limit, blocking, read_moment
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, plain, show, show_json, tell
from reach_coordinator.limit_report import held_back, uses


@blocking
async def limits(as_json: AsJson = False) -> None:
    """Show each limit's use, and by priority its waiters and the last minute's waiting times."""
    async with Client() as reach:
        statuses = await reach.limits()
    if as_json:
        show_json(*statuses)
        return
    for status in statuses:
        show(f"{paint(status.name, 'bold')}  {_use(status)}")
        if status.tools:
            show(plain(f"  used by {listed(status.tools, 8)}"))
        rows = [
            {
                "priority": each.priority,
                "waiting": f"{each.waiting:,}",
                "oldest": _duration(each.oldest) if each.waiting else "",
                "granted": f"{each.granted:,}",
                "mean wait": _duration(each.mean_wait),
                "longest wait": _duration(each.max_wait),
            }
            for each in status.priorities
            if each.waiting or each.granted
        ]
        if rows:
            show_table(rows)
            show("")
    if not statuses:
        tell("No limits; declare one as [limits.NAME] in reach.toml.")


def _use(status: LimitStatus) -> str:
    parts = [
        *map(plain, uses(status)),
        status.per and f"allowed for each {paint(status.per)} and used by all",
        status.fair_by and f"in turns by {paint(status.fair_by)}",
        status.paused_for > 0 and paint(f"paused for {_duration(status.paused_for)}", "yellow"),
        status.allowed_share < 1 and paint(f"slowed to {status.allowed_share:.0%}", "yellow"),
        status.holding and paint(held_back(status), "yellow"),
    ]
    return ", ".join(str(part) for part in parts if part)


def _duration(seconds: float) -> str:
    return f"{seconds * 1000:.0f} ms" if seconds < 1 else f"{seconds:.1f} s"


@blocking
async def usage(
    by: Annotated[
        Literal["agent", "tool", "task", "user"], typer.Option(help="What to add up by.")
    ] = "agent",
    since: Annotated[str | None, typer.Option(metavar="T", help="A time, or such as 24h.")] = None,
    until: Annotated[str | None, typer.Option(metavar="T", help="The period's end.")] = None,
    task: Annotated[
        str | None, typer.Option(metavar="ID", help="Only this task and its descendants.")
    ] = None,
    user: Annotated[str | None, typer.Option(metavar="ID", help="Only for this user.")] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """Show calls, tokens and cost, the dearest first. A task's include its descendants'."""
    start = read_moment(since, "--since") if since else None
    end = read_moment(until, "--until") if until else None
    async with Client() as reach:
        rows = await reach.usage(by, since=start, until=end, task_id=task, user=user, limit=limit)
    if as_json:
        show_json(*rows)
    elif rows:
        amounts = ("calls", "failed", "tokens", "cost")
        show_table(
            [{by: row.name or "-", **{n: f"{getattr(row, n):,}" for n in amounts}} for row in rows]
        )
    else:
        tell("No calls.")
