"""`reach pause` and `reach resume`."""

import sys
from typing import Annotated

import typer

from reach_agents import Client, ReachError
from reach_contracts.errors import suggest
from reach_contracts.requests.operating import MAX_PAGE
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.outlook import outlook_lines
from reach_coordinator.cli.terminal import show, show_json

AgentOrAll = Annotated[str | None, typer.Argument(help="All agents, if left out.")]


@blocking
async def pause(agent: AgentOrAll = None, as_json: AsJson = False) -> None:
    """Stop handing out steps. Those that run finish, and new ones wait."""
    async with Client() as reach:
        _show_paused(await reach.pause(agent), as_json)


@blocking
async def resume(
    agent: AgentOrAll = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would go.")] = False,
    yes: Annotated[bool, typer.Option("--yes", help="Do not ask, even after a restore.")] = False,
    limit: Annotated[
        int, typer.Option(min=1, max=MAX_PAGE, help="How many of each kind to show.")
    ] = 5,
    as_json: AsJson = False,
) -> None:
    """Show what a pause has held, and let it go."""
    async with Client() as reach:
        if agent and dry_run and agent not in (agents := (await reach.config()).agents):
            raise ReachError("not_found", f"no agent is named {agent!r}; {suggest(agent, agents)}")
        outlook = await reach.outlook(agent, limit=limit)
    if dry_run and as_json:
        show_json({"outlook": outlook})
    elif dry_run or outlook.groups:
        show(*outlook_lines(outlook), err=not dry_run)
    if dry_run:
        return
    if outlook.restored and not yes and sys.stdin.isatty() and sys.stdout.isatty():
        question = "The database was restored, so some of this may have been done since. Resume?"
        if not typer.confirm(question, err=True):
            raise ReachError("declined", "nothing was resumed")
    async with Client() as reach:  # anew, as the question blocks the loop that keeps a link alive
        _show_paused(await reach.resume(agent), as_json)


def _show_paused(agents: list[str], as_json: bool) -> None:
    if as_json:
        show_json({"paused": agents})
    else:
        show(f"Paused: {', '.join(agents)}" if agents else "No agent is paused.")
