"""Tables that fit the terminal, wide characters included."""

import shutil
import sys
from collections.abc import Collection, Mapping, Sequence

from reach_coordinator.cli.terminal import fold, paint, shorten, show

_GAP = 2
_NARROWEST = 12
_ROOMY = 30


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
    above: str = "",
    beneath: str = "",
    colours: Mapping[str, Sequence[str | None]] | None = None,
) -> None:
    """Columns in `wrap` fold and those in `clip` are cut; ids and the like always stay whole.

    If the terminal is short of room, the columns `beneath` and then `above` get lines of their
    own. `colours` gives a column a colour for each row. Off a terminal, a row is one whole line.
    """
    from rich.cells import cell_len

    room = shutil.get_terminal_size().columns
    names = list(dict.fromkeys(name for row in rows for name in row))
    columns = {name: [paint(row.get(name) or "") for row in rows] for name in names}
    widths = {
        name: max(map(cell_len, [name, *cells])) for name, cells in columns.items() if any(cells)
    }
    margin = ""
    if sys.stdout.isatty():
        elastic = {*wrap, *clip}
        if _span(widths) > room:
            widths.pop(beneath, None)
        if fit(widths, elastic, room).get(above, 0) < min(widths.get(above, 0), _ROOMY):
            del widths[above]
        margin = " " * _GAP * (above in columns and above not in widths)
        widths = fit(widths, elastic, room - len(margin))

    def show_apart(name: str, number: int, indent: str, colour: str | None) -> None:
        if name not in widths and name in columns and columns[name][number]:
            lines = fold(columns[name][number], room - len(indent))
            show(*(indent + paint(line, colour) for line in lines))

    def lines_of(name: str, text: str) -> list[str]:
        return fold(text, widths[name]) if name in wrap else [shorten(text, widths[name])]

    def show_row(cells: dict[str, tuple[str, str | None]]) -> None:
        folded = {name: lines_of(name, text) for name, (text, _) in cells.items()}
        for depth in range(max(map(len, folded.values()), default=0)):
            line = margin
            for name, (_, colour) in cells.items():
                text = "".join(folded[name][depth : depth + 1])
                line += paint(text, colour) + " " * (widths[name] - cell_len(text) + _GAP)
            show(line.rstrip())

    show_row({name: (name.upper(), "bold") for name in widths})
    for number in range(len(rows)):
        tints = {name: each[number] for name, each in (colours or {}).items()}
        show_apart(above, number, "", None)
        show_row({name: (columns[name][number], tints.get(name)) for name in widths})
        show_apart(beneath, number, margin + " " * _GAP, "dim")
