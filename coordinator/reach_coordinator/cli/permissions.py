"""`reach permissions`."""

import shutil
from typing import Annotated

import typer
from pydantic import BaseModel

from reach_agents import Client, ReachError
from reach_contracts.config import Config
from reach_contracts.errors import suggest
from reach_contracts.names import matches_tool
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, show, show_json, tell

# Past this many, tools with the same prefix and the same rights share a row.
_MOST_ROWS = 40


class Access(BaseModel):
    """`agents` has those that may call: always, or when any one of their conditions holds."""

    tool: str
    effect: str
    visibility: str
    approval: bool | str
    agents: dict[str, bool | list[str]]


def _access_to(config: Config, name: str, agents: list[str]) -> Access:
    callers = config.callers_of(name)
    allowed = {agent: callers[agent] or True for agent in agents if agent in callers}
    policy = config.tools[name].model_dump(include={"effect", "visibility", "approval"})
    return Access(tool=name, agents=allowed, **policy)


def grouped(matrix: list[Access]) -> list[Access]:
    groups: dict[tuple[str, str], list[Access]] = {}
    for row in matrix:
        prefix = row.tool.partition(".")[0] + "." if "." in row.tool else ""
        groups.setdefault((prefix, row.model_dump_json(exclude={"tool"})), []).append(row)
    return [
        first.model_copy(update={"tool": f"{prefix}… ({len(rest) + 1} tools)"}) if rest else first
        for (prefix, _), (first, *rest) in groups.items()
    ]


@blocking
async def permissions(
    pattern: Annotated[
        str | None, typer.Argument(help="Only these tools, each in a row: 'stock.*'.")
    ] = None,
    agent: Annotated[str | None, typer.Option(metavar="NAME", help="Only this agent.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show which agent may call which tool, and on what conditions."""
    async with Client() as reach:
        config = await reach.config()
    if agent and agent not in config.agents:
        raise ReachError("not_found", f"no agent {agent!r}; {suggest(agent, config.agents)}")
    agents = [agent] if agent else list(config.agents)
    names = [name for name in sorted(config.tools) if matches_tool(pattern or "*", name)]
    if pattern and not names:
        raise ReachError("unknown_tool", f"no tool {pattern!r}; {suggest(pattern, config.tools)}")
    matrix = [_access_to(config, name, agents) for name in names]
    if not matrix:
        tell("No tools; declare one in reach.toml, then `reach apply`.")
    elif as_json:
        show_json(*matrix)
    elif pattern or len(matrix) <= _MOST_ROWS:
        _show_matrix(matrix, agents)
    else:
        _show_matrix(grouped(matrix), agents)
        tell("Tools with the same rights share a row; `reach permissions 'PATTERN'` lists each.")


def _show_matrix(matrix: list[Access], agents: list[str]) -> None:
    notes: dict[str, int] = {}

    def cell(right: bool | str | list[str]) -> str:
        if isinstance(right, bool):
            return "yes" if right else ""
        conditions = [right] if isinstance(right, str) else right
        numbers = (f"[{notes.setdefault(each, len(notes) + 1)}]" for each in conditions)
        return "if " + " or ".join(numbers)

    needed = max(len(row.tool) for row in matrix) + 20 + sum(max(len(a), 6) + 2 for a in agents)
    fits = needed <= shutil.get_terminal_size((200, 24)).columns
    rows = []
    for row in matrix:
        shown = {
            "tool": row.tool,
            "effect": row.effect,
            "visibility": "" if row.visibility == "public" else row.visibility,
            "approval": cell(row.approval),
        }
        if fits:
            # The space keeps an agent named "tool" apart from that column.
            shown |= {f"{agent} ": cell(row.agents.get(agent, False)) or "-" for agent in agents}
        else:
            callers = (a if may is True else f"{a} {cell(may)}" for a, may in row.agents.items())
            shown["agents"] = ", ".join(callers) or "-"
        rows.append(shown)
    show_table(rows, wrap=["agents"])
    show(*(paint(f"[{number}] {condition}") for condition, number in notes.items()))
