"""`reach tasks replay`."""

import json
from collections.abc import Iterator
from typing import Annotated

import typer

from reach_agents import Client
from reach_contracts.replays import Difference
from reach_coordinator.cli.options import AsJson, Timeout, blocking, read_timeout
from reach_coordinator.cli.terminal import compact, paint, shorten, show, show_json

_ABSENT = object()


@blocking
async def replay(
    task_id: Annotated[str, typer.Argument(metavar="ID")],
    timeout: Timeout = None,
    as_json: AsJson = False,
) -> None:
    """Rerun a task as a test against today's agents, and fail if it goes differently."""
    async with Client() as reach:
        result = await reach.replay(task_id, timeout=read_timeout(timeout) or 60)
    if as_json:
        show_json(result)
    else:
        verdict = "the same" if result.same else f"differences: {len(result.differences)}"
        show(f"Replayed {result.original_id} as {result.replay_id}: {paint(verdict, 'bold')}")
        heading = None
        for difference in result.differences:
            if difference.task != heading:
                show("", paint(heading := difference.task, "bold"))
            show(*_lines(difference))
        show(*(paint(f"note: {note}", "yellow") for note in result.notes))
    if not result.same:
        raise typer.Exit(1)


def _lines(difference: Difference) -> list[str]:
    what, was, now = f"{difference.kind} {difference.name}", difference.was, difference.now
    if was is None:
        return [paint(f"  + {what}  {compact(now or {})}", "green")]
    if now is None:
        return [paint(f"  - {what}  {compact(was)}", "red")]
    return [paint(f"  ~ {what}", "yellow"), *(paint(f"      {c}") for c in _changes("", was, now))]


def _changes(path: str, was: object, now: object) -> Iterator[str]:
    if isinstance(was, list) and isinstance(now, list):
        was, now = dict(enumerate(was)), dict(enumerate(now))
    if isinstance(was, dict) and isinstance(now, dict):
        for key in was | now:
            yield from _changes(f"{path}.{key}", was.get(key, _ABSENT), now.get(key, _ABSENT))
    elif was != now:
        yield f"{path[1:]}: {_shown(was)} → {_shown(now)}"


def _shown(value: object) -> str:
    return "absent" if value is _ABSENT else shorten(json.dumps(value, ensure_ascii=False), 200)
