"""Writing to the terminal: data to standard output, all else to standard error."""

import json
import os
import re
import shutil
import sys
from collections.abc import Mapping
from typing import Any

import typer

# Controls, line separators and the overrides of text direction: each can forge what is shown.
_UNSAFE = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def plain(text: object) -> str:
    """One line that a terminal can only show. The escapes are JSON's, so JSON stays valid."""
    return _UNSAFE.sub(lambda unsafe: json.dumps(unsafe[0])[1:-1], str(text))


def paint(text: object, colour: str | None = None) -> str:
    """`plain` text in a colour, "bold" or "dim". Colours are dropped off a terminal."""
    if colour in ("bold", "dim"):
        return typer.style(plain(text), bold=colour == "bold" or None, dim=colour == "dim" or None)
    return typer.style(plain(text), fg=colour) if colour else plain(text)


def show(*lines: str, err: bool = False) -> None:
    """Print and flush lines whose parts have been through `paint`."""
    if lines:
        typer.echo("\n".join(lines), err=err, color=False if os.environ.get("NO_COLOR") else None)


def tell(message: str, colour: str | None = None) -> None:
    show(typer.style(message, fg=colour) if colour else message, err=True)


def show_json(*values: Any) -> None:
    """One line of JSON for each value."""
    from pydantic_core import to_json

    if values:
        lines = "\n".join(plain(to_json(value, by_alias=True).decode()) for value in values)
        typer.echo(lines.encode())


def compact(data: Mapping[str, Any]) -> str:
    """Data at a glance, as `key=value` pairs, the empty ones last."""
    pairs = sorted(data.items(), key=lambda pair: not pair[1])
    return shorten(" ".join(f"{key}={_json(value)}" for key, value in pairs), 200)


def shorten(text: str, cells: int) -> str:
    """`text`, cut to fit this many terminal cells."""
    from rich.cells import cell_len, set_cell_size

    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"


def fold(text: str, cells: int) -> list[str]:
    """`text` as lines that fit this many terminal cells, broken between words where it can be."""
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    if cell_len(text) <= cells:
        return [text]
    return [line.plain.rstrip() for line in Text(text).wrap(Console(), cells)]


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=str)


def show_fields(fields: Mapping[str, object]) -> None:
    """Aligned labels and their values. Empty ones are left out; text keeps its lines."""
    filled = {
        plain(label): value if isinstance(value, str) else _json(value)
        for label, value in fields.items()
        if value not in (None, "", [], {})
    }
    width = max(map(len, filled), default=0)
    for label, text in filled.items():
        lines = [plain(line) for line in text.rstrip().split("\n")]
        if sys.stdout.isatty():
            room = max(shutil.get_terminal_size().columns - width - 4, 40)
            lines = [part for line in lines for part in fold(line, room)]
        for number, line in enumerate(lines):
            show(f"  {paint(('' if number else label).ljust(width), 'dim')}  {line}")
