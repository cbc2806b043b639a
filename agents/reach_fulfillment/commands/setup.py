"""`reach shop connect` and `reach shop upgrade`."""

from typing import Annotated

import typer

from reach_agents.project import find_project
from reach_fulfillment import connections
from reach_fulfillment.project import upgrades

from .output import show


def connect(name: Annotated[connections.Name, typer.Argument(metavar="NAME")]) -> None:
    """Add shopify, woocommerce, shipengine or email to reach.toml, and say what to set next."""
    if changes := connections.connect(find_project(), name):
        _list(changes)
    else:
        mark = connections.mark(name)
        show(f"Already connected. To add it afresh, delete the line {mark!r} from reach.toml.")
    typer.echo(f"\n{connections.next_steps(name)}", nl=False)


def upgrade() -> None:
    """Add to reach.toml what this release's template has gained. Your own edits stay."""
    changes, by_hand = upgrades.upgrade(find_project())
    if not changes:
        show("reach.toml is up to date.")
        return
    _list(changes)
    for line in ("", *by_hand, "Next: `reach up --detach`, or `reach apply` on your own servers."):
        show(line)


def _list(changes: list[str]) -> None:
    show("Wrote to reach.toml:")
    for change in changes:
        show(f"  {change}")
