"""How the core starts another program."""

import os
import shutil
from pathlib import Path

from reach_contracts.config.programs import Program
from reach_contracts.errors import ToolError
from reach_runtime.secrets import reveal

_BASICS = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}


def environment(program: Program) -> dict[str, str]:
    passed = {name: os.environ[name] for name in program.pass_env if name in os.environ}
    declared = {
        name: value if isinstance(value, str) else reveal(value)
        for name, value in program.env.items()
    }
    return _BASICS | passed | declared


def executable(program: Program, name: str) -> str:
    """A path from the program's `cwd`, or a name on the core's PATH."""
    found = shutil.which(Path(program.cwd, name).absolute() if "/" in name else name)
    if not found:
        message = f"the core finds no program {name!r}; install it, or give its path in reach.toml"
        raise ToolError("invalid_config", message)
    return str(found)
