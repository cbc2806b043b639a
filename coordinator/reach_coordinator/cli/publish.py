"""`reach publish`."""

from typing import Annotated

import typer

from reach_agents import Client
from reach_coordinator.cli.options import AsJson, blocking, json_object
from reach_coordinator.cli.terminal import plain, show, show_json, tell

_OUTCOMES = {
    "delivered": "delivered",
    "held": "held until its task exists and awaits it",
    "duplicate": "ignored, as this id has already been published",
}


@blocking
async def publish(
    event_type: Annotated[str, typer.Argument(metavar="TYPE")],
    data: Annotated[str | None, typer.Option(metavar="JSON", help="The event's data.")] = None,
    event_id: Annotated[
        str | None, typer.Option("--id", metavar="ID", help="One id counts once.")
    ] = None,
    task: Annotated[str | None, typer.Option(metavar="ID", help="For this task.")] = None,
    key: Annotated[str | None, typer.Option(help="For the task with this key or alias.")] = None,
    workflow: Annotated[str | None, typer.Option(help="Where to look for the key.")] = None,
    as_json: AsJson = False,
) -> None:
    """Send a real outside event, to a task or to none."""
    payload = json_object(data, "--data")
    async with Client() as reach:
        published = await reach.publish(
            event_type, payload, id=event_id, task_id=task, key=key, workflow=workflow
        )
    if as_json:
        show_json(published)
    else:
        addressee = f" (task {published.task_id})" if published.task_id else ""
        show(plain(f"{published.id}: {_OUTCOMES[published.status]}{addressee}"))
    if published.warning:
        tell(plain(f"It is logged, but {published.warning}"), "yellow")
