"""The table of commands. Each is imported only when it runs, so help answers at once."""

from functools import cache
from importlib.metadata import entry_points, version
from pkgutil import resolve_name
from typing import Annotated, Any, NamedTuple

import typer
from typer.core import TyperCommand, TyperGroup


class Listing(NamedTuple):
    section: str
    target: str  # `module:name` of a function or a `typer.Typer`
    summary: str


BUILT_IN = {
    "Start": {
        "demo": ("demo:demo", "Run the fulfillment pipeline on sample orders"),
        "init": ("scaffold:init", "Make a project to edit"),
        "agent": ("agents:app", "Write an agent, check or run one, or get its login"),
        "schema": ("scaffold:schema", "Print the JSON Schema of reach.toml"),
    },
    "Run": {
        "up": ("stack.lifecycle:up", "Start the local stack"),
        "down": ("stack.lifecycle:down", "Stop the local stack; tasks are kept"),
        "apply": ("stack.lifecycle:apply", "Check reach.toml and make it live"),
        "pause": ("pauses:pause", "Stop handing steps to one agent, or to all"),
        "resume": ("pauses:resume", "Hand out steps again"),
        "restart": ("stack.lifecycle:restart", "Restart processes of the local stack"),
        "status": ("stack.overview:status", "Show processes and backlogs"),
        "logs": ("stack.log_lines:logs", "Print the local stack's logs"),
        "env": ("stack.lifecycle:env", "Print the settings that a core takes"),
        "core": ("stack.foreground:core", "Run one core in the foreground"),
        "token": ("tokens:app", "Make, list and revoke tokens for HTTP"),
        "migrate": ("migrate:migrate", "Bring the database's schema up to date"),
        "serve": ("serve:serve", "Run the HTTP API and the console in the foreground"),
    },
    "Work": {
        "submit": ("submit:submit", "Start real tasks"),
        "publish": ("publish:publish", "Send a real outside event"),
        "inject": ("inject:inject", "Send test events, and see what agents do"),
        "eval": ("evaluate:evaluate", "Score a model-driven agent on your cases"),
        "watch": ("watch:watch", "Follow transitions as they happen"),
        "tasks": ("tasks:app", "List, show and cancel tasks"),
        "inbox": ("inbox:app", "Decide on whatever waits for a person"),
        "limits": ("limits:limits", "Show the use of limits, and who waits"),
        "usage": ("limits:usage", "Show calls, tokens and cost"),
        "audit": ("audit:app", "List and verify the record of calls and decisions"),
        "permissions": ("permissions:permissions", "Show which agent may call which tool"),
        "tools": ("tools:app", "List, show and call tools"),
    },
}


_OURS = {
    name: Listing(section, f"{__package__}.{target}", summary)
    for section, commands in BUILT_IN.items()
    for name, (target, summary) in commands.items()
}


@cache
def listings() -> dict[str, Listing]:
    """Our commands, and those that packages add in the entry point group `reach.commands`."""
    found = dict(_OURS)
    for entry in entry_points(group="reach.commands"):
        summary = f"Commands of {entry.module.partition('.')[0]}"
        found.setdefault(entry.name, Listing("Plug-ins", entry.value, summary))
    return found


class LazyCommands(TyperGroup):
    def list_commands(self, ctx: Any) -> list[str]:
        return list(listings())

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name.startswith("-"):
            return None
        # Looking for plug-ins reads the metadata of every installed package.
        known = _OURS if cmd_name in _OURS else listings()
        if cmd_name not in known:
            from reach_contracts.errors import suggest

            ctx.fail(f"no command {cmd_name!r}; {suggest(cmd_name, known)}")
        loaded = resolve_name(known[cmd_name].target)
        holder = typer.Typer(rich_markup_mode=None, add_completion=False)
        if isinstance(loaded, typer.Typer):
            holder.add_typer(loaded, name=cmd_name, no_args_is_help=True)
        else:
            holder.command(cmd_name)(loaded)
        return typer.main.get_group(holder).commands[cmd_name]

    def shell_complete(self, ctx: Any, incomplete: str) -> list[Any]:
        """From the table, where Typer would import every command to read its summary."""
        if incomplete.startswith("-"):
            return super().shell_complete(ctx, incomplete)
        names = [TyperCommand(name, short_help=each.summary) for name, each in listings().items()]
        table = TyperGroup(commands=names)
        return table.shell_complete(typer.Context(table), incomplete)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[tuple[str, str]]] = {}
        for name, listing in listings().items():
            sections.setdefault(listing.section, []).append((name.ljust(8), listing.summary))
        for section, rows in sections.items():
            with formatter.section(section):
                formatter.write_dl(rows)


app = typer.Typer(
    cls=LazyCommands,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def _print_version(asked: bool) -> None:
    if asked:
        typer.echo(f"reach {version('reach-coordinator')}")
        raise typer.Exit


@app.callback()
def reach(
    _: Annotated[
        bool,
        typer.Option("--version", callback=_print_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    """Agents decide; the reach core acts. Commands work on the project in this folder."""
