"""`reach inject`."""

import shutil
from pathlib import Path
from typing import Annotated

import typer
from pydantic import AliasChoices, BaseModel, Field, ValidationError

from reach_agents import Client, ReachError, Task
from reach_agents.formats import Record
from reach_contracts.config import Config
from reach_contracts.errors import explain
from reach_contracts.names import EventType
from reach_contracts.payloads import Data
from reach_contracts.schemas import Schema
from reach_coordinator.cli import options
from reach_coordinator.cli.options import blocking, json_object, misuse
from reach_coordinator.cli.rest import at_rest
from reach_coordinator.cli.terminal import paint, show, show_fields, show_json
from reach_coordinator.cli.timeline import timeline
from reach_coordinator.cli.views import show_heading, show_task, waits
from reach_coordinator.intake.records import check, read_records


class Injection(BaseModel):
    """An event as a file has it. A CloudEvent fits too."""

    where: str
    type: EventType
    data: Data = {}
    task_id: str | None = Field(None, validation_alias=AliasChoices("task_id", "task", "subject"))


@blocking
async def inject(
    type: Annotated[
        str | None, typer.Argument(help="WORKFLOW.STATE starts a test task in that state.")
    ] = None,
    more: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="The event's data; with --file, defaults for each."),
    ] = None,
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(
            "--file", "-f", help='One {"type", "data"} a line; with TYPE, just its data will do.'
        ),
    ] = None,
    scenario: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE...", help="Play TOML scenarios, and fail on a mismatch."),
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="Send it to this task.")] = None,
    live: Annotated[bool, typer.Option("--live", help="Allow a real task to take it.")] = False,
    wait: Annotated[bool, typer.Option("--wait", help="Show what each agent does.")] = False,
    timeout: options.Timeout = None,
    as_json: options.AsJson = False,
) -> None:
    """Send test events. A test task's writes are simulated, so nothing real changes."""
    scenarios = scenario or []
    if file and str(file.name).lower().endswith(".toml"):
        scenarios, file = [*scenarios, Path(file.name)], None
    if scenarios:
        if data or file or task or live:
            raise misuse("a scenario makes its own test task; leave out the other events' options")
        from reach_coordinator.cli.scenarios import play_files

        # A shell's `--scenario *.toml` leaves all files but the first as arguments.
        paths = [*scenarios, *([Path(type)] if type else []), *(more or [])]
        await play_files(paths, options.read_timeout(timeout), as_json=as_json)
        return
    if more:
        raise misuse(f"unexpected argument {str(more[0])!r}; give the event's data with --data")
    if not type and not file:
        raise misuse("nothing to inject; give an event's TYPE, --file FILE or --scenario FILE")
    given, patience = json_object(data, "--data"), options.read_timeout(timeout)
    records = read_records(file) if file else [Record("the event", {})]
    events = [read_event(record, type, given, task) for record in records]

    async with Client() as reach:
        if file:
            _check(events, await reach.config())
        # Where each addressed task's log stood, so that only the response is shown.
        earlier = {
            task_id: max((entry.seq for entry in (await reach.task(task_id)).events), default=-1)
            for task_id in {event.task_id for event in events if event.task_id}
        }
        takers: dict[str, Task] = {}
        for sent, event in enumerate(events):
            try:
                taker = await reach.inject(event.type, event.data, task_id=event.task_id, live=live)
            except ReachError as error:
                where = f"{event.where}: " if file else ""
                progress = f"\nOnly the {sent:,} before it went in." if sent else ""
                raise ReachError(error.code, where + error.message + progress) from None
            takers[taker.id] = taker
            if not (wait or timeout):
                show_task(taker, as_json=as_json)
        if wait or timeout:
            async for taker in at_rest(reach, [*takers.values()], settled=True, timeout=patience):
                await _show_response(reach, taker.id, earlier.get(taker.id, -1), as_json)


def read_event(record: Record, type: str | None, defaults: Data, task_id: str | None) -> Injection:
    """With a `type`, a record is that event's data, unless it is plainly a whole event."""
    whole = not type or {"type", "data"} <= record.data.keys()
    fields = record.data if whole else {"type": type, "data": record.data}
    try:
        event = Injection.model_validate(fields | {"where": record.where})
    except ValidationError as error:
        shape = '; write an event like {"type": "order.paid", "data": {}}' if whole else ""
        raise misuse(f"{record.where}: {explain(error)}{shape}") from None
    event.data, event.task_id = defaults | event.data, event.task_id or task_id
    return event


def _check(events: list[Injection], config: Config) -> None:
    schemas = {type: Schema(event.data_schema) for type, event in config.events.items()}
    for name, workflow in config.workflows.items():
        if workflow.input_schema:
            schemas[f"{name}.{workflow.start}"] = Schema(workflow.input_schema)
    for event in events:
        check(Record(event.where, event.data), schemas.get(event.type))


async def _show_response(reach: Client, task_id: str, after: int, as_json: bool) -> None:
    detail = await reach.task(task_id)
    if as_json:
        show_json(detail)
        return
    show_heading(detail)
    show(*timeline(detail, after=after, width=shutil.get_terminal_size((200, 0)).columns))
    news = [entry for entry in detail.events if entry.seq > after]
    if not detail.steps and all(entry.cause is None for entry in news):
        show(paint("  No agent took it; check may_subscribe and `reach status`.", "yellow"))
    show_fields(waits(detail))
