"""Erasing a task's or a user's data from every table. That it ran, and how it went, stays."""

from collections.abc import Sequence

from reach_contracts.audit import Forgotten
from reach_contracts.errors import ReachError
from reach_contracts.payloads import encode
from reach_contracts.requests.operating import Forget, ForgetUser
from reach_core.admin.belongings import Belongings, belongings_of
from reach_core.admin.retention import take_turn
from reach_core.db.pool import Connection, Pool
from reach_core.domain.callers import Caller
from reach_core.domain.limits.budgets import user_account
from reach_core.domain.pseudonyms import MARK, pseudonym
from reach_core.domain.unit import no_such_task
from reach_core.store import task_index
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
_AT_ONCE = 500  # tasks or calls in a transaction, which holds their locks


async def forget(pool: Pool, rules: RuleBook, request: Forget, caller: Caller) -> list[str]:
    salt = (await rules.fresh()).installation
    async with pool.acquire() as connection, connection.transaction():
        await take_turn(connection)
        if parent := await connection.fetchval(SQL["parent"], request.task_id):
            raise ReachError("invalid_request", f"its parent has its data too; forget {parent}")
        if not (family := await _erase_families(connection, salt, [request.task_id], caller)):
            raise no_such_task(request.task_id)
    return [id for id, is_task in family.items() if is_task]


async def forget_user(
    pool: Pool, rules: RuleBook, request: ForgetUser, caller: Caller
) -> Forgotten:
    """In batches. What leads to a row is erased with it, so a second try finds the rest."""
    salt = (await rules.fresh()).installation
    theirs = await belongings_of(pool, salt, request.user)
    await _refuse_if_in_use(pool, theirs)
    erased: dict[str, bool] = {}
    for roots in _batches(sorted(theirs.tasks)):
        async with pool.acquire() as connection, connection.transaction():
            await take_turn(connection)
            left = [id for id in roots if id not in erased]
            erased |= await _erase_families(connection, salt, left, caller)
    for calls in _batches(sorted(theirs.calls)):
        rows = [position for call in calls for position in theirs.calls[call]]
        async with pool.acquire() as connection, connection.transaction():
            await take_turn(connection)
            carriers = await connection.fetchval(SQL["announcements"], calls)
            await connection.execute(SQL["erase_calls"], calls)
            await _erase_families(connection, salt, carriers, caller)
            listed = encode({"rows": rows}, "an audit row", 1 << 30)
            await connection.execute(SQL["erase_rows"], rows, caller.label, listed)
    await pool.execute(SQL["close_account"], user_account(salt, request.user))
    tasks = sorted(id for id, is_task in erased.items() if is_task)
    return Forgotten(tasks=tasks, calls=len(theirs.calls.keys() - {""}))


async def _refuse_if_in_use(pool: Pool, theirs: Belongings) -> None:
    if theirs.open_call:
        raise ReachError(
            "in_use",
            f"a call to {theirs.open_call} is still open for this user; let it end, or decide it "
            "in the inbox",
        )
    for roots in _batches(sorted(theirs.tasks)):
        await _members(pool, await pool.fetchval(SQL["family"], roots))


async def _erase_families(
    connection: Connection, salt: str, roots: list[str], caller: Caller
) -> dict[str, bool]:
    """Returns the ids, each with whether it is a task and no stand-in."""
    ids: list[str] = []
    # It may grow while we wait for its locks.
    while ids != (family := await connection.fetchval(SQL["family"], roots)):
        await connection.execute(SQL["lock"], ids := family)
    if members := await _members(connection, ids):
        names = await connection.fetch(SQL["take_names"], ids, MARK)
        hidden = [(pseudonym(salt, name), *rest) for name, *rest in names]
        await connection.execute(SQL["keep_names"], hidden)
        await connection.execute(SQL["erase"], ids)
        await task_index.refresh(connection, ids)
        await connection.execute(SQL["record"], list(members), caller.label)
    return members


async def _members(database: Pool | Connection, ids: list[str]) -> dict[str, bool]:
    """Those of which anything is stored. Refuses if one has work under way."""
    members = await database.fetch(SQL["describe"], ids)
    if busy := [member["id"] for member in members if member["busy"]]:
        others = f", as do {', '.join(busy[1:10])}" if busy[1:] else ""
        raise ReachError(
            "in_use", f"task {busy[0]} still needs its data{others}; let it end, or cancel it"
        )
    return {member["id"]: member["is_task"] for member in members}


def _batches(ids: Sequence[str]) -> list[Sequence[str]]:
    return [ids[start : start + _AT_ONCE] for start in range(0, len(ids), _AT_ONCE)]
