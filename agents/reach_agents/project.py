"""The project folder: its `reach.toml`, and how to reach its broker."""

import json
import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

from reach_agents.user_files import explaining, read_toml
from reach_contracts.config import Config
from reach_contracts.config.policy import derived_output, overruled
from reach_contracts.errors import ReachError
from reach_contracts.payloads import Data, fingerprint
from reach_runtime.state_folder import StateFolder

CONFIG_FILE = "reach.toml"
IMPORTED_FOLDER = "imported"
_PRINTED_FOR = "REACH_ENV_OF"  # a project's folder, then a digest of each of its settings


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
    with explaining("invalid_config", path := folder / CONFIG_FILE):
        return Config.model_validate(_with_imports(read_toml(path), folder / IMPORTED_FOLDER))


def _with_imports(written: Data, folder: Path) -> Data:
    """Add what `reach tools import` wrote. A table of the same name overrules it key by key."""
    for file in sorted(folder.glob("*.json")):
        with explaining("invalid_config", file):
            content = file.read_bytes()
        try:
            imported = json.loads(content)
            sections = {key: dict(imported[key]) for key in ("connections", "tools")}
        except (ValueError, LookupError, TypeError):
            raise ReachError(
                "invalid_config", f"{file} is damaged; delete it and `reach tools import` again"
            ) from None
        for key, tables in sections.items():
            if isinstance(ours := written.setdefault(key, {}), dict):
                for name, table in tables.items():
                    if isinstance(own := ours.get(name, {}), dict) and "kind" not in own:
                        ours[name] = overruled(
                            derived_output(table.get("output_schema")) | table, own
                        )
    return written


def broker_url() -> str:
    """REACH_AMQP_URL, else the operator's login to this folder's local stack."""
    return _stack_setting("REACH_AMQP_URL", StateFolder.operator_url)


def database_url() -> str:
    """REACH_DATABASE_URL, else this folder's local stack's. For operators; agents have none."""
    return _stack_setting(name := "REACH_DATABASE_URL", lambda state: state.core_settings()[name])


def for_a_shell(settings: Mapping[str, str], project: Path) -> dict[str, str]:
    """The settings, with a note of whose they are, since a shell may go on to another project."""
    digests = ",".join(map(_digest, settings.items()))
    return {**settings, _PRINTED_FOR: f"{project.resolve()}#{digests}"}


def shell_environment(project: Path) -> dict[str, str]:
    """This process's variables, less the settings that `reach env` printed for another project."""
    owner, _, digests = os.environ.get(_PRINTED_FOR, "").rpartition("#")
    if not owner or Path(owner) == project.resolve() or not (project / CONFIG_FILE).is_file():
        return dict(os.environ)
    return dict(each for each in os.environ.items() if _digest(each) not in digests.split(","))


def _digest(setting: tuple[str, str]) -> str:
    return fingerprint(ascii(setting))[:8]


def given_url(variable: str, environment: Mapping[str, str] | None = None) -> str | None:
    """The variable, else what is in the file that VARIABLE_FILE names."""
    if environment is None:
        environment = os.environ
        with suppress(ReachError, FileNotFoundError):  # no project, or a deleted folder
            environment = shell_environment(find_project())
    if url := environment.get(variable):
        return url
    if not (file := environment.get(f"{variable}_FILE")):
        return None
    with explaining("missing_setting", f"{variable}_FILE names {file}"):
        # Passing over an empty one would send the command to another installation.
        if not (url := Path(file).read_text(encoding="utf-8-sig").strip()):
            raise OSError("it is empty; write the URL in it")
    return url


def _stack_setting(variable: str, read: Callable[[StateFolder], str]) -> str:
    if url := given_url(variable):
        return url
    try:
        return read(StateFolder(find_project()))
    except FileNotFoundError:
        raise ReachError(
            "unavailable",
            "this project's stack (PostgreSQL, RabbitMQ and the core) is not running; "
            f"start it with `reach up --detach`, or set {variable}",
        ) from None
