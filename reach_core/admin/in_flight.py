"""Work that a new config would strand, and the timers that see it to where the user says."""

import json
from collections.abc import Mapping

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, suggest
from reach_contracts.tasks import CANCELLED
from reach_core.db.pool import Connection
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
DROP = "drop"


async def provide_for_work(
    connection: Connection, old: Config, new: Config, moves: Mapping[str, str]
) -> tuple[list[str], list[str]]:
    """Returns what will be moved, and what has nowhere to go."""
    states = _open_states(old) - _open_states(new)
    agents = old.agents.keys() - new.agents.keys()
    moved, stranded = [], []
    for state, count in await connection.fetch(SQL["tasks_in"], list(states)) if states else ():
        if to := moves.get(state):
            order = {"from": old.state_events[state][1], "to": _target_state(new, state, to)}
            await connection.execute(
                SQL["post_to_state"], [state], "leave_state", json.dumps(order)
            )
            moved.append(f"move {count} tasks from {state} to {order['to']}")
        else:
            stranded.append(
                f"{count} tasks are in {state}, which would be removed or made final: "
                f"add --move {state}=STATE"
            )
    for agent, count in await connection.fetch(SQL["steps_of"], list(agents)) if agents else ():
        if not (to := moves.get(agent)):
            stranded.append(
                f"agent {agent!r} would be removed with {count} open steps: "
                f"add --move {agent}=AGENT, or --move {agent}={DROP}"
            )
            continue
        if to != DROP and to not in new.agents:
            raise ReachError("invalid_request", f"unknown agent {to!r}; {suggest(to, new.agents)}")
        heir = {"from": agent, "to": None if to == DROP else to}
        await connection.execute(SQL["post_to_steps"], agent, json.dumps(heir))
        moved.append(f"move {count} steps from {agent} to {heir['to'] or 'nobody'}")
    kept = _open_states(old) & _open_states(new)
    if changed := [state for state in kept if _waiting(old, state) != _waiting(new, state)]:
        await connection.execute(SQL["post_to_state"], changed, "review", "{}")
    return moved, stranded


def _open_states(config: Config) -> set[str]:
    return {
        event_type
        for event_type, (name, state) in config.state_events.items()
        if config.workflows[name].moves_from(state)
    }


def _waiting(config: Config, event_type: str) -> object:
    name, state = config.state_events[event_type]
    return config.workflows[name].waits.get(state), config.workflows[name].timeouts.get(state)


def _target_state(new: Config, source: str, to: str) -> str:
    name = source.partition(".")[0]
    state = to.removeprefix(f"{name}.")
    choices = new.workflows[name].all_states if name in new.workflows else [CANCELLED]
    if state not in choices:
        raise ReachError(
            "invalid_request", f"{name} has no state {to!r}; {suggest(state, choices)}"
        )
    return state
