"""A workflow's `reader` turns senders' own forms of a task into one form, under one key."""

import sys
from collections.abc import Callable
from functools import cache
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from pydantic import ValidationError

from reach_contracts.config import Config
from reach_contracts.errors import ReachError, explain
from reach_contracts.requests.operating import Submit


def check_readers(config: Config) -> None:
    for name, workflow in config.workflows.items():
        if workflow.reader:
            _load(workflow.reader, f"reach.toml: workflows.{name}.reader")


def read(reader: str, request: Submit) -> Submit:
    function = _load(reader, "the workflow's reader")
    try:
        if (record := function(request.data)) is None:
            return request
        key = ":".join(filter(None, [request.scope, record.key])) if record.key else request.key
        read = {"data": record.data, "key": key, "test": request.test or record.test}
        return Submit.model_validate(dict(request) | read)
    except ValidationError as error:
        raise ReachError("invalid_data", explain(error)) from None


@cache
def _load(reader: str, where: str) -> Callable[..., Any]:
    sys.path.insert(0, str(Path.cwd()))  # the project's own modules
    try:
        function: Callable[..., Any] = resolve_name(reader)
    except (Exception, SystemExit) as error:
        problem = f"cannot load {reader!r}: {type(error).__name__}: {error}"
        raise ReachError("invalid_config", f"{where}: {problem}") from None
    return function
