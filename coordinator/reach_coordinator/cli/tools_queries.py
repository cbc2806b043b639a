"""`reach tools propose` and `reach tools accept`."""

from pathlib import Path
from typing import Annotated

import typer

from reach_agents import Client, ReachError
from reach_agents.project import CONFIG_FILE, find_project
from reach_contracts.config import Config, Tool
from reach_contracts.errors import suggest
from reach_coordinator.cli.options import blocking, misuse
from reach_coordinator.cli.terminal import plain, tell
from reach_coordinator.proposals.queries import Queries, fresh

_PROPOSALS = Path("proposed-queries.toml")


@blocking
async def propose(
    names: Annotated[list[str] | None, typer.Argument(metavar="[TOOL]...")] = None,
    model: Annotated[
        str | None, typer.Option(metavar="NAME", help="Ask this model, once for each tool.")
    ] = None,
    agent: Annotated[
        str | None,
        typer.Option("--as", metavar="AGENT", help="Ask it under this agent's grants and budget."),
    ] = None,
    tasks: Annotated[
        int, typer.Option(min=1, help="With no model: how many of the newest tasks to read.")
    ] = 1000,
    count: Annotated[int, typer.Option(min=1, help="How many queries a tool should have.")] = 5,
    out: Annotated[Path, typer.Option(metavar="FILE", help="Where to write them.")] = _PROPOSALS,
) -> None:
    """Propose typical queries for tools, from past requests or from a model."""
    from reach_coordinator.proposals.files import write_proposals
    from reach_coordinator.proposals.model_ideas import from_a_model
    from reach_coordinator.proposals.past_requests import from_history

    if agent and not model:
        raise misuse("--as needs --model NAME")
    if out.exists():
        raise misuse(f"{out} exists; `reach tools accept` it, delete it, or give another --out")
    if not out.absolute().parent.is_dir():
        raise misuse(f"there is no folder {out.parent}; make it, or give another --out")
    failures: dict[str, ReachError] = {}
    async with Client() as reach:
        config = await reach.config()
        if not (tools := _short_of_queries(config, names or [], count)):
            tell(f"No tool has fewer than {count} typical queries; raise --count for more.")
            return
        if model:
            found, failures = await from_a_model(reach, model, agent, tools, count)
        else:
            found = await from_history(reach, config, tasks)
    proposed = {
        name: queries
        for name, tool in tools.items()
        for known in [tool.note.typical_queries]
        if (queries := fresh(found.get(name, ()), known, count - len(known)))
    }
    if proposed:
        write_proposals(out, proposed)
        argument = "" if out == _PROPOSALS else f" {out}"
        tell(plain(f"{_tally(proposed)} in {out}. Edit it, then `reach tools accept{argument}`."))
    elif not failures:
        tell("Nothing new to propose." + ("" if model else " Try --model NAME, or more --tasks."))
    for name, error in failures.items():
        left = f"{len(tools) - len(found)} of {len(tools)} tools got no proposals, such as {name!r}"
        raise ReachError(error.code, f"{left}: {error.message}")


def accept(file: Annotated[Path, typer.Argument(metavar="FILE")] = _PROPOSALS) -> None:
    """Add the proposed queries that are left in a file to reach.toml."""
    from reach_coordinator.proposals.files import accept_proposals

    added = accept_proposals(file, find_project())
    if file == _PROPOSALS:  # or it would stand in the way of the next proposals
        file.unlink()
    tell(f"{_tally(added)} added to {CONFIG_FILE}." + (" Now `reach apply`." if added else ""))


def _short_of_queries(config: Config, names: list[str], count: int) -> dict[str, Tool]:
    routed = {name: tool for name, tool in config.tools.items() if tool.kind != "model"}
    for name in names:
        if name not in routed:
            raise ReachError("unknown_tool", f"no tool {name!r}; {suggest(name, routed)}")
    tools = {name: config.routing.with_queries(name, routed[name]) for name in names or routed}
    return {name: tool for name, tool in tools.items() if len(tool.note.typical_queries) < count}


def _tally(queries: Queries) -> str:
    total = sum(map(len, queries.values()))
    tools = f"{len(queries)} tool{'s' * (len(queries) != 1)}"
    return f"{total} {'query' if total == 1 else 'queries'} for {tools}"
