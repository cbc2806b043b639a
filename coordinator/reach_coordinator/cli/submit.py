"""`reach submit`."""

from typing import Annotated

import typer

from reach_agents import Client
from reach_agents.formats import InputFile, Record, read_column_map
from reach_contracts.payloads import Data
from reach_coordinator.cli import options
from reach_coordinator.cli.options import blocking, json_object, misuse
from reach_coordinator.cli.rest import at_rest
from reach_coordinator.cli.terminal import plain, tell
from reach_coordinator.cli.views import show_task, show_tasks
from reach_coordinator.intake.batches import submit_batch
from reach_coordinator.intake.records import check, read_batch


@blocking
async def submit(
    text: Annotated[str | None, typer.Argument(help='Becomes {"text": TEXT}.')] = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="The task's data; with --file, defaults for each task."),
    ] = None,
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Option(
            "--file",
            "-f",
            help="Lines of text or JSON, order lines in CSV or xlsx, mail (.eml or mbox), or "
            "Shopify's or WooCommerce's order JSON; - is standard input.",
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=HEADING", help="Name a table's column; repeatable."),
    ] = None,
    ignored: Annotated[
        list[str] | None,
        typer.Option("--ignore", metavar="HEADING", help="Pass over a table's column; repeatable."),
    ] = None,
    encoding: Annotated[str | None, typer.Option(help="The file's, if it is misread.")] = None,
    as_is: Annotated[
        bool, typer.Option("--plain", help="Take each line as it is, whatever its format.")
    ] = False,
    workflow: Annotated[
        str | None, typer.Option(help="By default, the project's only or default workflow.")
    ] = None,
    key: Annotated[
        str | None, typer.Option(help="One key is one task. With --file, it names the batch.")
    ] = None,
    priority: options.PriorityOption = "normal",
    user: options.UserOption = None,
    wait: Annotated[bool, typer.Option("--wait", help="Wait until final or at rest.")] = False,
    timeout: options.Timeout = None,
    as_json: options.AsJson = False,
) -> None:
    """Start real tasks. A file is checked whole first, and running it again adds nothing."""
    given, acting_for = json_object(data, "--data"), options.read_user(user)
    patience = options.read_timeout(timeout)
    if file and text is not None:
        raise misuse("give TEXT or --file, not both; --data adds fields to either")
    if file:
        source = InputFile(
            file.name, file.read(), encoding, read_column_map(columns), ignored or ()
        )
        batch = read_batch(source, plain=as_is)
        for note in batch.notes:
            _warn(note)
        records = [record._replace(data=given | record.data) for record in batch.records]
    elif text and text.strip():
        records = [Record("the task", given | {"text": text})]
    elif data is not None and text is None:
        records = [Record("the task", given)]
    else:
        raise misuse("nothing to submit; give TEXT, --data JSON or --file FILE")

    async with Client() as reach:
        terms: Data = {"workflow": workflow, "key": key, "priority": priority, "user": acting_for}
        if file:
            tasks = await submit_batch(reach, records, **terms, tell=tell, warn=_warn)
        else:
            check(records[0], None)
            tasks = [await reach.submit(data=records[0].data, **terms)]
        if wait or timeout:
            resting = at_rest(reach, tasks, timeout=patience)
            if as_json:
                async for task in resting:
                    show_task(task, as_json=True)
                return
            tasks = [task async for task in resting]
    if not file:
        show_task(tasks[0], as_json=as_json)
    elif tasks:
        show_tasks(tasks, as_json=as_json)


def _warn(note: str) -> None:
    tell(plain(note), "yellow")
