"""`reach tools import`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_agents.project import IMPORTED_FOLDER, find_project
from reach_coordinator.cli.options import AsJson
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import plain, show_json, tell

_MOST_WARNINGS = 10


def import_tools(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="OpenAPI 3.x or Swagger 2.0.")],
    server: Annotated[
        str | None, typer.Option(metavar="URL", help="The base URL, in place of the document's.")
    ] = None,
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only operations with such a name, path or tag."),
    ] = None,
    name: Annotated[
        str | None, typer.Option(help="The first word of the tools' names; else the file's name.")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Add an API's operations to the project as tools. Nothing is granted."""
    from reach_coordinator.openapi import import_document
    from reach_coordinator.openapi.variables import variables_of

    project = find_project()
    imported = import_document(
        file, project / IMPORTED_FOLDER, name=name, server=server, only=only or ()
    )
    rows = [
        {"name": tool, "effect": keys["effect"], "method": keys["method"], "path": keys["url"]}
        for tool, keys in imported.tools.items()
    ]
    if as_json:
        show_json(
            *(
                row | {"connection": keys["connection"], "trimmed": row["name"] in imported.trimmed}
                for row, keys in zip(rows, imported.tools.values(), strict=True)
            )
        )
    elif rows:
        show_table(rows, wrap=["path"])

    warnings = imported.warnings[:_MOST_WARNINGS]
    if unshown := len(imported.warnings) - len(warnings):
        warnings.append(f"and {unshown} more")
    if imported.trimmed:
        warnings.append(
            f"to fit in the config, {len(imported.trimmed)} tools do not check their most deeply "
            "nested values; import fewer with --only to check all"
        )
    for warning in warnings:
        tell(f"Warning: {plain(warning)}", "yellow")
    tell(f"Imported {len(rows)} tools into {plain(imported.file.relative_to(project))}.")
    auths = [auth for connection in imported.connections.values() for auth in connection["auth"]]
    if variables := sorted({name for auth in auths for name in variables_of(auth)}):
        tell(f"The core reads their credentials from {', '.join(variables)}.")
    if rows:
        tell("List those that an agent needs in its may_call, then `reach apply`.")
