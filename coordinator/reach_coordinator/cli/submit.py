"""`reach submit`."""

import asyncio
from typing import Annotated

import typer

from reach_agents import Client, ReachError, Task
from reach_agents.formats import InputFile, Record, read_column_map
from reach_contracts.config import Config
from reach_contracts.names import new_id
from reach_contracts.schemas import Schema
from reach_coordinator.cli import options
from reach_coordinator.cli.options import blocking, json_object, misuse
from reach_coordinator.cli.records import check, read_batch, stable_keys
from reach_coordinator.cli.terminal import plain, tell
from reach_coordinator.cli.views import show_task, show_tasks
from reach_coordinator.cli.waiting import at_rest

_MOST_NAMED = 5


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
            help="Lines of text or JSON, order lines in CSV or xlsx, or Shopify's order JSON; "
            "- is standard input.",
        ),
    ] = None,
    columns: Annotated[
        list[str] | None,
        typer.Option("--map", metavar="FIELD=HEADING", help="Name a table's column; repeatable."),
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
        source = InputFile(file.name, file.read(), encoding, read_column_map(columns))
        batch = read_batch(source, plain=as_is)
        for note in batch.notes:
            tell(plain(note), "yellow")
        records = [record._replace(data=given | record.data) for record in batch.records]
        keys: list[str | None] = [*stable_keys(records, key)]
    elif text and text.strip():
        records, keys = [Record("the task", given | {"text": text})], [key]
    elif data is not None and text is None:
        records, keys = [Record("the task", given)], [key]
    else:
        raise misuse("nothing to submit; give TEXT, --data JSON or --file FILE")

    async with Client() as reach:
        schema = _input_schema(await reach.config(), workflow) if file else None
        for record in records:
            check(record, schema)
        started = new_id()
        submissions = (
            reach.submit(workflow, record.data, key=each, priority=priority, user=acting_for)
            for record, each in zip(records, keys, strict=True)
        )
        answers = await asyncio.gather(*submissions, return_exceptions=True)
        tasks = [answer for answer in answers if isinstance(answer, Task)]
        if not file:
            if isinstance(answers[0], BaseException):
                raise answers[0]
        else:
            _report(list(zip(records, answers, strict=True)), started)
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


def _input_schema(config: Config, workflow: str | None) -> Schema | None:
    """None also if the workflow is unclear: the core then refuses every record alike."""
    for name, each in config.workflows.items():
        if name == workflow or (not workflow and (each.default or len(config.workflows) == 1)):
            return Schema(each.input_schema) if each.input_schema else None
    return None


def _report(answers: list[tuple[Record, Task | BaseException]], started: str) -> None:
    """Say what was new, and refuse if anything was not stored."""
    stored = [(record, task) for record, task in answers if isinstance(task, Task)]
    failed = [(record, error) for record, error in answers if isinstance(error, BaseException)]
    # Ids sort by time, and a known key is answered with its earlier task.
    known = [record for record, task in stored if task.id < started]
    for record, error in failed:
        if not isinstance(error, ReachError) or not (stored or error.code == "conflict"):
            raise error
        if error.code != "conflict":
            raise ReachError(
                error.code,
                f"{record.where}: {error.message}\n{len(stored):,} of {len(answers):,} tasks "
                "are confirmed; run the same command again for the rest",
            )
    tell(f"Submitted {len(stored) - len(known):,}; {len(known):,} had been submitted before.")
    if repeats := [record.where for record in known if not record.key]:
        advice = "If they are new tasks in the same words, submit those under a new --key."
        tell(plain(f"Taken for repeats: {_some(repeats)}. {advice}"), "yellow")
    if failed:
        changed = _some([f"{record.key or 'the task'} ({record.where})" for record, _ in failed])
        raise ReachError(
            "conflict",
            f"submitted before with other data or another user, and left as they were: {changed}; "
            "if they are other tasks with the same numbers, submit those under a new --key",
        )


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more:,} more" if more > 0 else "")
