"""Rows from any table, and the writes that store what has changed in them since."""

from collections.abc import Iterable, Sequence
from functools import cache
from typing import Any, TypeVar

from reach_core.db.pool import Connection
from reach_core.db.together import Write
from reach_core.domain.rows import Row
from reach_core.store.columns import columns_of
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
RowT = TypeVar("RowT", bound=Row)


async def fetch_rows(
    connection: Connection, kind: type[RowT], query: str, *keys: object
) -> list[RowT]:
    return rows_of(kind, await connection.fetch(query, *keys)) if keys[0] else []


def rows_of(kind: type[RowT], records: Iterable[Any]) -> list[RowT]:
    rows = [kind(*record[:-1], address=record[-1]) for record in records]
    to_update = columns_of(kind).to_update
    for row in rows:
        row.loaded = to_update(row)
    return rows


def upserts(kind: type[RowT], rows: Iterable[RowT]) -> list[Write]:
    new, changed, addresses, to_update = [], [], [], columns_of(kind).to_update
    for row in rows:
        if row.loaded is None:
            new.append(row)
        elif (values := to_update(row)) != row.loaded:
            changed.append(values)
            addresses.append(row.address)
    # The update goes first: it may free an id.
    return [
        _write("update", kind, changed, addresses),
        _write("insert", kind, records_of(kind, new)),
    ]


def replaced(
    kind: type[RowT], before: list[RowT], after: Iterable[RowT]
) -> tuple[set[RowT], list[RowT]]:
    """The rows that go and those that come. One that has changed is in both."""
    gone, new, to_update = set(before), [], columns_of(kind).to_update
    for row in after:
        if row.loaded is not None and to_update(row) == row.loaded:
            gone.remove(row)
        else:
            new.append(row)
    return gone, new


def replacements(kind: type[RowT], gone: set[RowT], new: list[RowT]) -> list[Write]:
    """For queue tables: a changed row is deleted and inserted, as PostgreSQL would anyway."""
    addresses = [row.address for row in gone]
    return [_write("delete", kind, addresses), _write("insert", kind, records_of(kind, new))]


def _write(verb: str, kind: Any, *arrays: Sequence[object]) -> Write:
    return Write(kind.table, _statement(verb, kind), arrays)


@cache
def _statement(verb: str, kind: Any) -> str:
    names = columns_of(kind).changeable
    values = ", ".join(f"u.{name}" for name in names)
    return SQL[verb].format(table=kind.table, columns=", ".join(names), values=values)


def records_of(kind: Any, rows: Iterable[Row]) -> list[object]:
    return list(map(columns_of(kind).to_insert, rows))
