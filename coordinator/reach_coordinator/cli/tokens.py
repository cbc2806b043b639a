"""`reach token`."""

from typing import Annotated, Literal

import typer

from reach_agents import Client
from reach_agents.project import find_project
from reach_coordinator.cli.options import AsJson, blocking, misuse
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import plain, show, show_json, tell
from reach_coordinator.local.tokens import login_link
from reach_runtime.state_folder import StateFolder

app = typer.Typer(help="Tokens for the HTTP API and the console.")

Name = Annotated[str, typer.Argument(help="The audit record names its holder by this.")]


@app.command()
@blocking
async def create(
    name: Name,
    role: Annotated[
        Literal["viewer", "operator", "admin"] | None,
        typer.Option(case_sensitive=False, help="What a person or program may do."),
    ] = None,
    agent: Annotated[
        str | None, typer.Option(metavar="NAME", help="The agent whose grants it has.")
    ] = None,
    replace: Annotated[
        bool, typer.Option("--replace", help="Revoke the token that has this name.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print a new token. Only its hash is kept, so it is never shown again."""
    if bool(role) == bool(agent):
        raise misuse("give either --role viewer|operator|admin or --agent NAME")
    async with Client() as reach:
        token = await reach.create_token(name, role or "agent", agent=agent, replace=replace)
    if as_json:
        show_json({"name": name, "role": role or "agent", "agent": agent, "token": token})
    else:
        show(token)


@app.command("task")
@blocking
async def task_token(
    task: Annotated[str, typer.Argument(metavar="ID")],
    expires: Annotated[str, typer.Option(metavar="TIME", help="At most 1d.")] = "15m",
    as_json: AsJson = False,
) -> None:
    """Print a token with which a browser can follow one task's output, and do nothing else."""
    async with Client() as reach:
        token = await reach.task_token((await reach.task(task)).id, expires=expires)
    if as_json:
        show_json(token)
    else:
        show(token.token)


@app.command("list")
@blocking
async def list_tokens(as_json: AsJson = False) -> None:
    """Show the tokens that are not revoked."""
    async with Client() as reach:
        tokens = await reach.tokens()
    if as_json:
        show_json(*tokens)
    elif tokens:
        show_table([token.model_dump() for token in tokens])
    else:
        tell("No tokens; `reach token create` makes one.")


@app.command()
@blocking
async def revoke(name: Name) -> None:
    """Stop a token at once, on every server."""
    async with Client() as reach:
        await reach.revoke_token(name)
    tell(f"Revoked {plain(name)}.", "green")


@app.command()
@blocking
async def link(as_json: AsJson = False) -> None:
    """Print the link that logs you in to the local stack's console, as an admin."""
    url = await login_link(StateFolder(find_project()))
    if as_json:
        show_json({"login_url": url})
    else:
        show(url)
