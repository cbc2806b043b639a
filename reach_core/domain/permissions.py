"""What each agent may do. What is not granted is denied."""

from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from reach_contracts.calls import (
    DELEGATE,
    DESCRIBE_TOOL,
    LIST_TOOLS,
    READ_RESULT,
    SEARCH_TOOLS,
    WAIT,
)
from reach_contracts.config import AgentConfig, Config, Tool
from reach_contracts.errors import ReachError, suggest
from reach_contracts.expressions import holds, variables_in
from reach_contracts.names import matches_topic
from reach_contracts.payloads import Data, decode
from reach_contracts.status import Role
from reach_contracts.tasks import PRIORITIES, Priority, User
from reach_core.domain.rows import ShownTask

# Every agent may call these, but what they answer depends on its grants.
_PRIVATE_RESULTS = frozenset({READ_RESULT, SEARCH_TOOLS, LIST_TOOLS, DESCRIBE_TOOL, DELEGATE, WAIT})


def condition_variables(
    agent: str, args: Data, user: str | None, task: ShownTask | None = None
) -> Data:
    """What expressions about a call can see."""
    return {
        "agent": agent,
        "args": args,
        "user": user and decode(user),
        "task": task
        and {
            "id": task.id,
            "key": task.key,
            "workflow": task.workflow,
            "state": task.state,
            "priority": PRIORITIES[task.priority],
            "test": task.test,
        },
    }


class Permissions:
    """Each check raises a refusal that names the missing grant. Only passes are cached."""

    def __init__(self, config: Config, tools: Mapping[str, Tool]) -> None:
        self._config = config
        self._tools = tools
        self.check_emit = lru_cache(10_000)(self._check_emit)
        self.check_enter = lru_cache(10_000)(self._check_enter)
        self.conditions = lru_cache(100_000)(self._conditions)
        self.tools_of = lru_cache(1000)(self._tools_of)

    def grants(self, agent: str) -> AgentConfig:
        if agent not in self._config.agents:
            hint = suggest(agent, self._config.agents)
            raise ReachError("not_found", f"no agent is named {agent!r} in reach.toml; {hint}")
        return self._config.agents[agent]

    def check_call(self, agent: str, name: str, variables: Mapping[str, Any]) -> None:
        conditions = self.conditions(agent, name)
        if conditions and not any(holds(each, variables, on_error=False) for each in conditions):
            allowed = " or ".join(f"`{each}`" for each in conditions)
            raise ReachError("denied", f"agent {agent!r} may call {name!r} only when {allowed}")
        self.check_visibility(name, variables.get("user"))

    def check_as_far_as_known(self, agent: str, name: str, variables: Data, *unknown: str) -> None:
        """A grant that depends on what is not known here may yet hold, so it counts."""
        if any(set(unknown) & set(variables_in(each)) for each in self.conditions(agent, name)):
            self.check_visibility(name, variables["user"])
        else:
            self.check_call(agent, name, variables)

    def check_sharing(self, agent: str, name: str, owner: str, variables: Data) -> None:
        """An agent may have the result of another's call only if it could have got it itself."""
        self.check_call(agent, name, variables)
        if self._tools[name].screened_by_agent or name in _PRIVATE_RESULTS:
            raise ReachError("denied", f"that result was filtered for {owner!r}")

    def check_visibility(self, name: str, user: Data | None) -> None:
        visibility = self._tools[name].visibility
        if visibility != "public" and not (user and (visibility == "user" or user["admin"])):
            whom = "a user" if visibility == "user" else "an admin"
            raise ReachError("denied", f"{name!r} is only for a task that acts for {whom}")

    def check_spawn(self, agent: str, workflow: str) -> None:
        if workflow not in self.grants(agent).may_spawn:
            raise _denied(agent, "spawn", workflow)

    def check_subscribe(self, agent: str, event_type: str) -> None:
        if not matches_topic(self.grants(agent).may_subscribe, event_type):
            raise _denied(agent, "subscribe", event_type)

    def check_use(self, agent: str, limit: object, *, in_step: bool) -> None:
        if not in_step:
            raise ReachError("invalid_request", "only a handler can hold a limit")
        if limit not in self.grants(agent).may_use:
            raise _denied(agent, "use", str(limit))

    def check_acting_for(self, agent: str, user: User) -> None:
        if not self.grants(agent).can_act_for(user.id):
            raise ReachError(
                "denied",
                f"agent {agent!r} can call only as itself; to name this user, add a pattern to "
                f"agents.{agent}.may_act_for in reach.toml",
            )
        if user != User(id=user.id):  # conditions trust `admin` and the other fields
            raise ReachError("denied", f"agent {agent!r} may give a user's id, and nothing more")

    def check_priority(self, role: Role, name: str, priority: Priority) -> None:
        section = "agents" if role == "agent" else "operators"
        sender = getattr(self._config, section).get(name) if role != "core" else None
        if sender and PRIORITIES.index(priority) < PRIORITIES.index(sender.max_priority):
            raise ReachError(
                "denied",
                f"{role} {name!r} may not ask for {priority!r} priority; "
                f"raise {section}.{name}.max_priority in reach.toml",
            )

    def _check_emit(self, agent: str, event_type: str) -> None:
        if event_type in self._config.state_events:
            raise ReachError(
                "denied", f"{event_type!r} is a state and cannot be emitted; use ctx.transition"
            )
        if event_type in self._config.core_events:
            raise ReachError("denied", f"only the core announces {event_type!r}")
        if not matches_topic(self.grants(agent).may_emit, event_type):
            raise _denied(agent, "emit", event_type)

    def _check_enter(self, agent: str, state_event: str) -> None:
        if not matches_topic(self.grants(agent).may_enter, state_event):
            raise _denied(agent, "enter", state_event)

    def _conditions(self, agent: str, name: str) -> list[str]:
        """The conditions of which one must hold for the agent to call it; none if it always may."""
        conditions, tool = self.grants(agent).conditions_for(name), self._tools.get(name)
        if tool and tool.kind == "builtin":
            return []
        if not tool or conditions is None:
            raise _denied(agent, "call", name)
        return conditions

    def _tools_of(self, agent: str) -> list[str]:
        grants = self.grants(agent)
        return [name for name in self._config.tools if grants.conditions_for(name) is not None]


def _denied(agent: str, verb: str, what: str) -> ReachError:
    return ReachError(
        "denied",
        f"agent {agent!r} may not {verb} {what!r}; "
        f"add it to agents.{agent}.may_{verb} in reach.toml",
    )
