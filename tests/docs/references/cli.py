"""Every command, with its arguments and options."""

import typer
from typer.core import TyperGroup

from reach_coordinator.cli.commands import app
from tests.docs.references.markdown import one_line, table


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


def argument(parameter):
    name = (parameter.metavar or parameter.name).upper().strip("[].")
    name += "..." if parameter.nargs == -1 else ""
    return name if parameter.required else f"[{name}]"


def row(path, command):
    arguments = [argument(p) for p in command.params if p.param_type_name == "argument"]
    options = [max(p.opts, key=len) for p in command.params if p.param_type_name == "option"]
    return (
        f"`{' '.join([path.removeprefix('reach '), *arguments])}`",
        one_line((command.help or "").partition("\n\n")[0]),
        " ".join(f"`{option}`" for option in options),
    )


def lines():
    return table(["command", "does", "options"], (row(*each) for each in commands()))
