"""Named tokens, by which callers over HTTP are known. Only their hashes are kept."""

import asyncio

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import CreateToken, ListTokens, RevokeToken
from reach_contracts.status import TOKEN_TRUST_SECONDS
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.store.audit import record_in
from reach_core.store.rulebook import RuleBook, lock_rules
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Tokens:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules

    async def list(self, _: ListTokens, __: Caller) -> object:
        return [dict(row) for row in await self._pool.fetch(SQL["list"])]

    async def create(self, request: CreateToken, caller: Caller) -> None:
        if request.agent:
            (await self._rules.fresh()).permissions.grants(request.agent)
        token = (request.name, request.hash, request.role, request.agent, request.replace)
        if not await self._change(caller, "create_token", *token):
            raise ReachError(
                "conflict", f"a token is already named {request.name!r}; revoke it first"
            )

    async def revoke(self, request: RevokeToken, caller: Caller) -> None:
        if not await self._change(caller, "revoke_token", request.name):
            raise ReachError(
                "not_found", f"no token is named {request.name!r}; see `reach token list`"
            )

    async def _change(self, caller: Caller, action: str, name: str, *more: object) -> bool:
        async with self._pool.acquire() as connection, connection.transaction():
            await lock_rules(connection)
            if changed := bool(await connection.fetchval(SQL[action], name, *more)):
                await record_in(connection, caller.label, action, name)
        await asyncio.sleep(TOKEN_TRUST_SECONDS)
        return changed
