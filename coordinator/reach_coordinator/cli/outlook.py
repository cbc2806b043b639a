"""Showing what a resume would set off."""

from reach_contracts.outlook import HeldKind, Outlook
from reach_coordinator.cli.terminal import paint
from reach_coordinator.cli.views import stamp

_TITLES: dict[HeldKind, str] = {
    "timeouts": "Timeouts",
    "answered": "Timeouts that fire only if the event that has come does not move the task",
    "triggers": "Triggers",
    "events": "Delayed and early events",
    "writes": "Held writes",
    "undos": "Held undos",
    "steps": "Owed steps",
}


def outlook_lines(outlook: Outlook) -> list[str]:
    if not outlook.groups:
        return ["Nothing waits for this resume."]
    lines = ["Resuming sets off:"]
    for group in outlook.groups:
        later = f", {group.later:,} later" if group.later else ""
        lines.append(paint(f"{_TITLES[group.kind]}: {group.due:,} at once{later}", "bold"))
        for held in group.first:
            cells = (held.task_id, held.key, held.what, held.due_at and f"due {stamp(held.due_at)}")
            lines.append("  " + "  ".join(paint(cell) for cell in cells if cell))
        if more := group.due + group.later - len(group.first):
            lines.append(f"  and {more:,} more; see `reach resume --dry-run --limit N`")
    return lines
