"""`reach audit`."""

from typing import Annotated

import typer

from reach_agents import Client, ReachError
from reach_coordinator.cli.options import AsJson, Limit, blocking
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import compact, show, show_json, tell
from reach_coordinator.cli.views import stamp

app = typer.Typer(help="The record of every call, denial and decision.")


@app.command("list")
@blocking
async def list_rows(
    task: Annotated[str | None, typer.Option(metavar="ID", help="Only this task's.")] = None,
    actor: Annotated[str | None, typer.Option(help="An agent, or operator:NAME.")] = None,
    action: Annotated[str | None, typer.Option(help="call, denial, decision, undo, ...")] = None,
    tool: Annotated[str | None, typer.Option(help="Only this tool's.")] = None,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List rows, newest first."""
    async with Client() as reach:
        rows = await reach.audit(
            task_id=task, actor=actor, action=action, subject=tool, limit=limit
        )
    if as_json:
        show_json(*rows)
    elif not rows:
        tell("No rows.")
    else:
        cells = [
            row.model_dump(exclude={"task_id"})
            | {"at": stamp(row.at), "detail": compact(row.detail or {})}
            for row in rows
        ]
        show_table(cells, clip=["detail"], beneath="detail")


@app.command()
@blocking
async def verify(
    head: Annotated[
        str | None, typer.Option(metavar="HASH", help="A head kept from an earlier check.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Find edited or removed rows, and print the head hash to keep elsewhere."""
    async with Client() as reach:
        verification = await reach.verify_audit(head and head.strip().lower())
    if as_json:
        show_json(verification)
    if not verification.ok:
        raise ReachError(
            "tampered", "\n".join(["the audit trail is not whole", *verification.problems])
        )
    if not as_json:
        show(f"{verification.rows:,} rows are whole", f"head {verification.head}")
