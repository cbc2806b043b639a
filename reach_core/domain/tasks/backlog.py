"""Turning new work away while an agent that it would reach is owed too many steps."""

from collections import Counter
from collections.abc import Collection
from functools import lru_cache

from reach_contracts.errors import ReachError
from reach_core.domain.rules import Rules

Owed = Counter[tuple[str, str]]  # steps, by agent and kind: running, dead, backlog or tests


class Backlog:
    def __init__(self) -> None:
        self.owed = Owed()
        self._full: dict[str, int] = {}

    def update(self, rules: Rules, owed: Owed) -> None:
        self.owed = owed
        totals: Counter[str] = Counter()
        for (agent, _), steps in owed.items():
            totals[agent] += steps
        most = rules.config.core.max_backlog
        self._full = {agent: steps for agent, steps in totals.items() if steps >= most}

    def check_room(self, rules: Rules, *, workflow: str = "", event_type: str = "") -> None:
        """Refuse a new task of this workflow, or an event for no task, if there is no room."""
        for agent, steps in self._full.items():
            most = rules.config.core.max_backlog
            if steps >= most and agent in downstream(rules, workflow, event_type):
                raise ReachError(
                    "busy",
                    f"try later: agent {agent!r} is owed {steps:,} steps, and core.max_backlog "
                    f"is {most:,}; start or resume it, add replicas, or raise that limit",
                    retryable=True,
                )


@lru_cache(64)
def downstream(rules: Rules, workflow: str, event_type: str) -> set[str]:
    """The agents that would hear of it, or of whatever those may emit or spawn in turn."""
    agents: set[str] = set()
    topics = [event_type] if event_type else _states(rules, [workflow])
    while topics:
        for name in set(rules.subscribers(topics.pop())) - agents:
            agents.add(name)
            agent = rules.config.agents[name]
            topics += [*agent.may_emit, *_states(rules, agent.may_spawn)]
    return agents


def _states(rules: Rules, workflows: Collection[str]) -> list[str]:
    return [type for type, (name, _) in rules.config.state_events.items() if name in workflows]
