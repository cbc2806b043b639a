"""Statements on PostgreSQL, each call in a transaction of its own."""

import asyncio
import contextlib
import os
import time
from datetime import tzinfo
from functools import partial
from typing import cast

import asyncpg

from reach_contracts.config import Config, Tool
from reach_contracts.config.sql import SqlTool
from reach_contracts.errors import ToolError
from reach_contracts.payloads import MAX_RESULT_BYTES, Data, encode
from reach_core.connectors.base import Connector, Invocation
from reach_core.connectors.declarations import arguments_schema, filled_in
from reach_core.connectors.sql_meter import MeteredConnection
from reach_core.connectors.sql_text import numbered, why_not_a_read
from reach_core.connectors.sql_values import as_json, bound, speak_json
from reach_core.db.pool import Connection, Pool
from reach_runtime.postgres import connect_postgres, user_of
from reach_runtime.secrets import reveal
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)

_CONNECTIONS = 10
_LONGEST_QUERY = 20_000
_QUERY = {"type": "string", "maxLength": _LONGEST_QUERY, "description": "One PostgreSQL SELECT"}
# By SQLSTATE, or by its class. `unavailable` and `timeout` are worth another try.
_CODES = {
    **dict.fromkeys(("08", "40", "53", "55P03", "57", "58"), "unavailable"),
    **dict.fromkeys(("28", "42501"), "unauthorized"),
    **dict.fromkeys(("22", "23"), "invalid_arguments"),
    "23505": "conflict",
    "25006": "denied",
    "57014": "timeout",
}


class SqlConnector(Connector[SqlTool]):
    def __init__(self) -> None:
        self._pools: dict[str, Pool] = {}

    async def describe(self, config: Config, name: str, tool: SqlTool) -> dict[str, Tool]:
        _refuse_a_screen_on_free_form(name, tool)
        declared: Data = {"rows": "rows"}
        if tool.statement:
            arguments: Data = {name: {} for name in numbered(tool.statement)[1]}
        else:
            arguments, declared["effect"] = {"query": _QUERY}, "read"
        return {name: filled_in(tool, declared | {"input_schema": arguments_schema(arguments)})}

    async def run(self, config: Config, tool: SqlTool, call: Invocation) -> object:
        _refuse_a_screen_on_free_form(call.name, tool)  # a stored config must still load
        if tool.statement:
            text, names = numbered(tool.statement)
        else:
            text, names = await asyncio.to_thread(_vetted_query, call.args), ()
        try:
            pool = await self._pool(reveal(tool.database))
            async with pool.acquire() as connection:
                try:
                    return await _transact(
                        connection, tool, call, text, names, config.core.timezone
                    )
                except asyncio.CancelledError:
                    # A rollback would wait on a server that may be the reason for the delay.
                    connection.terminate()
                    raise
        except asyncpg.PostgresError as error:
            raise _refusal(error, tool, call) from None
        except asyncpg.ClientConfigurationError as error:
            raise ToolError("invalid_config", f"the database URL is not valid: {error}") from None
        except TimeoutError:
            raise
        except (OSError, asyncpg.InterfaceError, asyncpg.InternalClientError) as error:
            message = f"{call.name!r} cannot use its database: {error}"
            raise ToolError(
                "unavailable", message, retryable=True, maybe_applied=call.sent
            ) from None

    async def close(self) -> None:
        for pool in self._pools.values():
            pool.terminate()

    async def _pool(self, url: str) -> Pool:
        """Idle connections close by themselves, so the pool of a replaced URL costs nothing."""
        if url not in self._pools:
            pool = await asyncpg.create_pool(
                url,
                connect=partial(connect_postgres, session=False),
                min_size=0,
                max_size=_CONNECTIONS,
                init=speak_json,
                connection_class=MeteredConnection,
                server_settings={"application_name": "reach-tool"},
            )
            self._pools.setdefault(url, pool)
        return self._pools[url]


def _refuse_a_screen_on_free_form(name: str, tool: SqlTool) -> None:
    if tool.free_form and tool.screened:
        raise ToolError(
            "invalid_config",
            f'reach.toml: tools."{name}": a free-form query can rename or compute its way past '
            "row_filter and mask; remove them and hide the data from the tool's login with grants, "
            "views or row-level security, or give a statement in place of free_form",
        )


def _vetted_query(args: Data) -> str:
    query = args.get("query")
    if not isinstance(query, str) or len(query) > _LONGEST_QUERY or "\0" in query:
        message = f"query: give one SELECT, of at most {_LONGEST_QUERY:,} characters"
        raise ToolError("invalid_arguments", message)
    if reason := why_not_a_read(query):
        raise ToolError("denied", f"the query is refused because {reason}; send one plain SELECT")
    return query


async def _transact(
    connection: Connection,
    tool: SqlTool,
    call: Invocation,
    text: str,
    names: tuple[str, ...],
    zone: tzinfo,
) -> Data:
    reads = tool.free_form or tool.effect == "read"
    transaction = connection.transaction(readonly=reads)
    await transaction.start()
    try:
        # The server keeps the deadline too, so that a query cannot outlive its call or its core.
        milliseconds = max(1, int((call.deadline - time.monotonic()) * 1000))
        await connection.execute(
            f"SET LOCAL statement_timeout = {min(milliseconds, 2**31 - 1)};"
            "SET LOCAL idle_in_transaction_session_timeout = '30s'"  # a pooler refuses it at login
        )
        if tool.free_form:
            await _refuse_a_powerful_login(connection)
        with cast(MeteredConnection, connection).capped(call.name):
            result = await _execute(connection, text, names, call.args, zone, tool.max_rows, reads)
        if not reads:
            # Refused now, a result that is too large leaves nothing written.
            encode(result, f"the result of {call.name!r}", MAX_RESULT_BYTES)
            call.sending()
    except Exception:
        with contextlib.suppress(asyncpg.InterfaceError):  # the connection has ended
            await transaction.rollback()
        raise
    await (transaction.rollback() if reads else transaction.commit())
    return result


async def _execute(
    connection: Connection,
    text: str,
    names: tuple[str, ...],
    args: Data,
    zone: tzinfo,
    max_rows: int,
    reads: bool,
) -> Data:
    statement = await connection.prepare(text)
    parameters = statement.get_parameters()
    if len(parameters) != len(names):
        raise ToolError("invalid_arguments", "the SQL has a $1 parameter, which nothing fills")
    values = [
        bound(name, args.get(name), parameter, zone)
        for name, parameter in zip(names, parameters, strict=True)
    ]
    columns = [column.name for column in statement.get_attributes()]
    if repeated := [name for name in set(columns) if columns.count(name) > 1]:
        message = f"several columns are named {repeated[0]!r}; tell them apart with AS"
        raise ToolError("invalid_arguments", message)
    if reads or columns:
        cursor = await statement.cursor(*values)
        affected = len(rows := await cursor.fetch(max_rows + 1))
        if affected > max_rows and not reads:
            # To its end, or the cap would cut the write short. These rows stay on the server.
            affected += await cursor.forward(2**31 - 1)
    else:
        rows = await statement.fetch(*values)
        count = (statement.get_statusmsg() or "").rpartition(" ")[2]
        affected = int(count) if count.isdecimal() else 0
    counts = {} if reads else {"affected": affected}
    return {"rows": as_json(rows[:max_rows]), "more": len(rows) > max_rows, **counts}


async def _refuse_a_powerful_login(connection: Connection) -> None:
    own = user_of(os.environ.get("REACH_DATABASE_URL", ""))
    if role := await connection.fetchval(SQL["too_powerful"], own):
        raise ToolError(
            "invalid_config",
            f"a free-form tool may not log in with the rights of {role!r}, which is a superuser, "
            "the core's own login or a server role; give it a login that can only SELECT",
        )


def _refusal(error: asyncpg.PostgresError, tool: SqlTool, call: Invocation) -> ToolError:
    state = getattr(error, "sqlstate", None) or ""
    fault = "invalid_arguments" if tool.free_form and state.startswith("42") else "tool_failed"
    code = _CODES.get(state) or _CODES.get(state[:2], fault)
    passing = code in ("unavailable", "timeout")
    # Without the error's detail, which quotes rows that the caller may not be allowed to see.
    message = "; ".join(filter(None, (error.args[0], getattr(error, "hint", None))))
    # A commit that the server has answered with a refusal is rolled back.
    in_doubt = call.sent and passing and not state.startswith("40")
    return ToolError(code, f"{call.name!r}: {message}", retryable=passing, maybe_applied=in_doubt)
