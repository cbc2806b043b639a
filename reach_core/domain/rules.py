"""The configuration, subscriptions, pauses and tokens that decisions go by."""

from collections.abc import Collection
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple, Protocol

from reach_contracts.config import Config, OperatorConfig, Tool, Workflow
from reach_contracts.inbox import Decision
from reach_contracts.names import matches_topic
from reach_contracts.schemas import Schema
from reach_contracts.status import Identity, Role
from reach_contracts.tasks import CANCELLED
from reach_core.domain.builtins import BUILTINS
from reach_core.domain.permissions import Permissions

_NO_WORKFLOW = Workflow(start=CANCELLED, states={})
_BUILT_IN_OPERATORS = {"local": OperatorConfig(role="admin"), "server": OperatorConfig()}


# Paused as agents are. The clock stays paused while they are resumed one at a time.
EVERYTHING, CLOCK = "*", "*clock"


class Precedent(NamedTuple):
    decision: Decision
    by: str
    at: datetime


class BrokerNames(Protocol):
    @property
    def username(self) -> str: ...

    @property
    def user_prefix(self) -> str: ...


class Rules:
    """One version of the rules. It never changes, so what follows from it can be cached."""

    def __init__(
        self,
        version: int,
        config: Config,
        subscriptions: dict[str, list[str]],
        broker: BrokerNames,
        pauses: Collection[str] = (),
        backfilling: Collection[str] = (),
        tokens: Collection[tuple[str, str, Role]] = (),
        precedents: Collection[tuple[str, Decision, str, datetime]] = (),
        installation: str = "",
    ) -> None:
        self.version = version
        self.config = config
        self.subscriptions = subscriptions
        self.backfilling = backfilling
        self.paused = {*(config.agents if EVERYTHING in pauses else pauses), *backfilling} - {CLOCK}
        self.clock_is_paused = EVERYTHING in pauses or CLOCK in pauses
        self.precedents = {likeness: Precedent(how, by, at) for likeness, how, by, at in precedents}
        self.installation = installation
        self.tools: dict[str, Tool] = {**config.tools, **BUILTINS}
        self.permissions = Permissions(config, self.tools)
        self.workflow = lru_cache(10_000)(self._workflow)
        self.target_of = lru_cache(10_000)(config.target_of)
        self.view_of = lru_cache(10_000)(self._view_of)
        self.redacted_as_fallback = lru_cache(10_000)(self._redacted_as_fallback)
        self.subscribers = lru_cache(10_000)(self._subscribers)
        self._prefix = broker.user_prefix
        self._schemas: dict[tuple[int, bool], Schema] = {}
        self.identities = {broker.username: Identity(name=broker.username, role="core")}
        for name in config.agents:
            self.identities[self.username("agent", name)] = Identity(name=name, role="agent")
        for name, operator in (_BUILT_IN_OPERATORS | config.operators).items():
            identity = Identity(name=name, role=operator.role)
            self.identities[self.username("operator", name)] = identity
        self.tokens = {
            hashed: Identity(name=name, role=role)
            for hashed, name, role in tokens
            if role != "agent" or name in config.agents
        }

    def username(self, kind: str, name: str) -> str:
        return f"{self._prefix}{kind}.{name}"

    def tool(self, name: str) -> Tool | None:
        """A stored call keeps the name that its tool had, which may be an alias by now."""
        return self.tools.get(self.config.present_name(name))

    def holds_back(self, agent: str) -> bool:
        """An agent that has been removed can still have writes to undo."""
        return agent in self.paused or (self.clock_is_paused and agent not in self.config.agents)

    def is_removed(self, workflow: str, state: str) -> bool:
        return bool(workflow) and state != CANCELLED and state not in self.workflow(workflow).states

    def has_failed(self, workflow: str, state: str) -> bool:
        """Whether a task in this state has its writes undone."""
        return state == CANCELLED or state in self.workflow(workflow).undo_in

    def _workflow(self, name: str) -> Workflow:
        """For a stand-in, or a task whose workflow has been removed, one with no moves."""
        return self.config.workflows.get(name, _NO_WORKFLOW)

    def problems(
        self, schema: dict[str, object], value: object, *, formats: bool = True
    ) -> str | None:
        """Check a value against one of this config's schemas, compiled on first use."""
        if (key := (id(schema), formats)) not in self._schemas:
            self._schemas[key] = Schema(schema, formats=formats)
        return self._schemas[key].problems(value)

    def _view_of(self, name: str) -> dict[str, object]:
        tool = self.tool(name)
        return tool.view.model_dump(exclude_defaults=True) if tool else {}

    def _redacted_as_fallback(self, name: str) -> list[str]:
        """It gets the arguments of the tools that it stands in for, so it hides theirs too."""
        names = [self.config.aliases.get(name, name)]
        for each in names:
            names += [n for n, t in self.tools.items() if t.fallback == each and n not in names]
        return [field for each in names if (tool := self.tool(each)) for field in tool.redact]

    def _subscribers(self, event_type: str) -> list[str]:
        return [
            name
            for name, agent in self.config.agents.items()
            if matches_topic(agent.may_subscribe, event_type)
            and matches_topic(self.subscriptions.get(name, ["#"]), event_type)
        ]
