"""Listing the tasks that match a filter."""

from asyncpg import Record

from reach_contracts.errors import ReachError, suggest
from reach_contracts.requests.operating import ListTasks, TaskFilter
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.rows import TaskRow
from reach_core.domain.rules import Rules
from reach_core.queries.pages import page_of
from reach_core.search.task_terms import Terms
from reach_core.store import census
from reach_core.store.rulebook import RuleBook
from reach_core.store.task_index import TaskIndex
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Finder:
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules
        self._index = TaskIndex(pool, rules)

    async def find(self, request: ListTasks, _: Caller) -> object:
        return page_of(TaskRow(*row) for row in await self._rows(request))

    async def _rows(self, asked: ListTasks) -> list[Record]:
        filters = (asked.workflow, asked.state, asked.before, asked.since, asked.until, asked.limit)
        terms = await self._terms(asked)
        if asked.key or asked.parent_id:
            return await self._pool.fetch(
                SQL["related"], *filters, asked.key, asked.parent_id, terms
            )
        if terms is None:
            await census.catch_up(self._pool)
            states = [*(await self._rules.fresh()).config.open_states] if asked.unfinished else None
            return await self._pool.fetch(SQL["by_state"], *filters, states, asked.test)
        async with self._pool.acquire() as connection, connection.transaction():
            await connection.execute(SQL["by_index_only"])
            return await connection.fetch(SQL["by_terms"], *filters, terms, asked.unfinished)

    async def _terms(self, asked: TaskFilter) -> list[int] | None:
        """What the index must be asked for, if anything. It is then up to date."""
        # The census knows which tasks are open, and is quicker to catch up after a burst.
        in_census = asked.unfinished and not (asked.key or asked.parent_id)
        flagged = (asked.unfinished, asked.test) != (None, None) and not in_census
        if not (flagged or asked.user or asked.where or asked.search):
            return None
        rules = await self._rules.fresh()
        _check_fields(rules, asked)
        terms = Terms(rules.installation, {}).of_filter(asked)
        await self._index.catch_up(fields=bool(asked.where))
        return terms


def _check_fields(rules: Rules, asked: TaskFilter) -> None:
    workflows = [asked.workflow] if asked.workflow else rules.config.workflows
    declared = {field for name in workflows for field in rules.workflow(name).fields}
    for field, _, _ in (condition.partition("=") for condition in asked.where):
        if field not in declared:
            where = f"workflows.{asked.workflow or 'NAME'}.fields"
            hint = f"; {suggest(field, declared)}" if declared else ""
            raise ReachError(
                "invalid_request",
                f"no field {field!r} is declared under {where} in reach.toml{hint}",
            )
