"""Sends several statements as one, since the round trip is most of what a small one costs."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

from reach_core.db.pool import Connection

_PARAMETER = re.compile(r"\$(\d+)")
_Shape = tuple[str, int]  # a statement's text, and how many parameters it has


class Statement(NamedTuple):
    text: str
    args: Sequence[Any]


class Write(NamedTuple):
    """An INSERT, UPDATE or DELETE that reads only its own table. With no rows it is left out."""

    table: str
    text: str
    args: Sequence[Any]  # the first lists the rows


_NOTHING_MORE = Statement("SELECT 1", ())


async def read_together(connection: Connection, *reads: Statement) -> list[Sequence[Any]]:
    """The rows of each, from one snapshot. One whose first argument is empty is left out."""
    found: Iterable[Sequence[Any]]
    if len(wanted := [read for read in reads if read.args[0]]) > 1:
        [found] = await connection.fetch(_joined_reads(*_shapes(wanted)), *_args(wanted))
    else:
        found = [await connection.fetch(read.text, *read.args) for read in wanted]
    rows = iter(found)
    return [next(rows) if read.args[0] else () for read in reads]


async def write_together(
    connection: Connection, *writes: Write, then: Statement | None = None
) -> Any:
    """Parts of one statement do not see each other, so a table's next write waits for the next.

    `then` goes with the last of them, and its value is returned. It is the rest of a WITH, whose
    table `written` has a row once those writes are done.
    """
    waiting = [write for write in writes if write.args[0]]
    while waiting or then:
        firsts: dict[str, Write] = {}
        waiting = [each for each in waiting if firsts.setdefault(each.table, each) is not each]
        last = then if then and not waiting else _NOTHING_MORE
        parts: list[Statement | Write] = [*firsts.values(), last]
        value = await connection.fetchval(_joined_writes(*_shapes(parts)), *_args(parts))
        if last is then:
            return value
    return None


def _shapes(parts: Iterable[Statement | Write]) -> list[_Shape]:
    return [(part.text, len(part.args)) for part in parts]


def _args(parts: Iterable[Statement | Write]) -> list[Any]:
    return [arg for part in parts for arg in part.args]


@lru_cache(maxsize=256)
def _joined_reads(*reads: _Shape) -> str:
    arrays = (f"ARRAY(SELECT read FROM ({text}) read)" for text in _renumbered(reads))
    return f"SELECT {', '.join(arrays)}"


@lru_cache(maxsize=1024)
def _joined_writes(*parts: _Shape) -> str:
    *writes, last = _renumbered(parts)
    named = [f"write_{n} AS ({text} RETURNING 1), " for n, text in enumerate(writes)]
    counts = [f"(SELECT count(*) FROM write_{n})" for n in range(len(writes))]
    return f"WITH {''.join(named)}written AS (SELECT {' + '.join(counts) or 0} AS rows) {last}"


def _renumbered(parts: Iterable[_Shape]) -> list[str]:
    """Each one's parameters follow those of the one before."""
    texts, before = [], 0
    for text, parameters in parts:
        pieces = _PARAMETER.split(text)
        pieces[1::2] = [f"${int(position) + before}" for position in pieces[1::2]]
        texts.append("".join(pieces))
        before += parameters
    return texts
