from collections.abc import Iterator
from functools import cache, cached_property
from typing import Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from reach_contracts.chat import MODEL_PREFIX
from reach_contracts.config.agents import AgentConfig, OperatorConfig
from reach_contracts.config.http import Connection, HttpTool
from reach_contracts.config.limits import LimitConfig, UserConfig
from reach_contracts.config.models import ModelTool
from reach_contracts.config.policy import ToolPolicy
from reach_contracts.config.programs import McpTool
from reach_contracts.config.routing import Routing
from reach_contracts.config.section import Section
from reach_contracts.config.tools import Tool
from reach_contracts.config.triggers import Trigger
from reach_contracts.config.webhooks import Webhook
from reach_contracts.config.workflows import EventConfig, Workflow
from reach_contracts.errors import suggest
from reach_contracts.events import INBOX_OPENED
from reach_contracts.names import EventType, LoginName, ToolName, Word, matches_topic
from reach_contracts.payloads import Data, fingerprint
from reach_contracts.units import PerSecond, Seconds

_no_connection = cache(Connection)
_POLICY = {
    *ToolPolicy.model_fields,
    "overrides",
    "connection",
    "process",
    "max_memory_mb",
    "max_idle",
}


class CoreConfig(Section):
    # Processes beat once a second, so the default forgives five missed beats.
    lease: Seconds = Field(default=6, ge=3)
    timezone: ZoneInfo = ZoneInfo("UTC")
    destructive_calls: int = Field(default=3, ge=1)  # the most in one task within `lockout`
    lockout: Seconds = 600
    hold_early_events: Seconds = 86400
    max_events: int = Field(default=2000, ge=1)  # for one task
    max_depth: int = Field(default=200, ge=1)  # events in a row, each caused by the one before
    max_backlog: int = Field(default=2_000_000, ge=1)  # steps owed to one agent
    max_request_rate: PerSecond = 20_000  # of one sender to one core
    max_unread_bytes: int = Field(default=1 << 30, ge=1 << 20)  # in one consumer's queue


class Retention(Section):
    """How long each thing is kept once it is finished with. Unset means for ever."""

    tasks: Seconds | None = None
    events: Seconds | None = None
    results: Seconds | None = None
    audit: Seconds | None = None


class Config(Section):
    core: CoreConfig = CoreConfig()
    retention: Retention = Retention()
    routing: Routing = Routing()
    triggers: dict[Word, Trigger] = {}
    webhooks: dict[Word, Webhook] = {}
    workflows: dict[Word, Workflow] = {}
    events: dict[EventType, EventConfig] = {}
    agents: dict[LoginName, AgentConfig] = {}
    operators: dict[LoginName, OperatorConfig] = {}
    tools: dict[ToolName, Tool] = {}
    # Each becomes the tool `model.NAME`, and is sent and stored only as that.
    models: dict[Word, ModelTool] = Field(default={}, exclude=True)
    connections: dict[Word, Connection] = {}
    limits: dict[Word, LimitConfig] = {}
    users: dict[str, UserConfig] = {}

    def as_written(self) -> Data:
        """The tables of `reach.toml`, with no default filled in."""
        return self.model_dump(mode="json", by_alias=True, exclude_unset=True)

    def connection_of(self, tool: HttpTool | McpTool) -> Connection:
        return self.connections[tool.connection] if tool.connection else _no_connection()

    def present_name(self, tool: str) -> str:
        """A tool's own name, given that or an alias."""
        return self.aliases.get(tool, tool)

    def callers_of(self, tool: str) -> dict[str, list[str]]:
        """Each agent that may call it, with the conditions of which one must hold, if any."""
        found = {name: agent.conditions_for(tool) for name, agent in self.agents.items()}
        return {name: conditions for name, conditions in found.items() if conditions is not None}

    def target_of(self, name: str) -> str | None:
        """A hash of where a tool's calls go, and as whom. An approval holds only for that."""
        if not (tool := self.tools.get(self.present_name(name))):
            return None
        parts = [tool.model_dump(mode="json", exclude=_POLICY, exclude_defaults=True)]
        if isinstance(tool, HttpTool | McpTool):
            parts.append(self.connection_of(tool).model_dump(mode="json", exclude_defaults=True))
        return fingerprint(parts)

    @cached_property
    def state_events(self) -> dict[str, tuple[str, str]]:
        """Each `W.S` type, with its workflow and state."""
        return {
            f"{name}.{state}": (name, state)
            for name, workflow in self.workflows.items()
            for state in workflow.all_states
        }

    @cached_property
    def open_states(self) -> set[str]:
        """Each `W.S` that is not final."""
        events = self.state_events.items()
        return {type for type, (name, state) in events if self.workflows[name].moves_from(state)}

    @cached_property
    def default_workflow(self) -> str | None:
        flows = self.workflows
        return next((name for name in flows if flows[name].default or len(flows) == 1), None)

    @cached_property
    def has_task_budgets(self) -> bool:
        return any(workflow.budget for workflow in self.workflows.values())

    @cached_property
    def has_budgets(self) -> bool:
        of_agents = any(agent.budget for agent in self.agents.values())
        return self.has_task_budgets or of_agents or bool(self.users)

    @cached_property
    def core_events(self) -> set[str]:
        return {INBOX_OPENED, *(f"{name}.children_finished" for name in self.workflows)}

    @cached_property
    def aliases(self) -> dict[str, str]:
        return {alias: name for name, tool in self.tools.items() for alias in tool.aliases}

    @model_validator(mode="after")
    def _add_models_to_tools(self) -> Self:
        for name, model in self.models.items():
            if self.tools.setdefault(MODEL_PREFIX + name, model) is not model:
                raise ValueError(f'models.{name}: tools."model.{name}" has its name; rename one')
            self.model_fields_set.add("tools")
        return self

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if problem := next(self._broken_references(), None):
            raise ValueError(problem)
        return self

    def _broken_references(self) -> Iterator[str]:
        if sum(workflow.default for workflow in self.workflows.values()) > 1:
            yield "workflows: only one may have default = true"
        for name, workflow in self.workflows.items():
            for event in workflow.direct_events & {*self.state_events, *self.core_events}:
                yield f"workflows.{name}: only the core announces {event!r}; name another event"
        for name, agent in self.agents.items():
            for pattern in agent.may_enter:
                if not any(matches_topic([pattern], state) for state in self.state_events):
                    hint = suggest(pattern, self.state_events)
                    yield f"agents.{name}.may_enter: {pattern!r} is no workflow's state; {hint}"
            for emitted in self.state_events.keys() & set(agent.may_emit):
                yield f"agents.{name}.may_emit: {emitted!r} is a state; list it in may_enter"
            for spawned in set(agent.may_spawn) - self.workflows.keys():
                hint = suggest(spawned, self.workflows)
                yield f"agents.{name}.may_spawn: unknown workflow {spawned!r}; {hint}"
            for limit in set(agent.may_use) - self.limits.keys():
                hint = suggest(limit, self.limits)
                yield f"agents.{name}.may_use: unknown limit {limit!r}; {hint}"
            for grant in agent.may_call:
                if not {"*", "#"} & set(grant.tool) and self._lacks_tool(grant.tool):
                    hint = suggest(grant.tool, self.tools)
                    yield f"agents.{name}.may_call: unknown tool {grant.tool!r}; {hint}"
        for name, tool in self.tools.items():
            is_model = tool.kind == "model" and name.startswith(MODEL_PREFIX)
            table = f"models.{name.removeprefix(MODEL_PREFIX)}" if is_model else f'tools."{name}"'
            if tool.kind == "model" and not is_model:
                yield f"{table}.kind: declare a model as [models.NAME]"
            for problem in self._tool_problems(name, tool):
                yield f"{table}.{problem}"
        yield from self.routing.problems(self.tools)
        for name in filter(self._lacks_tool, self.routing.typical_queries):
            yield f"routing.typical_queries: unknown tool {name!r}; {suggest(name, self.tools)}"
        for name, trigger in self.triggers.items():
            for problem in self._trigger_problems(trigger):
                yield f"triggers.{name}.{problem}"
        for name, webhook in self.webhooks.items():
            for problem in self._trigger_problems(webhook):
                yield f"webhooks.{name}.{problem}"

    def _trigger_problems(self, trigger: Trigger | Webhook) -> Iterator[str]:
        if (name := trigger.workflow) and name not in self.workflows:
            yield f"workflow: unknown workflow {name!r}; {suggest(name, self.workflows)}"
        if trigger.event in (*self.state_events, *self.core_events):
            yield f"event: only the core announces {trigger.event!r}"
        if isinstance(trigger, Trigger) and (name := trigger.tool) and self._lacks_tool(name):
            yield f"tool: unknown tool {name!r}; {suggest(name, self.tools)}"

    def _tool_problems(self, name: str, tool: Tool) -> Iterator[str]:
        if name.startswith("reach.") or tool.kind == "builtin":
            yield "kind: built-in tools, and names that start with 'reach.', are the core's own"
        if tool.kind == "http" or tool.kind == "mcp":
            yield from tool.connection_problems(self.connections)
        for limit in tool.limits:
            if limit not in self.limits:
                yield f"limits: unknown limit {limit!r}; {suggest(limit, self.limits)}"
        if tool.cost and not any(self.limits[limit].tokens for limit in tool.limits):
            yield 'cost: only a limit with tokens, such as tokens = "100/s", counts it; name one'
        for alias in tool.aliases:
            if alias in self.tools or self.aliases[alias] != name:
                yield f"aliases: {alias!r} also names another tool"
        for key, linked in (("undo", tool.undo), ("verify", tool.verify)):
            if linked and self._lacks_tool(linked.tool):
                yield f"{key}: unknown tool {linked.tool!r}; {suggest(linked.tool, self.tools)}"
        for key, other, effect in (
            ("verify", tool.verify and tool.verify.tool, "read"),
            ("fallback", tool.fallback, tool.effect),
        ):
            linked_tool = self.tools.get(other or "")
            # An effect that is not written may yet come from the tool's own declaration.
            known = linked_tool and "effect" in linked_tool.model_fields_set & tool.model_fields_set
            if linked_tool and known and linked_tool.effect != effect:
                yield f"{key}: {other!r} is a {linked_tool.effect}, but must be a {effect}"
        if tool.verify and (lookup := self.tools.get(tool.verify.tool)) and lookup.row_filter:
            yield "verify: a tool with a row_filter could hide the write that it looks for"
        if (fallback := self.tools.get(tool.fallback or "")) and not fallback.guards_like(tool):
            yield "fallback: give both tools the same visibility, rows, row_filter and mask"
        if tool.fallback and self._lacks_tool(tool.fallback):
            yield f"fallback: unknown tool {tool.fallback!r}; {suggest(tool.fallback, self.tools)}"

    def _lacks_tool(self, name: str) -> bool:
        """An MCP server's tools, `SERVER.TOOL`, are known only once a core has asked it."""
        return name not in self.tools and not any(
            tool.kind == "mcp" and not tool.tool and name.startswith(f"{server}.")
            for server, tool in self.tools.items()
        )
