"""`reach inbox`."""

import asyncio
import sys
from typing import Annotated, Any

import typer

from reach_agents import Client, InboxItem, ReachError
from reach_contracts.answers import read_typed
from reach_contracts.inbox import Decision, ItemKind
from reach_contracts.schemas import Schema
from reach_coordinator.cli.conflicts import show_call, show_differences
from reach_coordinator.cli.options import AsJson, Limit, blocking, json_value, misuse
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, show, show_fields, show_json, tell
from reach_coordinator.cli.views import age, stamp

app = typer.Typer(help="Decide on whatever waits for a person.")

ItemId = Annotated[str, typer.Argument(metavar="ID")]
Kind = Annotated[ItemKind | None, typer.Option(help="Only items of this kind.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Why; kept with the decision.")]
Alike = Annotated[
    bool,
    typer.Option("--alike", help="For a conflict: also all with the same difference, even later."),
]

_DECISIONS_AT_ONCE = 200


@app.command("list")
@blocking
async def list_items(
    task: Annotated[str | None, typer.Option(metavar="ID", help="Only this task's.")] = None,
    kind: Kind = None,
    closed: Annotated[bool, typer.Option("--closed", help="List decided items instead.")] = False,
    limit: Limit = 100,
    as_json: AsJson = False,
) -> None:
    """List what waits, oldest first."""
    async with Client() as reach:
        items = await reach.inbox(task_id=task, kind=kind, closed=closed, limit=limit + 1)
    if as_json:
        show_json(*items[:limit])
    else:
        show_table([_row(item) for item in items[:limit]], wrap=["summary"])
    if len(items) > limit:
        tell("There are more: raise --limit.")
    elif not items:
        tell("No items.")


def _row(item: InboxItem) -> dict[str, object]:
    return {
        "id": item.id,
        "kind": item.kind + " (test)" * item.test,
        "age": age(item.opened_at),
        "decision": item.decision,
        "summary": item.summary,
    }


@app.command("show")
@blocking
async def show_item(item_id: ItemId, as_json: AsJson = False) -> None:
    """Show an item, and what each decision would do."""
    async with Client() as reach:
        item = await reach.item(item_id)
    if as_json:
        show_json(item)
        return
    show(f"{paint(item.id, 'bold')}  {paint(item.kind, 'yellow')}{' (test)' * item.test}")
    show_fields(
        {
            "summary": item.summary,
            "task": item.task_id,
            "agent": item.agent,
            "call": item.call_id,
            "opened": stamp(item.opened_at),
            "closed": stamp(item.closed_at),
            "decision": item.decision,
            "decided by": item.decided_by,
        }
    )
    if item.kind == "conflict" and item.detail:  # a forgotten one has none
        _show_conflict(item)
    elif item.detail:
        show("", paint("Detail", "bold"))
        show_fields(item.detail)
    if not item.closed_at:
        show("", paint("Choices", "bold"))
        for name, does in item.choices.items():
            show(f"  reach inbox {name} {item.id}", paint(f"    {does}", "dim"))
        if "likeness" in item.detail:
            show("", "Add --alike to decide all conflicts like this one.")


def _show_conflict(item: InboxItem) -> None:
    earlier, *others = item.detail["earlier"]
    for title, call in (("Earlier call", earlier), ("Now asked for", item.detail)):
        show("")
        show_call(title, call)
    if differences := item.detail.get("difference"):
        show("", paint("Difference", "bold"))
        show_differences(differences)
    for call in others:
        show("")
        show_call("Also made earlier", call)
    if more := {key: item.detail[key] for key in ("user", "note") if item.detail.get(key)}:
        show("")
        show_fields(more)


@app.command()
@blocking
async def approve(
    item_id: ItemId, note: Note = "", alike: Alike = False, as_json: AsJson = False
) -> None:
    """Let it go ahead."""
    await _decide(item_id, "approve", None, note, alike, as_json)


@app.command()
@blocking
async def reject(
    item_id: ItemId, note: Note = "", alike: Alike = False, as_json: AsJson = False
) -> None:
    """Refuse it."""
    await _decide(item_id, "reject", None, note, alike, as_json)


@app.command()
@blocking
async def resolve(
    item_id: ItemId,
    answer: Annotated[str | None, typer.Argument(help="Such as some text, yes or 3.")] = None,
    data: Annotated[str | None, typer.Option(metavar="JSON", help="The answer, as JSON.")] = None,
    note: Note = "",
    alike: Alike = False,
    as_json: AsJson = False,
) -> None:
    """Close an item, with an answer if it needs one. For a conflict: keep the earlier call."""
    if answer is not None and data is not None:
        raise misuse("give the answer as text or as --data, not both")
    given = None if data is None else json_value(data, "the answer")
    async with Client() as reach:
        if answer is not None:
            given = _read_answer(answer, await reach.item(item_id))
        decided = await reach.decide(item_id, "resolve", given, note=note, alike=alike)
    _show_decided(decided, as_json)


def _read_answer(text: str, item: InboxItem) -> Any:
    if item.kind == "question" and (schema := item.detail.get("schema")):
        given = read_typed(text, schema)
        if given != text or not Schema(schema).problems(text):
            return given
    return json_value(text, "the answer") if text.lstrip().startswith("{") else text


@app.command()
@blocking
async def replace(
    item_id: ItemId, note: Note = "", alike: Alike = False, as_json: AsJson = False
) -> None:
    """For a conflict: undo the earlier call, then make this one."""
    await _decide(item_id, "replace", None, note, alike, as_json)


@app.command()
@blocking
async def retry(
    item_ids: Annotated[list[str] | None, typer.Argument(metavar="[ID]...")] = None,
    everything: Annotated[
        bool,
        typer.Option(
            "--all", help="Every item that can be retried; unknown outcomes only with their --kind."
        ),
    ] = False,
    kind: Kind = None,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Try items again. One refusal does not stop the others."""
    if everything == bool(item_ids) or (kind and not everything):
        raise misuse("give the ids of items, or --all with an optional --kind")
    async with Client() as reach:
        ids = list(dict.fromkeys(item_ids)) if item_ids else await _retryable(reach, kind)
        slots = asyncio.Semaphore(_DECISIONS_AT_ONCE)
        refusals: list[str] = []

        async def retry_one(item_id: str) -> None:
            try:
                async with slots:
                    _show_decided(await reach.decide(item_id, "retry", note=note), as_json)
            except ReachError as error:
                if error.retryable or len(ids) == 1:
                    raise
                refusals.append(f"{item_id}: {error.message}")

        await asyncio.gather(*map(retry_one, ids))
    if refusals:
        raise misuse("\n".join([f"{len(refusals)} of {len(ids)} were not retried", *refusals]))
    if not ids:
        tell("Nothing to retry.")


async def _retryable(reach: Client, kind: ItemKind | None) -> list[str]:
    items = [i for i in await reach.inbox(kind=kind, limit=sys.maxsize) if "retry" in i.choices]
    # Such a write may have happened, and a sweep must not send it twice by accident.
    safe = [item.id for item in items if kind or item.kind != "unknown_outcome"]
    if left := len(items) - len(safe):
        tell(
            f"Left alone: {left} with an unknown outcome, as a retry could double a write. "
            "Name them, or add --kind unknown_outcome.",
            "yellow",
        )
    return safe


async def _decide(
    item_id: str, decision: Decision, answer: Any, note: str, alike: bool, as_json: bool
) -> None:
    async with Client() as reach:
        _show_decided(
            await reach.decide(item_id, decision, answer, note=note, alike=alike), as_json
        )


def _show_decided(item: InboxItem, as_json: bool) -> None:
    if as_json:
        show_json(item)
    else:
        show(f"{item.id}  {paint(item.decision, 'green')}  {paint(item.summary)}")
