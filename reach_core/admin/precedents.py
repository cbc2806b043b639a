"""A person's decision on an item, which for a conflict may stand for all that are like it."""

import contextlib

from reach_contracts.errors import ReachError
from reach_contracts.payloads import decode
from reach_contracts.requests.operating import Decide
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.domain.inbox.decisions import check_choice, decide_item
from reach_core.domain.rows import Item
from reach_core.domain.unit import Change, Unit
from reach_core.queries.inbox import Inbox
from reach_core.store.audit import record_in
from reach_core.store.rulebook import lock_rules
from reach_core.store.writer import Writer
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def decide(pool: Pool, writer: Writer, request: Decide, caller: Caller) -> Change:
    item = await Inbox(pool).item(request.item_id)
    if request.alike and not item.closed_at:
        likeness = await _set_precedent(pool, item, request, caller.label)
        after = ""
        while page := [Item(*row) for row in await pool.fetch(SQL["open_conflicts"], after)]:
            alike = [each for each in page if _likeness(each) == likeness and each.id != item.id]
            await writer.do([_decide_if_open(each, request, caller.label) for each in alike])
            after = page[-1].id
    return decide_item(request, caller.label, item.task_id, item.call_id)


async def _set_precedent(pool: Pool, item: Item, request: Decide, by: str) -> str:
    check_choice(item, request)
    if not (likeness := _likeness(item)) or request.answer is not None:
        raise ReachError("invalid_request", "only conflicts can be decided alike, with no answer")
    async with pool.acquire() as connection, connection.transaction():
        await lock_rules(connection)
        await connection.execute(SQL["set"], likeness, request.decision, by)
        await record_in(connection, by, "precedent", request.decision, item=item.id)
    return likeness


def _likeness(item: Item) -> str | None:
    return decode(item.about)["detail"].get("likeness") if item.kind == "conflict" else None


def _decide_if_open(item: Item, request: Decide, by: str) -> Change:
    its_own = request.model_copy(update={"item_id": item.id})
    change = decide_item(its_own, by, item.task_id, item.call_id)
    decide_or_refuse = change.decide

    def decide(unit: Unit) -> None:
        with contextlib.suppress(ReachError):
            decide_or_refuse(unit)

    change.decide = decide
    return change
