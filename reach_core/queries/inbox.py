"""Looking at the inbox."""

from reach_contracts.errors import ReachError
from reach_contracts.requests.operating import ListInbox
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.rows import Item
from reach_core.queries.pages import page_of
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class Inbox:
    def __init__(self, pool: Pool) -> None:
        self._pool = pool

    async def list(self, request: ListInbox, _: Caller) -> object:
        if request.item_id:
            return [await self.item(request.item_id)]
        filters = (request.task_id, request.kind, request.after, request.limit)
        if request.latest:
            rows = await self._pool.fetch(SQL["latest"], *filters)
        else:
            rows = await self._pool.fetch(SQL["list"], request.closed, *filters)
        return page_of(Item(*row) for row in rows)

    async def item(self, item_id: str) -> Item:
        if row := await self._pool.fetchrow(SQL["item"], item_id):
            return Item(*row)
        raise ReachError("not_found", f"no item has the id {item_id!r}; see `reach inbox list`")
