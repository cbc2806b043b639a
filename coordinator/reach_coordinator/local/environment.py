"""How our processes are started, and what they find in their environments."""

import os
import sys
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

from dotenv import dotenv_values

from reach_agents.project import shell_environment
from reach_agents.runtime.own_env import HAS_ITS_ENV
from reach_agents.user_files import explaining
from reach_contracts.config import AgentConfig
from reach_contracts.errors import ReachError
from reach_runtime.state_folder import StateFolder

SERVER_SETTINGS = ("REACH_DATABASE_URL", "REACH_AMQP_URL", "REACH_MANAGEMENT_URL")

# Not a collector's headers or client key, which are secrets.
_HARMLESS = """
    PATH HOME USER LOGNAME TMPDIR TZ LANG LANGUAGE LC_* PYTHON* VIRTUAL_ENV LD_LIBRARY_PATH
    REACH_LOG_* REACH_HEALTH_FILE SSL_CERT_FILE SSL_CERT_DIR REQUESTS_CA_BUNDLE CURL_CA_BUNDLE
    OTEL_SDK_DISABLED OTEL_RESOURCE_ATTRIBUTES OTEL_TRACES_* OTEL_BSP_*
    OTEL_EXPORTER_OTLP*_ENDPOINT OTEL_EXPORTER_OTLP*_PROTOCOL OTEL_EXPORTER_OTLP*_TIMEOUT
    OTEL_EXPORTER_OTLP*_COMPRESSION OTEL_EXPORTER_OTLP_CERTIFICATE
    OTEL_EXPORTER_OTLP_TRACES_CERTIFICATE
"""


def program(module: str, *arguments: object) -> list[str]:
    # -P: a project file such as `email.py` must not stand in for a module that we import.
    return [sys.executable, "-Pum", module, *map(str, arguments)]


def user_environment(project: Path) -> dict[str, str]:
    """This process's variables, over those in the project's `.env` file."""
    with explaining("invalid_config", path := project / ".env"):
        written = dotenv_values(path, encoding="utf-8-sig", interpolate=False)
    in_file = {name: value for name, value in written.items() if value is not None}
    return in_file | shell_environment(project)


def adopt_user_environment(project: Path) -> None:
    wanted = user_environment(project)
    os.environ.clear()
    os.environ.update(wanted)


def agent_environment(user: Mapping[str, str], agent: AgentConfig, url: str) -> dict[str, str]:
    """No secret but the agent's own login, and what its configuration names."""
    ours = {"REACH_AMQP_URL": url, HAS_ITS_ENV: "1"}
    return without_secrets(user, agent.pass_env) | agent.env | ours


def without_secrets(user: Mapping[str, str], but: Collection[str]) -> dict[str, str]:
    return {
        name: value
        for name, value in user.items()
        if name in but or any(fnmatchcase(name, pattern) for pattern in _HARMLESS.split())
    }


def core_environment(folder: Path) -> dict[str, str]:
    """The settings that a core takes, for this folder's running stack."""
    try:
        return StateFolder(folder).core_settings()
    except FileNotFoundError:
        raise not_running() from None


def not_running() -> ReachError:
    return ReachError(
        "unavailable", "this project's stack is not running; start it with `reach up --detach`"
    )
