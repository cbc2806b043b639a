"""Looking at the audit trail."""

from reach_contracts.requests.operating import ListAudit
from reach_core.db.pool import Pool
from reach_core.domain.callers import Caller
from reach_core.queries.pages import page_of, with_json
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


async def list_audit(pool: Pool, request: ListAudit, _: Caller) -> object:
    filters = (request.task_id, request.actor, request.action, request.subject)
    rows = await pool.fetch(SQL["list"], *filters, request.before, request.limit)
    return page_of(with_json(rows, "detail"))
