"""The project folder: its `reach.toml`, and how to reach its broker."""

import json
import os
import tomllib
from pathlib import Path

from pydantic import ValidationError

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, explain
from reach_contracts.payloads import Data

CONFIG_FILE = "reach.toml"
IMPORTED_FOLDER = "imported"


def find_project(start: Path | None = None) -> Path:
    """The nearest folder, from `start` upwards, that has a `reach.toml`."""
    start = (start or Path.cwd()).absolute()
    for folder in (start, *start.parents):
        if (folder / CONFIG_FILE).is_file():
            return folder
    raise ReachError(
        "no_project",
        f"no {CONFIG_FILE} in {start} or above it; go to a project or make one: `reach init DIR`",
    )


def load_config(folder: Path) -> Config:
    path = folder / CONFIG_FILE
    try:
        written = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        return Config.model_validate(_with_imports(written, folder / IMPORTED_FOLDER))
    except ValidationError as error:
        problem = explain(error)
    except UnicodeDecodeError:
        problem = "it is not UTF-8; save it as UTF-8"
    except (OSError, tomllib.TOMLDecodeError) as error:
        problem = str(error)
    raise ReachError("invalid_config", f"{path}: {problem}")


def _with_imports(written: Data, folder: Path) -> Data:
    """Add what `reach tools import` wrote. A table of the same name overrules it key by key."""
    for file in sorted(folder.glob("*.json")):
        try:
            imported = json.loads(file.read_bytes())
            sections = {key: dict(imported[key]) for key in ("connections", "tools")}
        except (ValueError, LookupError, TypeError):
            raise ReachError(
                "invalid_config", f"{file} is damaged; delete it and `reach tools import` again"
            ) from None
        for key, tables in sections.items():
            if isinstance(ours := written.setdefault(key, {}), dict):
                for name, table in tables.items():
                    if isinstance(own := ours.get(name, {}), dict) and "kind" not in own:
                        ours[name] = table | own
    return written


def broker_url() -> str:
    """REACH_AMQP_URL, else the operator's login to this folder's local stack."""
    return _stack_setting("REACH_AMQP_URL", "client.json", "amqp_url")


def database_url() -> str:
    """REACH_DATABASE_URL, else this folder's local stack's. For operators; agents have none."""
    return _stack_setting("REACH_DATABASE_URL", "run/settings.json", "REACH_DATABASE_URL")


def _stack_setting(variable: str, file: str, key: str) -> str:
    if value := os.environ.get(variable):
        return value
    if secret_file := os.environ.get(f"{variable}_FILE"):
        return Path(secret_file).read_text(encoding="utf-8-sig").strip()
    try:
        return str(json.loads((find_project() / ".reach" / file).read_bytes())[key])
    except FileNotFoundError:
        raise ReachError(
            "unavailable",
            "this project's stack (PostgreSQL, RabbitMQ and the core) is not running; "
            f"start it with `reach up --detach`, or set {variable}",
        ) from None
