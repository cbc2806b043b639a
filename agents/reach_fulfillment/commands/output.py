"""Data goes to standard output, and all else to standard error. A file's text stays text."""

import json
from typing import Annotated

import typer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON: one object a line.")]


def show(line: str, *, err: bool = False) -> None:
    """What a terminal would obey is escaped as in JSON, so that JSON stays valid."""
    if not line.isprintable():
        line = "".join(each if each.isprintable() else json.dumps(each)[1:-1] for each in line)
    typer.echo(line.encode(), err=err)
