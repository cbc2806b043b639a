"""`reach.search`, `reach.tools` and `reach.describe`: the catalog, as one caller may see it."""

import asyncio
from collections import defaultdict
from functools import lru_cache
from importlib import import_module
from typing import TYPE_CHECKING

from reach_contracts.calls import DELEGATE, WORKFLOW_PREFIX
from reach_contracts.config import Tool
from reach_contracts.errors import ReachError, ToolError, suggest
from reach_contracts.payloads import Data
from reach_core.connectors.base import Invocation
from reach_core.domain.permissions import condition_variables
from reach_core.domain.rules import Rules
from reach_core.store.rulebook import RuleBook
from reach_runtime.tools import ToolContext

if TYPE_CHECKING:
    from reach_core.search.router import Router


class Catalog:
    def __init__(self, rules: RuleBook) -> None:
        self._rules = rules
        self._access = Access(rules.current)
        self._router: Router | None = None

    async def search(self, call: Invocation) -> Data:
        if not self._router:
            # In a thread, and only now: numpy is slow to load, and many cores never search.
            module = await asyncio.to_thread(import_module, "reach_core.search.router")
            self._router = self._router or module.Router()
        access = self._current_access()
        usable, routing = access.usable(call.context), access.config.routing
        top = int(call.args.get("top", routing.top))
        hits = await self._router.search(access.config, call.args["query"], top, usable)
        tools = [
            _outline(hit.name, access.tools[hit.name])
            | {"score": hit.score}
            | ({"why": hit.why} if call.args.get("explain") else {})
            for hit in hits
        ]
        return {"tools": tools, "total": len(usable)}

    async def granted(self, call: Invocation) -> Data:
        access = self._current_access()
        usable = sorted(access.usable(call.context))
        tools = [
            _outline(name, access.tools[name]) | {"description": access.tools[name].description}
            for name in usable[: int(call.args["limit"])]
        ]
        models = sorted(access.usable(call.context, models=True))
        return {"tools": tools, "total": len(usable), "models": models}

    async def describe(self, call: Invocation) -> Data:
        access = self._current_access()
        asked: str = call.args["name"]
        if asked.startswith(WORKFLOW_PREFIX):
            return access.workflow_as_tool(asked.removeprefix(WORKFLOW_PREFIX), call.context)
        name = access.config.present_name(asked)
        if not (tool := access.tools.get(name)):
            hint = suggest(name, access.usable(call.context))
            raise ToolError("unknown_tool", f"no tool is named {name!r}; {hint}")
        access.check(name, call.context)
        details = {"description", "note", "output_schema", "context_window"}
        return _outline(name, tool) | tool.model_dump(mode="json", include=details)

    async def close(self) -> None:
        if self._router:
            await self._router.close()

    def _current_access(self) -> "Access":
        if self._access.config is not self._rules.current.config:
            self._access = Access(self._rules.current)
        return self._access


class Access:
    """Who may use which tool under one config, before any arguments are known."""

    def __init__(self, rules: Rules) -> None:
        self.config = rules.config
        self.tools = rules.tools
        self._permissions = rules.permissions
        self._groups = lru_cache(1000)(self._alike_in_access)

    def usable(self, context: ToolContext, *, models: bool = False) -> list[str]:
        usable = []
        for names in self._groups(context.agent, models):
            try:
                self.check(names[0], context)
            except ReachError:
                continue
            usable += names
        return usable

    def _alike_in_access(self, agent: str, models: bool) -> list[list[str]]:
        """The agent's tools, grouped so that one check answers for a whole group."""
        groups = defaultdict(list)
        for name in self._permissions.tools_of(agent):
            if ((tool := self.tools[name]).kind == "model") == models:
                groups[tool.visibility, *self._permissions.conditions(agent, name)].append(name)
        return list(groups.values())

    def workflow_as_tool(self, name: str, context: ToolContext) -> Data:
        if not (workflow := self.config.workflows.get(name)):
            hint = suggest(name, self._permissions.grants(context.agent).may_spawn)
            raise ToolError("unknown_tool", f"no workflow is named {name!r}; {hint}")
        self._permissions.check_spawn(context.agent, name)
        summary = workflow.description or f"Hand work to the {name} workflow, and get its outcome"
        return _outline(WORKFLOW_PREFIX + name, self.tools[DELEGATE]) | {
            "summary": summary,
            "description": summary,
            "input_schema": workflow.input_schema or {"type": "object"},
        }

    def check(self, name: str, context: ToolContext) -> None:
        user = context.user.model_dump_json() if context.user else None
        variables = condition_variables(context.agent, {}, user)
        self._permissions.check_as_far_as_known(context.agent, name, variables, "args", "task")


def _outline(name: str, tool: Tool) -> Data:
    declared = tool.model_dump(mode="json", include={"effect", "view"}, exclude_none=True)
    return {"name": name, "summary": tool.one_line, "input_schema": tool.input_schema} | declared
