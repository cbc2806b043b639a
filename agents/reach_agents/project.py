"""The project folder: its `reach.toml`, and how to reach its broker."""

import json
import os
import tomllib
from pathlib import Path

from pydantic import ValidationError

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, explain

CONFIG_FILE = "reach.toml"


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
        return Config.model_validate(tomllib.loads(path.read_text(encoding="utf-8-sig")))
    except ValidationError as error:
        problem = explain(error)
    except UnicodeDecodeError:
        problem = "it is not UTF-8; save it as UTF-8"
    except (OSError, tomllib.TOMLDecodeError) as error:
        problem = str(error)
    raise ReachError("invalid_config", f"{path}: {problem}")


def broker_url() -> str:
    """REACH_AMQP_URL, else the operator's login to this folder's local stack."""
    if url := os.environ.get("REACH_AMQP_URL"):
        return url
    try:
        return str(json.loads((find_project() / ".reach/client.json").read_bytes())["amqp_url"])
    except FileNotFoundError:
        raise ReachError(
            "unavailable",
            "this project's stack (PostgreSQL, RabbitMQ and the core) is not running; "
            "start it with `reach up --detach`, or set REACH_AMQP_URL",
        ) from None
