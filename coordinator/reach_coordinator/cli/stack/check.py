"""`reach agent check`, and the check before a restart."""

from typing import Annotated

import typer

from reach_agents import Client, ReachError
from reach_agents.project import find_project, load_config
from reach_contracts.errors import listed, suggest
from reach_contracts.journals import Divergence, DivergenceKind
from reach_coordinator.cli.conflicts import show_call, show_differences
from reach_coordinator.cli.options import AsJson, blocking, misuse, read_timeout
from reach_coordinator.cli.terminal import paint, plain, show, show_json, tell
from reach_coordinator.local.checker import check_steps
from reach_runtime.state_folder import StateFolder

_PATIENCE_SECONDS = 10
_TASKS_SHOWN = 3
_GROUPS_SHOWN = 20
_HEADINGS: dict[DivergenceKind, str] = {
    "conflict": "would conflict",
    "asked_again": "would be asked again",
    "dropped": "would not ask for a stored call",
    "raises": "would fail",
    "unhandled": "would be dropped",
    "hangs": "did not end",
    "unchecked": "could not be checked",
}


@blocking
async def agent_check(
    name: Annotated[str, typer.Argument(help="An agent that reach.toml gives a `run`.")],
    timeout: Annotated[
        str, typer.Option(metavar="DURATION", help="Cut off handlers that go this long.")
    ] = f"{_PATIENCE_SECONDS}s",
    as_json: AsJson = False,
) -> None:
    """Replay an agent's waiting steps on the code on disk, with no effect. Fails if any diverge."""
    project, patience = find_project(), read_timeout(timeout)
    agents = load_config(project).agents
    if not patience:
        raise misuse("--timeout must be more than 0")
    if name not in agents:
        raise misuse(f"reach.toml has no agent {name!r}; {suggest(name, agents)}")
    if not agents[name].run:
        raise misuse(f"only an agent with a `run` can be checked, and {name!r} has none")
    async with Client() as reach:
        count, found = await check_steps(reach, project, name, agents[name], patience)
    _report(count, found, as_json)
    if found:
        raise typer.Exit(1)


async def check_before_restart(state: StateFolder, name: str) -> None:
    """Raises unless the waiting steps are known to fit the code that a restart would load."""
    way_on = f"{name} was not restarted; `reach restart {name} --force` goes on regardless"
    try:
        async with Client(state.core_settings()["REACH_AMQP_URL"]) as reach:
            if not (agent := (await reach.config()).agents.get(name)):
                return
            if not agent.run:
                tell(f"{plain(name)} has no `run`, so its waiting steps are not checked.", "yellow")
                return
            count, found = await check_steps(reach, state.project, name, agent, _PATIENCE_SECONDS)
    except ReachError as error:
        raise ReachError(error.code, f"{error.message}\n{way_on}") from None
    if count:
        _report(count, found, as_json=False)
    if found:
        raise ReachError("diverges", way_on)


def _report(count: int, found: list[Divergence], as_json: bool) -> None:
    groups: dict[tuple[str, str], list[Divergence]] = {}
    for each in found:
        groups.setdefault((each.kind, each.likeness), []).append(each)
    ranked = sorted(groups.values(), key=len, reverse=True)
    for group in ranked if as_json else ranked[:_GROUPS_SHOWN]:
        steps = list(dict.fromkeys((each.task_id, each.seq) for each in group))
        tasks = [task_id for task_id, _ in steps]
        if as_json:
            show_json(group[0].model_dump() | {"count": len(steps), "task_ids": tasks})
        else:
            _show_group(group[0], tasks)
    if not as_json and len(ranked) > _GROUPS_SHOWN:
        tell(f"{len(ranked) - _GROUPS_SHOWN} more groups: `reach agent check --json` lists all.")
    if diverging := len({(each.task_id, each.seq) for each in found}):
        tell(f"Waiting steps: {count}. Not known to fit this code: {diverging}.", "red")
    else:
        tell(f"Waiting steps: {count}. None would diverge.", "green")


def _show_group(first: Divergence, tasks: list[str]) -> None:
    steps = f"{len(tasks)} step{'s' * (len(tasks) > 1)} of {first.event}"
    show(f"{paint(f'{steps} {_HEADINGS[first.kind]}', 'yellow')}: {plain(first.summary)}")
    show(f"{paint('Tasks', 'bold')}  {listed(tasks, _TASKS_SHOWN)}")
    for title, call in (("Stored call", first.stored), ("Now asked for", first.asked)):
        if call:
            show_call(title, dict(call))
    if first.difference:
        show(paint("Difference", "bold"))
        show_differences(first.difference)
    show("")
