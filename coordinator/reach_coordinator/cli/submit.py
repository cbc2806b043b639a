"""`reach submit`."""

import asyncio
from typing import Annotated

import typer

from reach_agents import Client, ReachError, Task
from reach_contracts.config import Config
from reach_contracts.names import new_id
from reach_contracts.schemas import Schema
from reach_coordinator.cli import options
from reach_coordinator.cli.options import blocking, json_object, misuse
from reach_coordinator.cli.records import Record, read_records, stable_keys
from reach_coordinator.cli.terminal import tell
from reach_coordinator.cli.views import show_task, show_tasks
from reach_coordinator.cli.waiting import at_rest


@blocking
async def submit(
    text: Annotated[str | None, typer.Argument(help='Becomes {"text": TEXT}.')] = None,
    data: Annotated[
        str | None,
        typer.Option(metavar="JSON", help="The task's data; with --file, defaults for each task."),
    ] = None,
    file: Annotated[
        typer.FileBinaryRead | None,
        typer.Option("--file", "-f", help="One task a line, as text or JSON; - is standard input."),
    ] = None,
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
        records = [Record(where, given | fields) for where, fields in read_records(file)]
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
            record.check(schema)
        started = new_id()
        submissions = (
            reach.submit(workflow, record.data, key=each, priority=priority, user=acting_for)
            for record, each in zip(records, keys, strict=True)
        )
        tasks = _all_stored(records, await asyncio.gather(*submissions, return_exceptions=True))
        if file:
            # Ids sort by time, and a known key is answered with its earlier task.
            known = sum(task.id < started for task in tasks)
            tell(f"Submitted {len(tasks) - known:,}; {known:,} had been submitted before.")
        if wait or timeout:
            resting = at_rest(reach, tasks, timeout=patience)
            if as_json:
                async for task in resting:
                    show_task(task, as_json=True)
                return
            tasks = [task async for task in resting]
    if file:
        show_tasks(tasks, as_json=as_json)
    else:
        show_task(tasks[0], as_json=as_json)


def _input_schema(config: Config, workflow: str | None) -> Schema | None:
    """None also if the workflow is unclear: the core then refuses every record alike."""
    for name, each in config.workflows.items():
        if name == workflow or (not workflow and (each.default or len(config.workflows) == 1)):
            return Schema(each.input_schema) if each.input_schema else None
    return None


def _all_stored(records: list[Record], answers: list[Task | BaseException]) -> list[Task]:
    stored = [answer for answer in answers if isinstance(answer, Task)]
    for record, answer in zip(records, answers, strict=True):
        if stored and isinstance(answer, ReachError):
            raise ReachError(
                answer.code,
                f"{record.where}: {answer.message}\n{len(stored):,} of {len(records):,} tasks "
                "are confirmed; run the same command again for the rest",
            )
        if isinstance(answer, BaseException):
            raise answer
    return stored
