"""`reach tools check`."""

import os
import sys
from contextlib import redirect_stdout

import typer

from reach_agents.project import find_project, load_config
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import show_json, tell


@blocking
async def check(as_json: AsJson = False) -> None:
    """Flag likely mistakes in reach.toml's tools and grants. Needs no running stack."""
    from reach_coordinator.linter import check_project

    # Python tools are imported from the project's folder, and may print as they load.
    os.chdir(project := find_project())
    with redirect_stdout(sys.stderr):
        found = await check_project(load_config(project))
    if not found:
        tell("No likely mistakes found.", "green")
        return
    if as_json:
        show_json(*found)
    else:
        show_table([each.model_dump() for each in found], wrap=["message"], beneath="message")
    raise typer.Exit(1)
