"""The functions that write a workflow's `documents`."""

import sys
from inspect import iscoroutinefunction
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from reach_contracts.config import Config
from reach_contracts.errors import ReachError


def check_writers(config: Config, project: Path) -> None:
    """Not left to a core, which never runs them and would keep a module as it first saw it."""
    for workflow, declared in config.workflows.items():
        for name in declared.documents:
            load_writer(config, workflow, name, project)


def load_writer(config: Config, workflow: str, name: str, project: Path) -> Any:
    target = config.workflows[workflow].documents[name].run
    if str(project) not in sys.path:
        sys.path.append(str(project))
    try:
        function = resolve_name(target)
    except (Exception, SystemExit) as error:
        problem = f"cannot load {target!r}: {type(error).__name__}: {error}"
    else:
        if iscoroutinefunction(function):
            return function
        problem = f"{target!r} must be an `async def` of a client and the tasks"
    where = f"workflows.{workflow}.documents.{name}.run"
    raise ReachError("invalid_config", f"reach.toml: {where}: {problem}")
