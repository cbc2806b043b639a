"""Sends several writes in one round trip, which is most of what a small write costs."""

import re
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

from reach_core.db.pool import Connection

_PARAMETER = re.compile(r"\$(\d+)")


class Write(NamedTuple):
    """An INSERT, UPDATE or DELETE that reads only its own table. With no rows it is left out."""

    table: str
    statement: str
    args: Sequence[Sequence[object]]  # the first lists the rows


async def write_together(connection: Connection, *writes: Write) -> None:
    """Parts of one statement do not see each other, so a table's next write waits for the next."""
    waiting = [write for write in writes if write.args[0]]
    while waiting:
        firsts: dict[str, Write] = {}
        waiting = [each for each in waiting if firsts.setdefault(each.table, each) is not each]
        statement = _joined(*((each.statement, len(each.args)) for each in firsts.values()))
        await connection.execute(statement, *(arg for each in firsts.values() for arg in each.args))


@lru_cache(maxsize=1024)
def _joined(*statements: tuple[str, int]) -> str:
    parts, before = [], 0
    for number, (statement, parameters) in enumerate(statements):
        pieces = _PARAMETER.split(statement)
        pieces[1::2] = [f"${int(position) + before}" for position in pieces[1::2]]
        parts.append(f"write_{number} AS ({''.join(pieces)})")
        before += parameters
    return f"WITH {', '.join(parts)} SELECT"
