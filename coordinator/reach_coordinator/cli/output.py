"""A task's output on a terminal."""

import json
import os
from collections import defaultdict
from collections.abc import Iterator
from itertools import groupby

import typer

from reach_agents import Client, Output
from reach_agents.requests.session import build
from reach_contracts.requests.streaming import ReadOutput
from reach_coordinator.cli.terminal import paint, plain, show, show_json


async def follow(reach: Client, task_id: str, as_json: bool) -> None:
    if as_json:
        async for item in reach.stream(task_id):
            show_json(item)
        return
    writing: str | None = None  # the call whose text the last line ends with
    async for page in reach.output_pages(build(ReadOutput, task_id=task_id)):
        for item in untangled(page.items):
            if writing and (item.kind != "text" or item.call != writing):
                show("")
            if item.kind == "text":
                label = "" if item.call == writing else _label(item, task_id)
                text = "\n".join(plain(line.expandtabs(4)) for line in item.text.split("\n"))
                colour = False if os.environ.get("NO_COLOR") else None
                typer.echo(label + text, nl=False, color=colour)
            else:
                show(_label(item, task_id) + _line(item))
            writing = item.call if item.kind == "text" else None


def untangled(items: list[Output]) -> Iterator[Output]:
    """Replies that were written at the same time, one after another, as far as they have come."""
    for _, run in groupby(items, lambda item: item.kind == "text"):
        replies = defaultdict[str | None, list[Output]](list)
        for item in run:
            replies[item.call if item.kind == "text" else None].append(item)
        for pieces in replies.values():
            yield from pieces


def _label(item: Output, followed: str) -> str:
    child = "" if item.task_id == followed else f" in {item.task_id}"
    return paint(f"{item.agent}{child}: ", "dim") if item.agent else ""


def _line(item: Output) -> str:
    match item.kind:
        case "progress":
            return plain(json.dumps(item.data, ensure_ascii=False))
        case "restart":
            what = "that reply" if item.call else "what this step has shown"
            return paint(f"starting again; disregard {what}", "yellow")
        case "truncated":
            return paint("this task has shown all that it may; the rest is dropped", "yellow")
    return paint(f"Ended in {item.state}." if item.state else "Ended.", "bold")
