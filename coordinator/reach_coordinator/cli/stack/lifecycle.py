"""The commands that start, change and stop the local stack."""

import shlex
from time import monotonic
from typing import Annotated

import typer

from reach_agents import Client, ReachError
from reach_agents.project import find_project, for_a_shell, given_url, load_config
from reach_coordinator.cli.options import AsJson, blocking, misuse
from reach_coordinator.cli.stack.check import check_before_restart
from reach_coordinator.cli.stack.log_lines import follow_logs
from reach_coordinator.cli.terminal import paint, plain, show, show_json, tell
from reach_coordinator.documents import check_writers
from reach_coordinator.local import control, orders
from reach_coordinator.local.environment import core_environment, not_running
from reach_coordinator.local.install import installed_servers
from reach_coordinator.local.logs import LogReader
from reach_coordinator.local.outside import outside_servers
from reach_coordinator.local.records import live_records
from reach_coordinator.local.running import supervise
from reach_coordinator.local.tokens import login_link
from reach_runtime.state_folder import StateFolder

Moves = Annotated[
    list[str] | None,
    typer.Option(
        "--move",
        metavar="FROM=TO",
        help="Where work goes from what is removed: WORKFLOW.STATE=STATE, AGENT=AGENT, AGENT=drop.",
    ),
]
Renames = Annotated[
    list[str] | None,
    typer.Option(
        "--rename",
        metavar="WORKFLOW.STATE=STATE",
        help="A state's new name, which its tasks take without entering it again.",
    ),
]


@blocking
async def up(
    detach: Annotated[
        bool, typer.Option("--detach", "-d", help="Return when ready, and leave it running.")
    ] = False,
    core_replicas: Annotated[
        int | None, typer.Option(min=1, max=16, metavar="N", help="Run N cores; at first, one.")
    ] = None,
    move: Moves = None,
    rename: Renames = None,
    as_json: AsJson = False,
) -> None:
    """Start PostgreSQL, RabbitMQ, the core, the console and the agents, and apply reach.toml."""
    began, state = monotonic(), StateFolder(find_project())
    check_writers(load_config(state.project), state.project)
    moves, renames = _read_pairs("--move", move), _read_pairs("--rename", rename)
    order = orders.Order(apply=True, moves=moves, renames=renames, core_replicas=core_replicas)
    if orders.is_supervised(state):
        await orders.give(state, order)
        tell("Already running; reach.toml is applied.", "green")
        await _show_the_way_in(state, as_json)
        return
    if outside_servers(state):
        tell("Starting the core and the agents, on the servers that REACH_*_URL name")
    else:
        await installed_servers()  # here, where its progress can be seen
        tell("Starting PostgreSQL, RabbitMQ, the core and the agents")

    async def show_logs() -> None:
        reader = LogReader(state)
        reader.skip_history()
        tell(f"Ready in {monotonic() - began:.1f} s. Ctrl-C stops everything.", "green")
        await _show_the_way_in(state, as_json)
        try:
            await follow_logs(reader, err=True)
        finally:
            tell("Stopping; agents finish their steps first")

    if detach:
        await control.start_detached(state, core_replicas or 1, order)
        tell(f"Ready in {monotonic() - began:.1f} s. `reach down` stops everything.", "green")
        await _show_the_way_in(state, as_json)
    else:
        await supervise(state.project, core_replicas or 1, show_logs, order)


async def _show_the_way_in(state: StateFolder, as_json: bool) -> None:
    link = await login_link(state)
    if as_json:
        show_json({"http_url": link.partition("/login")[0], "login_url": link})
    else:
        show(f"Console: {link}")


@blocking
async def down(as_json: AsJson = False) -> None:
    """Stop everything that `reach up` started. Tasks are kept."""
    stopped = await control.stop(StateFolder(find_project()))
    tell("Stopped. Tasks are kept." if stopped else "Nothing was running.")
    if as_json:
        show_json({"stopped": stopped})


@blocking
async def apply(
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show what would change.")
    ] = False,
    move: Moves = None,
    rename: Renames = None,
    as_json: AsJson = False,
) -> None:
    """Check reach.toml and make it live. The local stack starts and stops agents to match."""
    state = StateFolder(find_project())
    config = load_config(state.project)
    check_writers(config, state.project)
    moves, renames = _read_pairs("--move", move), _read_pairs("--rename", rename)
    if dry_run and not (given_url("REACH_AMQP_URL") or live_records(state)):
        tell("reach.toml is valid. No stack is running, so the comparison with it was skipped.")
        if as_json:
            show_json({"version": None, "changes": None})
        return
    async with Client() as reach:
        applied = await reach.apply(config, dry_run=dry_run, moves=moves, renames=renames)
    if as_json:
        show_json(applied)
    else:
        warnings = applied.warnings
        show(*(plain(each) for each in applied.changes or ["no changes"] if each not in warnings))
        if warnings:
            show("", *(paint(each, "yellow") for each in warnings), "", err=True)
    if dry_run:
        return
    if orders.is_supervised(state):
        try:
            await orders.give(state, orders.Order())
        except ReachError as error:
            raise ReachError(error.code, f"reach.toml is live, but {error.message}") from None
    elif live_records(state):
        tell("The supervisor is gone, so no agent was started or stopped; run `reach up`.", "red")
    tell(f"Version {applied.version} is live.", "green")


@blocking
async def restart(
    name: Annotated[str, typer.Argument(help="An agent, core, http, postgres or rabbitmq.")],
    force: Annotated[
        bool, typer.Option("--force", help="Do not check an agent's waiting steps first.")
    ] = False,
) -> None:
    """Drain and restart the processes of one name, as after a change to their code.

    An agent is left running if `reach agent check` finds that its waiting steps would diverge.
    """
    state = StateFolder(find_project())
    if not orders.is_supervised(state):
        raise not_running()
    # These may be restarted because no core answers.
    if not force and name not in ("core", "http", "postgres", "rabbitmq"):
        await check_before_restart(state, name)
    await orders.give(state, orders.Order(restart=name))
    tell(f"Restarted {plain(name)}.", "green")


def _read_pairs(option: str, written: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for each in written or ():
        source, _, target = (part.strip() for part in each.partition("="))
        if not (source and target):
            raise misuse(f"{option}: write {each!r} as FROM=TO, such as order.packing=picking")
        if pairs.setdefault(source, target) != target:
            raise misuse(f"{option}: {source!r} is sent to two places; keep one")
    return pairs


def env(as_json: AsJson = False) -> None:
    """Print the settings that a core takes, for this stack: eval "$(reach env)"."""
    settings = core_environment(project := find_project())
    if as_json:
        show_json(settings)
    else:
        exports = for_a_shell(settings, project).items()
        show(*(f"export {name}={shlex.quote(value)}" for name, value in exports))
