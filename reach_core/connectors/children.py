"""How the core starts another program."""

import os
import re
import shutil
from pathlib import Path
from urllib.parse import unquote

from reach_contracts.config.programs import Program
from reach_contracts.errors import ToolError
from reach_runtime.redaction import guard
from reach_runtime.secrets import reveal

_BASICS = {"PATH": "/usr/local/bin:/usr/bin:/bin", "LANG": "C.UTF-8"}
# Narrow, because a guarded value is blanked in every result: SORT_KEY and TOKEN_URL hold none.
_NAMES_A_SECRET = re.compile(
    r"(passw(or)?d|secret|token|(api|access|private|secret)_?key)$", re.IGNORECASE
)
_PLAIN_WORD = re.compile(r"[a-z]{1,11}")  # such as a test database's password, "postgres"
_URL_PASSWORD = re.compile(r"[\w+.-]+://[^/:]*:([^/]+)@")


def environment(program: Program) -> dict[str, str]:
    passed = {name: os.environ[name] for name in program.pass_env if name in os.environ}
    declared = {
        name: value if isinstance(value, str) else reveal(value)
        for name, value in program.env.items()
    }
    for name, value in (passed | declared).items():
        _guard_if_secret(name, value)
    return _BASICS | passed | declared


def _guard_if_secret(name: str, value: str) -> None:
    login = _URL_PASSWORD.match(value)
    secret = value.strip() if _NAMES_A_SECRET.search(name) else login and login[1]
    if secret and not _PLAIN_WORD.fullmatch(secret):
        guard(secret)
        guard(unquote(secret))
    elif login:
        guard(f":{login[1]}@")  # hidden where it is a password, and left alone as a word


def executable(program: Program, name: str) -> str:
    """A path from the program's `cwd`, or a name on the core's PATH."""
    found = shutil.which(Path(program.cwd, name).absolute() if "/" in name else name)
    if not found:
        message = f"the core finds no program {name!r}; install it, or give its path in reach.toml"
        raise ToolError("invalid_config", message)
    return str(found)
