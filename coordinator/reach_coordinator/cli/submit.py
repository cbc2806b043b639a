"""`reach submit`."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Awaitable, Callable
from typing import Annotated

import typer

from reach_agents import Client, ReachError, Submitted, Task
from reach_agents.formats import InputFile, Record, read_column_map
from reach_contracts.schemas import Schema
from reach_coordinator.cli import options
from reach_coordinator.cli.options import blocking, json_object, misuse
from reach_coordinator.cli.records import check, differs, read_batch, stable_keys
from reach_coordinator.cli.rest import at_rest
from reach_coordinator.cli.terminal import plain, tell
from reach_coordinator.cli.views import show_task, show_tasks

_MOST_NAMED = 5
_REVISING_SECONDS = 10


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
        # If the workflow is unclear, the core refuses every record alike.
        config = await reach.config() if file else None
        flow = config.workflows.get(workflow or config.default_workflow or "") if config else None
        schema = Schema(flow.input_schema) if flow and flow.input_schema else None
        for record in records:
            check(record, schema)

        async def send(position: int) -> Submitted:
            if config and records[position].universal:
                name = workflow or config.default_workflow
                for known in await reach.tasks(workflow=name, key=keys[position]):
                    if not known.test:
                        return Submitted(**dict(known), outcome="duplicate")
            return await reach.submit(
                workflow,
                records[position].data,
                key=keys[position],
                priority=priority,
                user=acting_for,
                test=records[position].test,
                scope=key if file else None,
            )

        answers = await _in_turn(keys, send)
        tasks = list[Task]({task.id: task for task in answers if isinstance(task, Task)}.values())
        if file:
            sent = list(zip(records, answers, strict=True))
            _report(sent, await _older(reach, sent) if flow and flow.revised else [])
        elif isinstance(answers[0], BaseException):
            raise answers[0]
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


async def _in_turn(
    keys: list[str | None], send: Callable[[int], Awaitable[Submitted]]
) -> list[Submitted | BaseException]:
    """All at once, except that the copies under one key go in their order."""
    turns = defaultdict[str | None, asyncio.Lock](asyncio.Lock)

    async def take(position: int) -> Submitted:
        async with turns[keys[position]]:
            return await send(position)

    return await asyncio.gather(*map(take, range(len(keys))), return_exceptions=True)


async def _older(
    reach: Client, answers: list[tuple[Record, Submitted | BaseException]]
) -> list[Record]:
    """The copies that their tasks do not match, once the agents have had time to take them."""
    stored = [(record, task) for record, task in answers if isinstance(task, Task) and record.key]
    revised = {task.id for _, task in stored if task.outcome == "revised"}
    now: dict[str, Task] = {task.id: task for _, task in stored if task.id not in revised}

    async def look_again(id: str) -> None:
        with contextlib.suppress(TimeoutError, ReachError):  # the copy is stored all the same
            now[id] = await reach.wait(id, timeout=_REVISING_SECONDS, settled=True)

    await asyncio.gather(*map(look_again, revised))
    last = {task.id: (record, task) for record, task in stored if task.id in now}
    return [
        record
        for id, (record, task) in last.items()
        if task.outcome != "created" and differs(record.data, now[id].data)
    ]


def _report(answers: list[tuple[Record, Submitted | BaseException]], older: list[Record]) -> None:
    """Say what was new, and refuse if anything was not stored."""
    stored = [(record, task) for record, task in answers if isinstance(task, Task)]
    failed = [(record, error) for record, error in answers if isinstance(error, BaseException)]
    known = [(record, task) for record, task in stored if task.outcome == "duplicate"]
    passed_over = {record.where for record in older}
    revised = sum(t.outcome == "revised" and r.where not in passed_over for r, t in stored)
    for record, error in failed:
        if not isinstance(error, ReachError) or not (stored or error.code == "conflict"):
            raise error
        if error.code != "conflict":
            raise ReachError(
                error.code,
                f"{record.where}: {error.message}\n{len(stored):,} of {len(answers):,} tasks "
                "are confirmed; run the same command again for the rest",
            )
    new = sum(task.outcome == "created" for _, task in stored)
    copies = f"; {revised:,} went to known tasks as revised copies" if revised else ""
    tell(f"Submitted {new:,}; {len(known):,} had been submitted before{copies}.")
    if repeats := [record.where for record, _ in known if not record.key]:
        advice = "If they are new tasks in the same words, submit those under a new --key."
        tell(plain(f"Taken for repeats: {_some(repeats)}. {advice}"), "yellow")
    if keys := [record.key or record.where for record in older]:
        why = "Their tasks are left as they are now, whatever the file says of them."
        tell(plain(f"Taken for older copies: {_some(keys)}. {why}"), "yellow")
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
