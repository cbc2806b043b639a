"""Every command. Their options are left to `--help`."""

import typer
from typer.core import TyperGroup

from reach_coordinator.cli.commands import app
from tests.docs.references.markdown import first_sentence, table


def commands(group=None, path="reach"):
    """`(what is typed, the command)` for each that can be run."""
    group = group or typer.main.get_group(app)
    context = typer.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, TyperGroup):
            yield from commands(command, f"{path} {name}")
        else:
            yield f"{path} {name}", command


def lines():
    top = typer.main.get_group(app)
    context = typer.Context(top)
    rows = []
    for name in top.list_commands(context):
        command = top.get_command(context, name)
        about = first_sentence(command.help)
        if isinstance(command, TyperGroup):
            inner = ", ".join(f"`{path.strip()}`" for path, _ in commands(command, ""))
            about = f"{about.rstrip('.')}: {inner}."
        rows.append((f"`{name}`", about))
    return table(["`reach …`", "does"], rows)
