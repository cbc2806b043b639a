"""One core or one agent in the foreground, and the login that an agent needs."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
import uvloop

from reach_agents import Client, ReachError
from reach_agents.project import CONFIG_FILE, broker_url, find_project, given_url, load_config
from reach_agents.runtime import process
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.terminal import show, show_json
from reach_coordinator.local import orders
from reach_coordinator.local.environment import (
    SERVER_SETTINGS,
    adopt_user_environment,
    agent_environment,
    core_environment,
    program,
    user_environment,
)
from reach_runtime.state_folder import StateFolder

_PATIENCE_SECONDS = 30  # a container may start before the broker and the core


def core() -> None:
    """Run one core, on the servers that REACH_*_URL name or else on the local stack's.

    If no configuration has ever been applied, it applies the reach.toml that it finds.
    """
    from reach_core.app import main

    folder = _project_or_here()
    os.chdir(folder)
    adopt_user_environment(folder)
    if not any(map(os.environ.get, SERVER_SETTINGS)):
        with suppress(ReachError):  # the core names the settings that it lacks
            os.environ.update(core_environment(folder))
    main(load_config(folder) if (folder / CONFIG_FILE).exists() else None)


def agent_run(
    target: Annotated[str, typer.Argument(help="MODULE:NAME, such as notifier:agent.")],
) -> None:
    """Run one agent. Unless REACH_AMQP_URL is that agent's own login, the login is fetched."""
    environment = uvloop.run(_environment_for(target, broker_url()))
    # A new program, so that the operator's login and other secrets are not in its memory.
    command = program("reach_agents", target)
    os.execve(command[0], command, environment)


@blocking
async def agent_credentials(
    name: Annotated[str, typer.Argument(help="An agent in the live configuration.")],
    operator: Annotated[bool, typer.Option("--operator", help="NAME is an operator.")] = False,
    rotate: Annotated[
        bool, typer.Option("--rotate", help="Make a new password; the old one stops working.")
    ] = False,
    as_json: AsJson = False,
) -> None:
    """Print the REACH_AMQP_URL with which an agent runs elsewhere."""
    # Not the local operator's login: rotating that one would cut off the reply.
    url = given_url("REACH_AMQP_URL") or core_environment(find_project())["REACH_AMQP_URL"]
    async with Client(url) as reach:
        login = await reach.credentials(name, "operator" if operator else "agent", rotate=rotate)
    if as_json:
        show_json(login.model_dump() | {"amqp_url": login.url(url)})
    else:
        show(login.url(url))
    if rotate and orders.is_supervised(state := StateFolder(_project_or_here())):
        await orders.give(state, orders.Order())


async def _environment_for(target: str, url: str) -> dict[str, str]:
    async with Client(url, patience=_PATIENCE_SECONDS) as reach:
        if (await reach.whoami()).role == "agent":
            return dict(os.environ)
        agents = (await reach.config()).agents
        # Its module may need its `env` in order to be imported.
        named = [name for name, agent in agents.items() if agent.run == target]
        name = named[0] if len(named) == 1 else process.load(target).name
        login = await reach.credentials(name)
    return agent_environment(user_environment(_project_or_here()), agents[name], login.url(url))


def _project_or_here() -> Path:
    try:
        return find_project()
    except ReachError:
        return Path.cwd()
