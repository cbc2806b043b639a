"""`reach tasks`."""

import shutil
from typing import Annotated

import typer

from reach_agents import Client, Priority, TaskDetail
from reach_coordinator.cli.finding import list_tasks, retry
from reach_coordinator.cli.options import AsJson, Limit, blocking
from reach_coordinator.cli.replay import replay
from reach_coordinator.cli.terminal import paint, show, show_fields, show_json, tell
from reach_coordinator.cli.timeline import timeline
from reach_coordinator.cli.views import show_heading, show_task, stamp, waits

app = typer.Typer(help="Find, show, cancel and retry tasks.")

TaskId = Annotated[str, typer.Argument(metavar="ID|KEY")]

app.command("list")(list_tasks)


@app.command("show")
@blocking
async def show_detail(
    name: Annotated[str, typer.Argument(metavar="ID|KEY")],
    before: Annotated[
        str | None, typer.Option(metavar="PLACE", help="The page before one that was shown.")
    ] = None,
    limit: Limit = 500,
    as_json: AsJson = False,
) -> None:
    """Show a task, with a timeline of its newest moves, events and calls."""
    async with Client() as reach:
        task = await reach.task(name, before=before, limit=limit)
    if as_json:
        show_json(task)
    else:
        _show_page(task)
    if task.earlier:
        tell(f"There are earlier events and calls: raise --limit, or add --before {task.earlier}")


def _show_page(task: TaskDetail) -> None:
    show_heading(task)
    show_fields(
        {
            "key": task.key,
            "user": task.user and task.user.id,
            "parent": task.parent_id,
            "created": stamp(task.created_at),
            "trace": task.trace_id,
            **waits(task),
        }
    )
    if task.data:
        show("", paint("Data", "bold"))
        show_fields(task.data)
    width = shutil.get_terminal_size((200, 0)).columns
    show("", paint("Timeline", "bold"), *timeline(task, width=width))


@app.command()
@blocking
async def prioritize(task_id: TaskId, priority: Priority, as_json: AsJson = False) -> None:
    """Change the priority of a task, and of the steps and calls that it waits for."""
    async with Client() as reach:
        show_task(await reach.prioritize(task_id, priority), as_json=as_json)


@app.command()
@blocking
async def cancel(task_id: TaskId, as_json: AsJson = False) -> None:
    """Stop a task and its children, and undo what they wrote."""
    async with Client() as reach:
        show_task(await reach.cancel(task_id), as_json=as_json)


@app.command()
@blocking
async def forget(
    task_id: Annotated[str | None, typer.Argument(metavar="ID|KEY")] = None,
    user: Annotated[
        str | None, typer.Option(metavar="ID", help="All tasks and calls of this user instead.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Erase the data, key and user of a finished task and its children, for good."""
    if bool(task_id) == bool(user):
        raise typer.BadParameter("give either a task's ID or --user")
    async with Client() as reach:
        theirs = await reach.forget_user(user) if user else None
        forgotten = theirs.tasks if theirs else await reach.forget(task_id or "")
    if as_json:
        show_json({"forgotten": forgotten} | ({"calls": theirs.calls} if theirs else {}))
        return
    show(*(f"forgot {each}" for each in forgotten))
    if theirs and theirs.calls:
        show(f"forgot calls outside any task: {theirs.calls:,}")
    elif not forgotten:
        tell("Nothing is stored under that user's id.")


app.command()(retry)
app.command()(replay)
