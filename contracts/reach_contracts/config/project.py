from collections.abc import Iterator
from functools import cached_property
from typing import Self

from pydantic import Field, model_validator

from reach_contracts.config.agents import AgentConfig, OperatorConfig
from reach_contracts.config.limits import LimitConfig
from reach_contracts.config.section import Section
from reach_contracts.config.tools import Tool
from reach_contracts.config.workflows import EventConfig, Workflow
from reach_contracts.errors import suggest
from reach_contracts.names import EventType, LoginName, ToolName, Word, matches_topic
from reach_contracts.units import Seconds


class CoreConfig(Section):
    # Processes beat once a second, so the default forgives five missed beats.
    lease: Seconds = Field(default=6, ge=3)


class Config(Section):
    core: CoreConfig = CoreConfig()
    workflows: dict[Word, Workflow] = {}
    events: dict[EventType, EventConfig] = {}
    agents: dict[LoginName, AgentConfig] = {}
    operators: dict[LoginName, OperatorConfig] = {}
    tools: dict[ToolName, Tool] = {}
    limits: dict[Word, LimitConfig] = {}

    @cached_property
    def state_events(self) -> dict[str, tuple[str, str]]:
        """Each `W.S` type, with its workflow and state."""
        return {
            f"{name}.{state}": (name, state)
            for name, workflow in self.workflows.items()
            for state in workflow.all_states
        }

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        if problem := next(self._broken_references(), None):
            raise ValueError(problem)
        return self

    def _broken_references(self) -> Iterator[str]:
        if sum(workflow.default for workflow in self.workflows.values()) > 1:
            yield "workflows: only one may have default = true"
        for name, agent in self.agents.items():
            for pattern in agent.may_enter:
                if not any(matches_topic([pattern], state) for state in self.state_events):
                    hint = suggest(pattern, self.state_events)
                    yield f"agents.{name}.may_enter: {pattern!r} is no workflow's state; {hint}"
            for emitted in self.state_events.keys() & set(agent.may_emit):
                yield f"agents.{name}.may_emit: {emitted!r} is a state; list it in may_enter"
            for called in agent.may_call:
                if not {"*", "#"} & set(called) and called not in self.tools:
                    hint = suggest(called, self.tools)
                    yield f"agents.{name}.may_call: unknown tool {called!r}; {hint}"
        for name, tool in self.tools.items():
            for limit in tool.limits:
                if limit not in self.limits:
                    hint = suggest(limit, self.limits)
                    yield f'tools."{name}".limits: unknown limit {limit!r}; {hint}'
