"""Looking at the inbox."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import ListInbox
from reach_core.db.pool import Pool, snapshot
from reach_core.domain.callers import Caller
from reach_core.domain.rows import Item
from reach_core.queries.pages import page_of, those_that_fit
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Inbox:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def list(self, request: ListInbox, _: Caller) -> object:
        if request.item_id:
            return [await self.item(request.item_id)]
        filters = (request.task_id, request.kind, request.after, request.limit)
        async with snapshot(self._pool) as connection:
            if request.latest:
                sizes = await connection.fetch(SQL["latest"], *filters)
            else:
                sizes = await connection.fetch(SQL["list"], request.closed, *filters)
            # An item may hold a whole prompt, so only those that can fit are read.
            rows = await connection.fetch(SQL["items"], those_that_fit(map(tuple, sizes)))
        return page_of(Item(*row) for row in rows)

    async def item(self, item_id: str) -> Item:
        if row := await self._pool.fetchrow(SQL["item"], item_id):
            return Item(*row)
        raise ReachError("not_found", f"no item has the id {item_id!r}; see `reach inbox list`")
