"""Work that a new config would strand, and the timers that see it to where the user says."""

import json

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, suggest
from reach_contracts.requests.operating import Apply
from reach_contracts.tasks import CANCELLED
from reach_core.db.pool import Connection
from reach_core.domain.builtins import BUILTINS
from reach_core.domain.permissions import Permissions
from reach_runtime.statements import statements_beside

SQL = statements_beside(__file__)
DROP = "drop"


async def provide_for_work(
    connection: Connection, old: Config, new: Config, request: Apply
) -> tuple[list[str], list[str]]:
    """Returns what will be moved, and what has nowhere to go."""
    moves, stranded = request.moves, []
    moved = [await _rename(connection, old, new, *pair) for pair in request.renames.items()]
    states = old.open_states - new.open_states - request.renames.keys()
    agents = old.agents.keys() - new.agents.keys()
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
                f"add --rename {state}=STATE, or --move {state}=STATE to enter that state anew"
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
    kept = old.open_states & new.open_states
    if changed := [state for state in kept if _waiting(old, state) != _waiting(new, state)]:
        await connection.execute(SQL["post_to_state"], changed, "review", "{}")
    return moved, stranded


async def warnings_about_calls(connection: Connection, old: Config, new: Config) -> list[str]:
    """What will become of the calls that wait, when their turn comes."""
    permissions, warnings = Permissions(new, {**new.tools, **BUILTINS}), []
    before = Permissions(old, {**old.tools, **BUILTINS})
    for agent, tool, count, approved in await connection.fetch(SQL["unsent_calls"]):
        was, now = _grant(before, old, agent, tool), _grant(permissions, new, agent, tool)
        calls = f"warning: {count} waiting calls of {agent} to {tool}"
        if now is None and was is not None:
            warnings.append(f"{calls} will fail, as it may no longer call that")
        elif now and now != was:
            warnings.append(f"{calls} will fail unless `{'` or `'.join(now)}`")
        elif (target := old.target_of(tool)) != new.target_of(tool):
            await connection.execute(SQL["bind_approvals"], tool, target)
            again = ", and need approval again" if approved else ""
            warnings.append(f"{calls} will go to its new target{again}")
    if gone := old.tools.keys() - new.tools.keys() - new.aliases.keys():
        warnings += [
            f"warning: {count} writes of open tasks were made with {tool}, or are undone with it; "
            "if it has been renamed, put its old name in aliases, or they could be sent again"
            for tool, count in await connection.fetch(SQL["writes_that_rest_on"], list(gone))
        ]
    return warnings


def _grant(permissions: Permissions, config: Config, agent: str, tool: str) -> list[str] | None:
    try:
        return permissions.conditions(agent, config.present_name(tool))
    except ReachError:
        return None


async def _rename(connection: Connection, old: Config, new: Config, source: str, to: str) -> str:
    if source not in old.open_states or source in new.state_events:
        raise ReachError(
            "invalid_request", f"cannot rename {source!r}: it is no open state that is removed"
        )
    workflow, state = old.state_events[source]
    order = {"from": state, "to": _target_state(new, source, to)}
    if f"{workflow}.{order['to']}" not in new.open_states - old.state_events.keys():
        raise ReachError("invalid_request", f"{to!r} is final, or is not new; use --move")
    await connection.execute(SQL["post_rename"], source, json.dumps(order))
    return f"rename {source} to {order['to']}"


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
