"""What a project made by an earlier release lacks of today's template."""

import tomllib
from collections.abc import Iterator
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

from reach_agents import ReachError

from . import config_file
from .merges import Table, merge


class Upgrade(NamedTuple):
    changes: list[str]
    by_hand: list[str]


def upgrade(project: Path) -> Upgrade:
    text = config_file.read(project)
    own = tomllib.loads(text)
    if "order" not in own.get("workflows", {}):
        raise ReachError(
            "invalid_config", f"{project} has no [workflows.order], so it is no shop to upgrade"
        )
    folder = files("reach_fulfillment.template")
    template = (folder / "reach.toml").read_text("utf-8")
    if "after-sales" in own.get("agents", {}):
        template += (folder / "after-sales" / "setup.toml").read_text("utf-8")
    released = tomllib.loads((files(__package__) / "released.toml").read_text("utf-8"))
    merged = merge(text, template, released)
    if not merged.changes:
        return Upgrade([], [])
    config_file.replace(project, merged.text)
    return Upgrade(merged.changes, list(_by_hand(own, released, tomllib.loads(template))))


def _by_hand(own: Table, released: Table, template: Table) -> Iterator[str]:
    """The parts that the owner has replaced, and that must now do more."""

    def replaced(section: str) -> list[str]:
        tables = own.get(section, {})
        return [
            name
            for name, table in released[section].items()
            if name in template[section] and tables.get(name, {}).get("run") != table["run"]
        ]

    for name in replaced("agents"):
        if template["agents"][name] != released["agents"][name]:
            yield f"The agent {name} is not the built-in one. Compare yours with a new project's."
    for name in sorted(template["tools"].keys() - released["tools"] - own.get("tools", {}).keys()):
        family = name.partition(".")[0]
        if kin := [each for each in replaced("tools") if each.startswith(f"{family}.")]:
            yield (
                f"The new tool {name} is the built-in one, unlike your {', '.join(kin)}. "
                "Point it at your own system too."
            )
