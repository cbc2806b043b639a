"""`reach serve`."""

import os
from contextlib import suppress
from typing import Annotated

import typer

from reach_agents import ReachError
from reach_agents.project import broker_url, find_project
from reach_coordinator.local.environment import adopt_user_environment
from reach_coordinator.server.listener import serve as run_server


def serve(
    host: Annotated[str, typer.Option(help="0.0.0.0 opens it to the network.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8000,
) -> None:
    """Run the HTTP API and the console, logged in by REACH_AMQP_URL or to the local stack."""
    with suppress(ReachError):  # a container needs no project
        os.chdir(project := find_project())
        adopt_user_environment(project)
    run_server(broker_url(), host, port)
