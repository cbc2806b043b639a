"""Outside services. Each folder's `setup.toml` adds ordinary agents, tools and webhooks."""

from importlib.resources import files
from pathlib import Path
from typing import Literal, get_args

from reach_fulfillment.project import config_file
from reach_fulfillment.project.merges import merge

Name = Literal["shopify", "woocommerce", "shipengine", "email"]


def connect(project: Path, name: Name) -> list[str]:
    """Add it to the project's `reach.toml`, unless it is there. Returns the changes."""
    text = config_file.read(project)
    if mark(name) in text:
        return []
    folder = files(__package__)
    additions = [folder / name / "setup.toml"]
    # What changes when two are both there, whichever came first.
    for other in get_args(Name):
        if mark(other) in text:
            additions += [
                folder / name / f"with-{other}.toml",
                folder / other / f"with-{name}.toml",
            ]
    text, changes = f"{text.rstrip()}\n\n{mark(name)}\n", []
    for addition in additions:
        if addition.is_file():
            text, more = merge(text, addition.read_text("utf-8"))
            changes += more
    config_file.replace(project, text)
    return changes


def mark(name: Name) -> str:
    return f"# Connected: {name}."


def next_steps(name: Name) -> str:
    return (files(__package__) / name / "next.txt").read_text("utf-8")
