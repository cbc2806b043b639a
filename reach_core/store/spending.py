"""Locks and loads the accounts of the budgets that a transaction may draw on."""

from reach_core.db.pool import Connection
from reach_core.domain.limits import budgets
from reach_core.domain.rows import Spending
from reach_core.domain.unit import Change, Unit
from reach_core.store.tables import fetch_rows
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def load_spending(connection: Connection, unit: Unit, changes: list[Change]) -> None:
    config = unit.rules.config
    if not config.has_budgets:
        return
    payers = {c.payer for c in changes if c.payer}.union(budgets.payers_in_hand(unit))
    tasks = {unit.tasks.get(payer.task_id or "") for payer in payers}
    if config.has_task_budgets and (children := [t.id for t in tasks if t and t.parent_id]):
        for child, id, workflow in await connection.fetch(SQL["forebears"], children):
            unit.tasks[child].forebears += ((id, workflow),)
    names = {account.name for payer in payers for account in budgets.accounts_of(unit, payer)}
    rows = await fetch_rows(connection, Spending, SQL["lock_spending"], sorted(names))
    unit.spending = {row.account: row for row in rows}
    await _sum_families(connection, rows, unit.rules.version)


async def _sum_families(connection: Connection, rows: list[Spending], version: int) -> None:
    """Under other rules a task may have had no budget, and its family have spent uncounted.

    Its tasks need no locks: under these rules none spends without the account's, and a
    transaction under older ones can no longer commit.
    """
    stale = {
        row.account.removeprefix(budgets.TASK): row
        for row in rows
        if row.account.startswith(budgets.TASK) and row.summed_under != version
    }
    if stale:
        for id, tokens, money in await connection.fetch(SQL["sum_families"], [*stale]):
            stale[id].tokens, stale[id].money, stale[id].summed_under = tokens, money, version
