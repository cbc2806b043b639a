"""The connector of the built-in tools, which read the catalog and stored results."""

from reach_contracts.calls import DESCRIBE_TOOL, LIST_TOOLS, READ_RESULT, SEARCH_TOOLS
from reach_contracts.config import Config
from reach_contracts.config.tools import BuiltinTool
from reach_contracts.errors import ToolError
from reach_contracts.payloads import decode
from reach_core.connectors.base import Connector, Invocation
from reach_core.db.pool import Pool
from reach_core.domain.permissions import condition_variables
from reach_core.queries.catalog import Catalog
from reach_core.queries.result_pages import page_of
from reach_core.store.rulebook import RuleBook
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)


class BuiltinConnector(Connector[BuiltinTool]):
    def __init__(self, pool: Pool, rules: RuleBook) -> None:
        self._pool = pool
        self._rules = rules
        self._catalog = Catalog(rules)
        self._tools = {
            SEARCH_TOOLS: self._catalog.search,
            LIST_TOOLS: self._catalog.granted,
            DESCRIBE_TOOL: self._catalog.describe,
            READ_RESULT: self._read_result,
        }

    async def run(self, config: Config, tool: BuiltinTool, call: Invocation) -> object:
        return await self._tools[call.name](call)

    async def close(self) -> None:
        await self._catalog.close()

    async def _read_result(self, call: Invocation) -> object:
        """Only within the same task, and only for an agent that could have made that call."""
        context = call.context
        row = await self._pool.fetchrow(
            SQL["result"], call.args["ref"], context.task_id, context.agent
        )
        if not row:
            raise ToolError("not_found", f"this task has no result {call.args['ref']!r}")
        if row["agent"] != context.agent:
            user = context.user.model_dump_json() if context.user else None
            variables = condition_variables(context.agent, decode(row["args"]), user)
            rules = self._rules.current
            name = rules.config.present_name(row["tool"])
            rules.permissions.check_sharing(context.agent, name, row["agent"], variables)
        return page_of(decode(row["result"]), call.args)
