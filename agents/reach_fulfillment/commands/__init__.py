"""`reach shop`."""

import typer

from .aliases import aliases
from .exports import export
from .imports import import_files
from .orders import amend, cancel, dispatch, hold, release
from .papers import print_papers
from .parsing import parse
from .receipts import receive
from .setup import connect, upgrade

app = typer.Typer(help="Run a shop: its products and stock, and its orders until they leave.")
app.command("import")(import_files)
app.command("print")(print_papers)
app.command()(dispatch)
app.command()(hold)
app.command()(release)
app.command()(amend)
app.command()(cancel)
app.command()(receive)
app.command()(export)
app.command()(parse)
app.command()(aliases)
app.command()(connect)
app.command()(upgrade)
