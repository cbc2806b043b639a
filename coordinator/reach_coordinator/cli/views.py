"""How tasks and transitions read in a terminal."""

from collections.abc import Sequence
from datetime import UTC, datetime
from zlib import crc32

from reach_agents import Task, Transition
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import compact, paint, show, show_fields, show_json

_STATE_COLOURS = ("cyan", "green", "magenta", "blue", "yellow", "bright_cyan", "bright_blue")


def clock(moment: datetime) -> str:
    return moment.astimezone().strftime("%H:%M:%S.%f")[:-3]


def stamp(moment: datetime | None) -> str:
    return moment.astimezone().strftime("%Y-%m-%d %H:%M:%S") if moment else ""


def age(moment: datetime) -> str:
    elapsed = max(0, int((datetime.now(UTC) - moment).total_seconds()))
    for unit, size in (("d", 86400), ("h", 3600), ("m", 60)):
        if elapsed >= size:
            return f"{elapsed // size}{unit}"
    return f"{elapsed}s"


def state_colour(state: str) -> str:
    """States are the user's own words, so a colour only tells them apart."""
    return _STATE_COLOURS[crc32(state.encode()) % len(_STATE_COLOURS)]


def move_text(move: Transition, width: int = 0) -> str:
    origin = f"{paint(move.from_, 'dim')} " if move.from_ else ""
    test = paint(" (test)", "yellow") if move.test else ""
    to = paint(move.to, state_colour(move.to))
    gap = " " * (width - len(f"{move.from_ or ''}{move.to}") - bool(move.from_))
    return f"{origin}→ {to}{gap}  {paint('by ' + move.agent, 'dim')}{test}"


def place(task: Task) -> str:
    return f"{task.workflow}.{task.state}" if task.workflow else "(no workflow)"


def show_heading(task: Task) -> None:
    marks = [task.priority] * (task.priority != "normal") + ["test"] * task.test
    marks += ["final"] * (task.final and bool(task.workflow))
    state = paint(place(task), state_colour(task.state))
    show(f"{paint(task.id, 'bold')}  {state}  {paint(', '.join(marks), 'dim')}".rstrip())


def waits(task: Task) -> dict[str, str]:
    """What the task waits for, as a field."""
    lines = []
    for wait in task.waiting_for:
        lines.append(f"{wait.kind}: {wait.detail}")
        if wait.item_id:
            lines.append(f"see `reach inbox show {wait.item_id}`")
    return {"waits for": "\n".join(lines)}


def show_task(task: Task, *, as_json: bool = False) -> None:
    if as_json:
        show_json(task)
        return
    show_heading(task)
    show_fields(task.data | waits(task) if task.waiting_for else task.data)


def show_tasks(tasks: Sequence[Task], *, as_json: bool = False) -> None:
    if as_json:
        show_json(*tasks)
        return
    rows = [
        {
            "id": task.id,
            "key": task.key,
            "state": place(task) + " (test)" * task.test,
            "age": age(task.created_at),
            "priority": task.priority if task.priority != "normal" else "",
            "data": task.data.get("text") or compact(task.data),
        }
        for task in tasks
    ]
    colours = {"state": [state_colour(task.state) for task in tasks]}
    show_table(rows, clip=["key", "data"], colours=colours)
