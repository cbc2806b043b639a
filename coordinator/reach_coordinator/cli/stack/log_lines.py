"""`reach logs`."""

import asyncio
import json
from typing import Annotated, Any, NoReturn

import typer

from reach_agents.project import find_project
from reach_contracts.errors import ReachError, suggest
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.terminal import paint, show, show_json
from reach_coordinator.local.logs import Line, LogReader, log_name
from reach_runtime.state_folder import StateFolder

_LEVEL_COLOURS = {"warning": "yellow", "error": "red", "critical": "red"}


@blocking
async def logs(
    name: Annotated[
        str | None, typer.Argument(help="An agent, core, http, postgres, rabbitmq or supervisor.")
    ] = None,
    follow: Annotated[bool, typer.Option("--follow", "-f", help="Wait for more.")] = False,
    as_json: AsJson = False,
) -> None:
    """Print the local stack's logs, oldest first."""
    state = StateFolder(find_project())
    names = {log_name(path) for path in state.logs.glob("*.log")}
    if not names:
        raise ReachError("not_found", "this project has no logs yet; start it with `reach up`")
    if name is not None and name not in names:
        raise ReachError("not_found", f"no log is named {name!r}; {suggest(name, names)}")
    reader = LogReader(state, name)
    if follow:
        await follow_logs(reader, as_json=as_json)
    _show_lines(reader.read(), as_json=as_json)


async def follow_logs(reader: LogReader, *, as_json: bool = False, err: bool = False) -> NoReturn:
    while True:
        _show_lines(reader.read(), as_json=as_json, err=err)
        await asyncio.sleep(0.2)


def _show_lines(lines: list[Line], *, as_json: bool, err: bool = False) -> None:
    if as_json:
        show_json(*({**_fields(line), "process": line.name} for line in lines))
    else:
        show(*(text for line in lines for text in _readable(line)), err=err)


def _fields(line: Line) -> dict[str, Any]:
    """Our processes log JSON; the servers and `print` write plain text."""
    try:
        fields = json.loads(line.text)
    except (ValueError, RecursionError):
        fields = None
    return fields if isinstance(fields, dict) and "event" in fields else {"event": line.text}


def _readable(line: Line) -> list[str]:
    fields = _fields(line)
    time = str(fields.pop("timestamp", ""))[:19]
    colour = _LEVEL_COLOURS.get(level := str(fields.pop("level", "")))
    event = str(fields.pop("event")).expandtabs()
    traceback = str(fields.pop("exception", "")).splitlines()
    head = [paint(f"{time}Z", "dim"), paint(level, colour)] if time else []
    details = [paint(f"{key}={value}", "dim") for key, value in fields.items()]
    texts = [" ".join([*head, paint(event), *details]), *map(paint, traceback)]
    return [f"{paint(line.name.ljust(12), 'cyan')} | {text}" for text in texts]
