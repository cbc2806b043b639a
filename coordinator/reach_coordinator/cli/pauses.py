"""`reach pause` and `reach resume`."""

from typing import Annotated

import typer

from reach_agents import Client
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.terminal import show, show_json

AgentOrAll = Annotated[str | None, typer.Argument(help="All agents, if left out.")]


@blocking
async def pause(agent: AgentOrAll = None, as_json: AsJson = False) -> None:
    """Stop handing out steps. Those that run finish, and new ones wait."""
    async with Client() as reach:
        _show_paused(await reach.pause(agent), as_json)


@blocking
async def resume(agent: AgentOrAll = None, as_json: AsJson = False) -> None:
    """Hand out steps again."""
    async with Client() as reach:
        _show_paused(await reach.resume(agent), as_json)


def _show_paused(agents: list[str], as_json: bool) -> None:
    if as_json:
        show_json({"paused": agents})
    else:
        show(f"Paused: {', '.join(agents)}" if agents else "No agent is paused.")
