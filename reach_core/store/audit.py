"""Audit rows for what is changed outside the writer."""

from reach_contracts.payloads import encode
from reach_core.db.pool import Connection, Pool
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def record_in(
    database: Connection | Pool, actor: str, action: str, subject: str, **detail: object
) -> None:
    """The transaction holds `head` from here to its end."""
    text = encode(detail, "an audit row")
    await database.execute(SQL["record"], actor, action, subject, text)
