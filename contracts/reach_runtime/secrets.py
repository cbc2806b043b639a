"""Reads a secret from where the config says that it is."""

import os
from pathlib import Path

from reach_contracts.config.secrets import Secret
from reach_contracts.errors import ToolError
from reach_runtime.redaction import guard


def reveal(secret: Secret) -> str:
    """Read anew each time, so that a rotated file needs no restart."""
    try:
        value = (
            os.environ[secret.env] if secret.env else Path(secret.file or "").read_text("utf-8-sig")
        )
    except (KeyError, OSError, UnicodeDecodeError):
        where = f"the variable {secret.env}" if secret.env else f"the file {secret.file}"
        raise ToolError("missing_secret", f"the core cannot read {where}; provide it") from None
    return guard(value.strip())
