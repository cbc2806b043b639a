"""`reach init`, and the templates and the schema that it writes."""

import json
import shlex
from importlib.metadata import entry_points
from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

import typer

from reach_agents.project import CONFIG_FILE
from reach_contracts.config.editor_schema import editor_schema
from reach_contracts.errors import ReachError, suggest
from reach_coordinator.cli.terminal import paint, show, show_json, tell

_SCHEMA_FILE = "reach.schema.json"


def copy_template(name: str, folder: Path) -> list[Path]:
    """Write a template's files into `folder`: all of them, or none if any is in the way."""
    files = _read_template(name)
    files[Path(_SCHEMA_FILE)] = _schema_text().encode()
    config = Path(CONFIG_FILE)
    files[config] = f"#:schema ./{_SCHEMA_FILE}\n\n".encode() + files.get(config, b"")

    if taken := [str(folder / file) for file in files if (folder / file).exists()]:
        raise ReachError("exists", f"will not overwrite {', '.join(taken)}; choose another folder")
    for file, content in files.items():
        (folder / file).parent.mkdir(parents=True, exist_ok=True)
        with (folder / file).open("xb") as copy:
            copy.write(content)
    return list(files)


def _read_template(name: str) -> dict[Path, bytes]:
    templates = {entry.name: entry.value for entry in entry_points(group="reach.templates")}
    templates |= {own: f"reach_coordinator.templates.{own}" for own in ("blank", "incidents")}
    if name not in templates:
        raise ReachError("unknown_template", f"no template {name!r}; {suggest(name, templates)}")
    source = Path(resolve_name(templates[name]).__file__).parent
    found = (path.relative_to(source) for path in sorted(source.rglob("*")) if path.is_file())
    return {
        file: (source / file).read_bytes()
        for file in found
        if file != Path("__init__.py") and "__pycache__" not in file.parts
    }


def _schema_text() -> str:
    return json.dumps(editor_schema(), indent=1) + "\n"


def schema() -> None:
    """Print the JSON Schema of reach.toml, for editors."""
    typer.echo(_schema_text(), nl=False)


def init(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", file_okay=False, help="Made if it is missing.")
    ],
    template: Annotated[str, typer.Option(help="fulfillment, incidents or blank.")] = "fulfillment",
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON.")] = False,
) -> None:
    """Make a project to edit. Nothing is ever overwritten."""
    files = copy_template(template, folder)
    if as_json:
        show_json({"folder": folder.resolve(), "template": template, "files": files})
        return
    show(*(f"{paint('wrote', 'green')} {paint(folder / file)}" for file in files))
    tell(f"\nNext: cd {paint(shlex.quote(str(folder)))} && reach up --detach")
