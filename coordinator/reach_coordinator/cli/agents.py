"""`reach agent`."""

import json
import keyword
import sys
import tomllib
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated

import typer
from pydantic import ValidationError

from reach_agents.project import CONFIG_FILE, find_project, load_config
from reach_contracts.config import Config
from reach_contracts.errors import explain
from reach_coordinator.cli.options import AsJson, misuse
from reach_coordinator.cli.stack.check import agent_check
from reach_coordinator.cli.stack.foreground import agent_credentials, agent_run
from reach_coordinator.cli.terminal import paint, show, show_json, tell

app = typer.Typer(help="Write an agent, check or run one, or get its login.")

_HANDLER = """\
from reach_agents import Agent, Context, Event

agent = Agent("{name}")


@agent.on({patterns})
async def handle(event: Event, ctx: Context) -> None:
    print(event.type, event.task_id, event.data, flush=True)
"""

_TABLE = """
[agents.{name}]
run = "{module}:agent"
may_subscribe = [{patterns}]
"""


@app.command()
def new(
    name: Annotated[str, typer.Argument(help="Letters, digits, _ and -.")],
    on: Annotated[
        list[str],
        typer.Option(
            metavar="PATTERN", help="Events to handle: * is one word, # any number. Repeatable."
        ),
    ],
    as_json: AsJson = False,
) -> None:
    """Write a handler file, and subscribe it in reach.toml."""
    project = find_project()
    if name in load_config(project).agents:
        raise misuse(f"{CONFIG_FILE} already has an agent {name!r}; choose another name")
    try:
        Config.model_validate({"agents": {name: {"may_subscribe": on}}})
    except ValidationError as error:
        raise misuse(explain(error).partition(": ")[2]) from None

    module = module_name(name, project)
    handler, config = project / f"{module}.py", project / CONFIG_FILE
    if handler.exists():
        raise misuse(f"will not overwrite {handler}; choose another name")
    patterns = ", ".join(json.dumps(pattern, ensure_ascii=False) for pattern in on)
    table = _table_for(config, _TABLE.format(name=name, module=module, patterns=patterns))

    with config.open("a", encoding="utf-8", newline="") as appending:
        handler.write_text(_HANDLER.format(name=name, patterns=patterns), encoding="utf-8")
        appending.write(table)
    if as_json:
        show_json({"name": name, "file": handler, "run": f"{module}:agent", "may_subscribe": on})
        return
    show(
        f"{paint('wrote', 'green')} {handler.name}",
        f"{paint('added', 'green')} [agents.{name}] to {CONFIG_FILE}",
    )
    tell("\nNext: edit the handler, then `reach apply` starts it.")


def module_name(agent: str, project: Path) -> str:
    """A name that can be imported, and that hides no other module from the agent's process."""
    module = agent.replace("-", "_")
    while (
        keyword.iskeyword(module)
        or module in sys.stdlib_module_names
        or (project / module).is_dir()
        or (find_spec(module) and not (project / f"{module}.py").exists())
    ):
        module += "_agent"
    return module


def _table_for(config: Path, table: str) -> str:
    """`table`, ready to append to this file, in its own line endings."""
    written = config.read_bytes().decode("utf-8-sig")
    if not written.endswith("\n"):
        table = "\n" + table
    if "\r\n" in written:
        table = table.replace("\n", "\r\n")
    try:
        tomllib.loads(written + table)
    except tomllib.TOMLDecodeError:
        raise misuse(
            f"{config} has `agents` as an inline table; write each agent as [agents.NAME]"
        ) from None
    return table


app.command("check")(agent_check)
app.command("run")(agent_run)
app.command("credentials")(agent_credentials)
