"""Tables that fit the terminal, wide characters included."""

import sys
from collections.abc import Collection, Mapping, Sequence

from reach_coordinator.cli.terminal import paint, shorten, show

_GAP = 2
_NARROWEST = 12


def _span(widths: Mapping[str, int]) -> int:
    return sum(widths.values()) + _GAP * (len(widths) - 1)


def fit(natural: Mapping[str, int], elastic: Collection[str], room: int) -> dict[str, int]:
    """Column widths: the widest elastic columns give way first, but none becomes unreadable."""
    for cap in range(room, _NARROWEST - 1, -1):
        widths = {name: min(w, cap) if name in elastic else w for name, w in natural.items()}
        if _span(widths) <= room:
            return widths
    return {name: min(w, _NARROWEST) if name in elastic else w for name, w in natural.items()}


def show_table(
    rows: Sequence[Mapping[str, object]],
    *,
    wrap: Collection[str] = (),
    clip: Collection[str] = (),
    beneath: str | None = None,
    colours: Mapping[str, Sequence[str | None]] | None = None,
) -> None:
    """Columns in `wrap` fold and those in `clip` are cut; ids and the like always stay whole.

    The column `beneath` goes under its row if the terminal is short of room. `colours` gives a
    column one colour for each row. Off a terminal, a row is one whole line.
    """
    from rich.cells import cell_len
    from rich.console import Console
    from rich.text import Text

    console = Console()
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {name: [paint(row.get(name) or "") for row in rows] for name in names}
    widths = {
        name: max(map(cell_len, [name, *cells])) for name, cells in columns.items() if any(cells)
    }
    remarks = [""] * len(rows)
    if sys.stdout.isatty():
        if beneath in widths and _span(widths) > console.width:
            remarks = columns[beneath]
            del widths[beneath]
        widths = fit(widths, {*wrap, *clip}, console.width)

    def lines_of(name: str, text: str) -> list[str]:
        if name in wrap and cell_len(text) > widths[name]:
            return [line.plain.rstrip() for line in Text(text).wrap(console, widths[name])]
        return [shorten(text, widths[name])]

    def show_row(cells: dict[str, tuple[str, str | None]]) -> None:
        folded = {name: lines_of(name, text) for name, (text, _) in cells.items()}
        for depth in range(max(map(len, folded.values()), default=0)):
            line = ""
            for name, (_, colour) in cells.items():
                text = "".join(folded[name][depth : depth + 1])
                line += paint(text, colour) + " " * (widths[name] - cell_len(text) + _GAP)
            show(line.rstrip())

    show_row({name: (name.upper(), "bold") for name in widths})
    for number in range(len(rows)):
        tints = {name: each[number] for name, each in (colours or {}).items()}
        show_row({name: (columns[name][number], tints.get(name)) for name in widths})
        if remarks[number]:
            for depth, line in enumerate(Text(remarks[number]).wrap(console, console.width - 4)):
                show(paint(("    " if depth else "  └ ") + line.plain.rstrip(), "dim"))
