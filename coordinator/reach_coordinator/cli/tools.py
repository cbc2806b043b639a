"""`reach tools`."""

import json
from typing import Annotated

import typer

from reach_agents import Client, ReachError
from reach_contracts.config import Config
from reach_contracts.errors import suggest
from reach_contracts.payloads import Data
from reach_coordinator.cli import options
from reach_coordinator.cli.options import AsJson, blocking
from reach_coordinator.cli.tables import show_table
from reach_coordinator.cli.terminal import paint, show, show_fields, show_json, tell
from reach_coordinator.cli.tools_check import check
from reach_coordinator.cli.tools_import import import_tools
from reach_coordinator.cli.tools_queries import accept, propose
from reach_coordinator.cli.tools_search import search

app = typer.Typer(help="List, show and call the tools of the live configuration.")
app.command("import")(import_tools)
app.command()(check)
app.command()(search)
app.command()(propose)
app.command()(accept)

ToolName = Annotated[str, typer.Argument(metavar="NAME")]


def _describe(config: Config, name: str) -> Data:
    declared = config.tools[name].model_dump(mode="json", by_alias=True)
    return {"name": name, **declared, "agents": list(config.callers_of(name))}


@app.command("list")
@blocking
async def list_tools(as_json: AsJson = False) -> None:
    """List the tools, and the agents that may call each."""
    async with Client() as reach:
        config = await reach.config()
    tools = [_describe(config, name) for name in sorted(config.tools)]
    if not tools:
        tell("No tools; declare one in reach.toml, then `reach apply`.")
    elif as_json:
        show_json(*tools)
    else:
        rows = [
            {
                "name": tool["name"],
                "effect": tool["effect"],
                "agents": ", ".join(tool["agents"]),
                "description": tool["description"].partition("\n")[0],
            }
            for tool in tools
        ]
        effects = ["yellow" if tool["effect"] == "write" else None for tool in tools]
        show_table(rows, wrap=["agents", "description"], colours={"effect": effects})


@app.command("show")
@blocking
async def show_tool(name: ToolName, as_json: AsJson = False) -> None:
    """Show a tool's policy and schemas."""
    async with Client() as reach:
        config = await reach.config()
    if name not in config.tools:
        raise ReachError("unknown_tool", f"no tool {name!r}; {suggest(name, config.tools)}")
    tool = _describe(config, name)
    if as_json:
        show_json(tool)
        return
    show(paint(tool.pop("name"), "bold"))
    schemas = {key: tool.pop(key) for key in list(tool) if key.endswith("_schema")}
    show_fields(tool | {key: schema and _indented(schema) for key, schema in schemas.items()})


@app.command()
@blocking
async def call(
    name: ToolName,
    agent: Annotated[
        str | None,
        typer.Option("--as", metavar="AGENT", help="Whose grants apply. Operators must say."),
    ] = None,
    args: Annotated[str | None, typer.Option(metavar="JSON", help="The arguments.")] = None,
    key: Annotated[
        str | None, typer.Option(help="One key is one call: a repeat gets the stored result.")
    ] = None,
    priority: options.PriorityOption = "normal",
    user: options.UserOption = None,
    as_json: AsJson = False,
) -> None:
    """Call a tool for real, outside any task."""
    arguments, acting_for = options.json_object(args, "--args"), options.read_user(user)
    async with Client() as reach:
        result = await reach.call(
            name, arguments, agent=agent, key=key, priority=priority, user=acting_for
        )
    if as_json:
        show_json(result)
        return
    show(*map(paint, _indented(result.data).split("\n")))
    source = "replayed" if result.replayed else result.source
    tell(f"{source}, {result.latency * 1000:.0f} ms, call {result.id}")


def _indented(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, indent=2)
