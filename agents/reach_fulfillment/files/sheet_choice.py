"""Which sheets of a file are of use, and what to say of the others."""

from collections.abc import Callable, Collection, Iterator
from typing import TypeVar

from reach_agents.formats import InputFile

from .sheets import Sheet, read_sheets, refusal

T = TypeVar("T")


def usable_sheets(
    file: InputFile,
    fields: Collection[str],
    known_headings: Callable[[list[str]], int],
    read: Callable[[Sheet], T | str],
    notes: list[str],
) -> Iterator[T]:
    """`read` gives a sheet's table, or what it lacks. If every sheet lacks something, refuse."""
    if unknown := [name for name in file.columns if name not in fields]:
        raise refusal(f"--map: no field {unknown[0]!r}; the fields are {', '.join(fields)}")
    sheets = read_sheets(file, known_headings)
    if not any(sheet.rows for sheet in sheets):
        raise refusal(f"{file.name} is empty")
    problems = []
    for found in map(read, sheets):
        if isinstance(found, str):
            problems.append(found)
        else:
            yield found
    if len(problems) == len(sheets):
        raise refusal("\n".join(problems))
    notes += [f"Left out: {problem}." for problem in problems]


def lacks(name: str, headings: list[str], missing: list[str], kind: str) -> str:
    return (
        f"{name} has no column for {' or '.join(missing)}, which {kind} need; its headings "
        f"are {', '.join(headings)[:300]}; rename one, or add --map {missing[0]}=HEADING"
    )
