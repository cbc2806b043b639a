"""`reach shop`."""

import typer

from .exporting import export
from .importing import import_files
from .parsing import parse

app = typer.Typer(help="Import a shop's files, export its plans, or try the order parser.")
app.command("import")(import_files)
app.command()(export)
app.command()(parse)
